"""A node on the large home: its pages, its cost, and what a frozen one does to the others."""

import signal
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack

import psutil

from benchmarks.catalog import SAMPLES, direct_list
from benchmarks.figures import Figure, compare, ratio
from benchmarks.footprint import IDLE_SECONDS, MIB, processor_share
from benchmarks.home import OLDEST_TITLE
from benchmarks.rig import ROWS, Rig
from tests.kit.codex import CODEX
from tests.kit.gateway import Gateway, eventually
from tests.kit.wire import open_wire

FROZEN_ROUNDS = 5
LISTS_A_ROUND = 20  # Well under what one client may have in progress.


async def measure(rig: Rig) -> AsyncIterator[Figure]:
    async with AsyncExitStack() as stack:
        node, host_id = await join(rig, stack, "Large")

        async def page() -> None:
            (host,) = await rig.client.list_threads(host_id=host_id, limit=ROWS)
            assert len(host.sessions) == ROWS, host.error

        name = f"A node's page of {ROWS}"
        yield await compare(name, page, lambda: direct_list(rig.codex), samples=SAMPLES, goal=1)
        frozen, _ = await join(rig, stack, "Frozen")
        yield await _beside_a_frozen_node(rig, frozen, host_id)
        await frozen.stop()
        memory = psutil.Process(node.process.pid).memory_info().rss / MIB
        yield Figure("A node's own memory", memory, "MiB", 70)
        await rig.gateway.disconnect_clients()
        detail = f"Codex included, over {IDLE_SECONDS} s"
        share = await processor_share(node.process.pid)
        yield Figure("A node's processor when no one looks", share, "% of a core", 1, detail)


async def join(
    rig: Rig, stack: AsyncExitStack, name: str, *, control: bool = False
) -> tuple[Gateway, str]:
    node = Gateway(rig.gateway.state.with_name(f"node-{name}"), rig.corpus.home, CODEX)
    stack.push_async_callback(node.stop)
    options = ("--url", rig.gateway.url, "--code", (await rig.client.invite_node()).code)
    options += ("--allow-control",) * control
    await node.launch("node", "run", *options, "--name", name, ready="Connected to")
    host_id = await rig.client.resolve_host(name)
    if control:
        await rig.client.approve_node(host_id.removeprefix("node:"))

    async def indexed() -> bool:
        (host,) = await rig.client.list_threads(host_id=host_id, search=OLDEST_TITLE)
        return bool(host.sessions) and not host.indexing

    await eventually(indexed, 120)
    return node, host_id


async def _beside_a_frozen_node(rig: Rig, frozen: Gateway, healthy_id: str) -> Figure:
    usual: list[float] = []
    beside_frozen: list[float] = []
    for _ in range(FROZEN_ROUNDS):
        usual += await _arrivals(rig, {"gateway:local", healthy_id})
        frozen.process.send_signal(signal.SIGSTOP)
        try:
            beside_frozen += await _arrivals(rig, {"gateway:local", healthy_id})
        finally:
            frozen.process.send_signal(signal.SIGCONT)
        await rig.client.list_threads()  # By now it has caught up.
    return ratio("The other hosts' rows, with one node frozen", beside_frozen, usual, goal=1.2)


async def _arrivals(rig: Rig, host_ids: set[str]) -> list[float]:
    """Time lists of the whole fleet until the progress events of some hosts have come."""
    taken = []
    async with open_wire(rig.gateway, ["operator.write"]) as wire:
        for number in map(str, range(LISTS_A_ROUND)):
            began, missing = time.perf_counter(), set(host_ids)
            await wire.send("sessions.catalog.list", progressId=number)
            while missing:
                event = await wire.event("sessions.catalog.host")
                if event["progressId"] == number:
                    missing.discard(event["catalog"]["hosts"][0]["hostId"])
            taken.append(time.perf_counter() - began)
    return taken
