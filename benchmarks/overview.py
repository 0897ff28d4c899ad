"""Home for a crowd, beside the last release, and many pages that follow one transcript."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from pathlib import Path
from types import ModuleType

from benchmarks.crowd import homes, pages
from benchmarks.crowd.gathering import NODES, PAGES, open_crowd
from benchmarks.figures import Figure, ratio, seconds, share
from benchmarks.footprint import until_quiet
from benchmarks.release import unpack_release
from benchmarks.rig import Rig, open_rig
from tests.kit.gateway import Gateway, eventually
from tests.kit.tap import Tap
from tests.kit.wire import open_wire

SAMPLES = 3
FOLLOWERS = 20
FOLLOWED_SECONDS = 20
_POLL_SECONDS = 1
_SETTLING_SECONDS = 2.5


async def measure(rig: Rig) -> AsyncIterator[Figure]:
    await rig.gateway.stop()
    yield await _following(rig)
    ours, failed = await _first_screens(rig, "today", homes, None)
    released = unpack_release(rig.gateway.state)
    theirs, they_failed = await _first_screens(rig, "release", pages, released)
    name = f"{PAGES} first screens on {NODES} nodes, against the last release"
    yield ratio(name, ours, theirs, goal=0.2)
    yield Figure("Healthy hosts shown as failed", failed, "hosts", 0, f"the release: {they_failed}")


async def _first_screens(
    rig: Rig, name: str, kind: ModuleType, source: Path | None
) -> tuple[list[float], int]:
    """When its last page closes, a gateway trusts none of its rows, so each sample asks all."""
    taken, failed = [], 0
    async with (
        open_rig(rig.corpus, rig.gateway.state.with_name(f"overview-{name}")) as own,
        open_crowd(own, kind, source) as crowd,
    ):
        await crowd.gateway.disconnect_clients()
        for _ in range(SAMPLES):
            await until_quiet(crowd.process.pid)
            taken.append(await seconds(crowd.open_pages))
            failed += await crowd.pages.ask("failed_hosts")
            await crowd.pages.ask("close_all")
    return taken, failed


async def _following(rig: Rig) -> Figure:
    """Count what Codex is asked about a thread that runs in another Codex."""
    async with AsyncExitStack() as stack:
        await (tap := Tap()).start(rig.gateway.state.with_name("tapped-codex"))
        stack.push_async_callback(tap.close)
        gateway = Gateway(rig.gateway.state.with_name("followed"), rig.corpus.home, tap.command)
        stack.push_async_callback(gateway.stop)
        client = await gateway.start()
        thread_id = await rig.codex.open(rig.corpus.project)
        await rig.codex.hear(
            "item/agentMessage/delta", await rig.codex.begin(thread_id, "!hold On")
        )
        turn_id = (await rig.codex.hear("turn/started", threadId=thread_id))["params"]["turn"]["id"]

        async def is_running() -> bool:
            return (await client.get_thread(thread_id)).is_running

        await eventually(is_running)
        calls = [await _calls_while_followed(gateway, tap, thread_id, n) for n in (1, FOLLOWERS)]
        await rig.codex.call("turn/interrupt", threadId=thread_id, turnId=turn_id)
    name = f"Calls to Codex with {FOLLOWERS} pages on a running transcript, against one"
    return share(name, *reversed(calls), "calls", goal=1)


async def _calls_while_followed(gateway: Gateway, tap: Tap, thread_id: str, pages: int) -> int:
    async with asyncio.TaskGroup() as group:
        following = [
            group.create_task(_follow(gateway, thread_id, n / pages)) for n in range(pages)
        ]
        await asyncio.sleep(_SETTLING_SECONDS)
        before = len(tap.to_codex)
        await asyncio.sleep(FOLLOWED_SECONDS)
        calls = tap.to_codex[before:]
        for page in following:
            page.cancel()
    return sum((call.get("params") or {}).get("threadId") == thread_id for call in calls)


async def _follow(gateway: Gateway, thread_id: str, phase: float) -> None:
    """Ask as the page does, out of step with the others."""
    place = {"catalogId": "codex", "hostId": "gateway:local", "threadId": thread_id}
    async with open_wire(gateway, ["operator.write"]) as wire:
        await wire.call("sessions.overview.subscribe")
        await asyncio.sleep(phase * _POLL_SECONDS)
        while True:
            began = time.monotonic()
            await wire.send("sessions.catalog.get", **place, following=True)
            await wire.send("sessions.catalog.read", **place, limit=10, following=True)
            assert all([(await wire.response())["ok"] for _ in range(2)])
            await asyncio.sleep(began + _POLL_SECONDS - time.monotonic())
