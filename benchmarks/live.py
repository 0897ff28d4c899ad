"""Sessions that run elsewhere: how soon they show and what watching costs. And export."""

import asyncio
import random
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from statistics import median

import psutil

from benchmarks import exporting
from benchmarks.figures import Figure
from benchmarks.fleet import join
from benchmarks.footprint import until_quiet
from benchmarks.rig import ROWS, Rig
from pilothouse import Client, Row
from tests.kit.codex import CODEX, OtherCodex
from tests.kit.gateway import Gateway, eventually
from tests.kit.wire import open_wire

HERE = "gateway:local"
ROUNDS = 7
WATCHED_SECONDS = 30
CHANGES = {
    "made": lambda row: row is not None,
    "started": lambda row: row and row.activity == "running",
    "killed": lambda row: row and row.activity == "unfinished",
    "renamed": lambda row: row and row.name == "Renamed",
    "archived": lambda row: row is None,
}


async def measure(rig: Rig) -> AsyncIterator[Figure]:
    async for figure in _delays(rig):
        yield figure
    await rig.gateway.disconnect_clients()
    for pages, name in ((1, "one page"), (20, "twenty pages")):
        (share,), detail = await _watching(rig, pages, rig.gateway), f"over {WATCHED_SECONDS} s"
        yield Figure(f"The gateway's processor, {name} looking", share, "% of a core", 3, detail)
    yield await _nobody_looking(rig)
    for figure in await exporting.memory_added():
        yield figure


async def _delays(rig: Rig) -> AsyncIterator[Figure]:
    taken: dict[tuple[str, str], list[float]] = defaultdict(list)
    async with AsyncExitStack() as stack:
        _, node_id = await join(rig, stack, "Watched")
        places = {"here": HERE, "on a node": node_id}
        page = await stack.enter_async_context(_page(rig))
        for _ in range(ROUNDS):
            async for change, thread_id in _life_of_a_thread(rig):
                waits = (page.until(i, thread_id, CHANGES[change]) for i in places.values())
                for place, delay in zip(places, await asyncio.gather(*waits), strict=True):
                    taken[change, place].append(delay)
                await asyncio.sleep(random.random())  # Else each would come just after a poll.
    for (change, place), delays in taken.items():
        detail = f"the slowest of {ROUNDS}; median {median(delays):.2f} s"
        yield Figure(f"A thread {change} elsewhere shows, {place}", max(delays), "s", 2, detail)


async def _life_of_a_thread(rig: Rig) -> AsyncIterator[tuple[str, str]]:
    """Make each change, and name it as soon as Codex has answered."""
    async with _other_codex(rig) as (codex, process):
        thread_id = await codex.open(rig.corpus.project)
        await codex.turn(thread_id, "Hello")
        yield "made", thread_id
        await codex.begin(thread_id, "!hold Working")
        yield "started", thread_id
        process.kill()
        yield "killed", thread_id
    await rig.codex.call("thread/name/set", threadId=thread_id, name="Renamed")
    yield "renamed", thread_id
    await rig.codex.call("thread/archive", threadId=thread_id)
    yield "archived", thread_id


async def _nobody_looking(rig: Rig) -> Figure:
    """Any idle process costs a little. What counts is what having been watched leaves running."""
    unused = Gateway(rig.gateway.state.with_name("never-used"), rig.corpus.home, CODEX)
    try:
        await unused.launch("gateway", ready="Listening on")
        await until_quiet(unused.process.pid)  # To ask whether it is ready would be to use it.
        ours, least = await _watching(rig, 0, rig.gateway, unused)
    finally:
        await unused.stop()
    detail = f"{ours:.2f} % against {least:.2f} % for one never used, over {WATCHED_SECONDS} s"
    name = "The gateway's added processor, nobody looking"
    return Figure(name, ours - least, "% of a core", 0.1, detail)


async def _watching(rig: Rig, pages: int, *gateways: Gateway) -> list[float]:
    processes = [psutil.Process(gateway.process.pid) for gateway in gateways]
    async with AsyncExitStack() as stack:
        codex, _ = await stack.enter_async_context(_other_codex(rig))
        thread_id = await codex.open(rig.corpus.project)
        await codex.hear("item/agentMessage/delta", await codex.begin(thread_id, "!hold Working"))
        for _ in range(pages):
            page = await stack.enter_async_context(_page(rig))
            await page.until(HERE, thread_id, CHANGES["started"])
        before = [sum(process.cpu_times()[:2]) for process in processes]
        await asyncio.sleep(WATCHED_SECONDS)
        used = (sum(p.cpu_times()[:2]) - was for p, was in zip(processes, before, strict=True))
        return [100 * each / WATCHED_SECONDS for each in used]


@asynccontextmanager
async def _other_codex(rig: Rig) -> AsyncIterator[tuple[OtherCodex, psutil.Process]]:
    before = set(psutil.Process().children())
    codex = await OtherCodex.start(rig.corpus.home)
    try:
        (process,) = set(psutil.Process().children()) - before
        yield codex, process
    finally:
        await codex.close()


class _Page:
    """What an open page has: it lists a host again only when told that the host changed."""

    def __init__(self, hosts: dict[str, list[Row]]) -> None:
        self.hosts = hosts

    async def until(self, host_id: str, thread_id: str, holds: Callable[..., object]) -> float:
        def shown() -> object:
            return holds(next((r for r in self.hosts[host_id] if r.thread_id == thread_id), None))

        began = time.perf_counter()
        await eventually(shown, 60)
        return time.perf_counter() - began


@asynccontextmanager
async def _page(rig: Rig) -> AsyncIterator[_Page]:
    async def refresh(host_id: str | None = None) -> None:
        for host in await client.list_threads(host_id=host_id, limit=ROWS):
            page.hosts[host.host_id] = host.sessions

    async def follow() -> None:
        while True:
            await refresh((await wire.event("sessions.catalog.changed"))["hostId"])

    page = _Page({})
    async with (
        Client(rig.gateway.url, rig.gateway.token) as client,
        open_wire(rig.gateway, ["operator.write"]) as wire,
    ):
        await wire.call("sessions.catalog.subscribe")
        await refresh()
        following = asyncio.create_task(follow())
        try:
            yield page
        finally:
            following.cancel()
