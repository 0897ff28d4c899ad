"""What the gateway costs to start and to leave running."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial
from statistics import median

import psutil

from benchmarks.branching import first_reply
from benchmarks.figures import Figure, seconds
from benchmarks.rig import Rig, list_page, until_indexed
from tests.kit.gateway import Gateway

START = "Start to first page"
MEMORY = "The gateway's own memory"
IDLE = "Processor with no client, Codex included"
STARTS = 7
IDLE_SECONDS = 60
QUIET_SECONDS = 2
QUIET_PERCENT = 3
MIB = 1 << 20


async def measure(rig: Rig) -> AsyncIterator[Figure]:
    yield await _start(rig)
    await _use(rig)
    yield _memory(rig)
    yield await _idle(rig)


async def first_page(gateway: Gateway) -> None:
    await list_page(await gateway.start())


async def _start(rig: Rig) -> Figure:
    taken = []
    for _ in range(STARTS):
        await rig.gateway.stop()
        taken.append(await seconds(partial(first_page, rig.gateway)))
    detail = f"slowest {max(taken):.2f} s, {STARTS} samples"
    return Figure(START, median(taken), "s", 2, detail)


async def _use(rig: Rig) -> None:
    """Fill the index, then read and branch each long thread."""
    client = await rig.gateway.connect()
    await until_indexed(client, rig.corpus)
    for thread_id in rig.corpus.long_ids.values():
        await client.read_thread(thread_id)
        await first_reply(client, thread_id)


def _memory(rig: Rig) -> Figure:
    own = psutil.Process(rig.gateway.process.pid).memory_info().rss / MIB
    codex = rig.gateway.codex().memory_info().rss / MIB
    return Figure(MEMORY, own, "MiB", 100, f"its Codex holds {codex:.0f} MiB")


async def _idle(rig: Rig) -> Figure:
    await rig.gateway.disconnect_clients()
    detail = f"over the {IDLE_SECONDS} s after the last client left"
    return Figure(
        IDLE,
        await processor_share(rig.gateway.process.pid),
        "% of a core",
        1,
        detail,
    )


async def processor_share(pid: int, over: float = IDLE_SECONDS) -> float:
    """Give the percentage of a core that a process and its descendants use while left alone."""
    began, before = time.monotonic(), _processor_seconds(pid)
    await asyncio.sleep(over)
    return 100 * (_processor_seconds(pid) - before) / (time.monotonic() - began)


async def until_quiet(pid: int) -> None:
    while await processor_share(pid, QUIET_SECONDS) > QUIET_PERCENT:
        pass


def _processor_seconds(pid: int) -> float:
    """A child that has ended is counted in its parent's times."""
    parent = psutil.Process(pid)
    times = []
    for process in (parent, *parent.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            times.append(process.cpu_times())
    return sum(t.user + t.system + t.children_user + t.children_system for t in times)
