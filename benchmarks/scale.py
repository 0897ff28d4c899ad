"""One gateway with 200 nodes, 50 open pages and 20 streaming turns."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import psutil

from benchmarks.crowd.gathering import LONGEST_WAIT_SECONDS, NODES, PAGES, TURNS, Crowd, open_crowd
from benchmarks.crowd.turns import DELTA_CHARACTERS, DELTAS, Streamed, stream
from benchmarks.figures import Figure, compare, ratio, seconds
from benchmarks.footprint import MIB
from benchmarks.rig import ROWS, Rig
from tests.kit.gateway import eventually
from tests.kit.wire import Wire, open_wire

SAMPLES = 9
ROUNDS = 5
UNREAD_LISTS = 6  # More than a socket holds, and less than gets a client dropped at once.
DOWN_SECONDS = 30  # By then, every node pauses for as long as it ever does.
_MEMORY_EVERY_SECONDS = 0.02


async def measure(rig: Rig) -> AsyncIterator[Figure]:
    async with open_crowd(rig) as crowd, _sampling_memory(crowd) as memory:
        taken = await seconds(crowd.open_pages)
        yield Figure(f"{PAGES} pages, opened at once, show Home for {NODES} nodes", taken, "s")
        yield await _fleet_list(crowd)
        async for figure in _streaming(crowd):
            yield figure
        yield await _drop(crowd)
        async for figure in _restart(crowd):
            yield figure
        failed = await crowd.pages.ask("failed_hosts")
        yield Figure("Connected hosts that a page was told had failed", failed, "hosts", 0)
        detail = f"{memory[0]:.0f} MiB with the nodes alone"
        yield Figure("The gateway's peak memory in all of that", max(memory), "MiB", 300, detail)


@asynccontextmanager
async def _sampling_memory(crowd: Crowd) -> AsyncIterator[list[float]]:
    samples = []

    async def keep_sampling() -> None:
        while True:
            with suppress(psutil.NoSuchProcess):
                samples.append(crowd.process.memory_info().rss / MIB)
            await asyncio.sleep(_MEMORY_EVERY_SECONDS)

    sampling = asyncio.create_task(keep_sampling())
    try:
        yield samples
    finally:
        sampling.cancel()


async def _fleet_list(crowd: Crowd) -> Figure:
    host_ids = [node.host_id for node in await crowd.client.list_nodes()]

    async def listed(host_id: str | None = None) -> None:
        for host in await crowd.client.list_threads(host_id=host_id, limit=ROWS):
            assert len(host.sessions) == ROWS, host.error

    async def one_by_one() -> None:
        for host_id in host_ids:
            await listed(host_id)

    name = f"A fleet list, against {NODES} single-host lists"
    return await compare(name, listed, one_by_one, samples=SAMPLES, goal=1.5)


async def _streaming(crowd: Crowd) -> AsyncIterator[Figure]:
    keys = await crowd.create_chats()

    async def all_at_once() -> list[Streamed]:
        await crowd.until_pages_settle()
        return await asyncio.gather(*(stream(crowd.client, crowd.model, key) for key in keys))

    first, usual, beside_stalled = await all_at_once(), [], []  # The first starts each Codex.
    for _ in range(ROUNDS):
        async with _stalled_client(crowd):
            pass  # So both sides come just after the same six fleet lists.
        usual += await all_at_once()
        async with _stalled_client(crowd):
            beside_stalled += await all_at_once()
    delays = ([d for turn in turns for d in turn.delays] for turns in (beside_stalled, usual))
    yield ratio("A delta's delay, beside a client that stopped reading", *delays, goal=1.2)

    await crowd.until_pages_settle()
    turns = [*first, *usual, *beside_stalled]
    sent, heard = len(turns) * DELTAS, await crowd.pages.ask("characters_streamed")
    faults = sum(turn.faults for turn in turns)
    faults += sum(abs(sent - characters / DELTA_CHARACTERS) for characters in heard)
    detail = f"of {sent:,}, to each of {1 + PAGES} clients"
    yield Figure(f"Lost, with {TURNS} turns at once", faults, "deltas", 0, detail)


@asynccontextmanager
async def _stalled_client(crowd: Crowd) -> AsyncIterator[Wire]:
    async with open_wire(crowd.gateway, ["operator.admin"], ping_interval=None) as wire:
        await wire.call("sessions.catalog.subscribe")
        wire.socket.transport.pause_reading()
        for _ in range(UNREAD_LISTS):
            await wire.send("sessions.catalog.list")
        await crowd.client.list_threads()  # This is answered after those.
        try:
            yield wire
        finally:
            wire.socket.transport.abort()


async def _drop(crowd: Crowd) -> Figure:
    async with _stalled_client(crowd) as wire:
        began, address = time.perf_counter(), wire.socket.local_address

        async def is_let_go() -> bool:
            await asyncio.sleep(0.5)
            return all(held.raddr != address for held in crowd.process.net_connections())

        await eventually(is_let_go, LONGEST_WAIT_SECONDS)
        taken = time.perf_counter() - began
    return Figure("The gateway lets go of that client's socket", taken, "s", 60)


async def _restart(crowd: Crowd) -> AsyncIterator[Figure]:
    async def all_are_back() -> bool:
        await asyncio.sleep(0.2)
        return sum(node.connected for node in await crowd.client.list_nodes()) == NODES

    await crowd.gateway.stop()
    await asyncio.sleep(DOWN_SECONDS)
    began = time.perf_counter()
    crowd.client = await crowd.gateway.start()
    await eventually(all_are_back, LONGEST_WAIT_SECONDS)
    detail = f"from its start, after {DOWN_SECONDS} s down"
    yield Figure(f"All {NODES} are back", time.perf_counter() - began, "s", 60, detail)
    await crowd.until_pages_settle()
    yield Figure("Every page shows them all again", time.perf_counter() - began, "s", None, detail)
