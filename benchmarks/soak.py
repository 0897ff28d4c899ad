"""Steady mixed work on the crowd, to see that nothing in the gateway grows."""

import asyncio
import itertools
import signal
import time
from collections.abc import AsyncIterator
from statistics import median

from benchmarks.crowd.gathering import Crowd, open_crowd
from benchmarks.crowd.turns import stream
from benchmarks.figures import Figure, Work
from benchmarks.footprint import MIB
from benchmarks.rig import Rig
from pilothouse.protocol.requests import Approval

SECONDS = 20 * 60
READINGS = 40
# How much each may grow and still count as level, since work is under way at every reading.
_LEVEL = {"memory": (20, "MiB"), "open files": (5, ""), "tasks": (30, ""), "children": (1, "")}


async def measure(rig: Rig) -> AsyncIterator[Figure]:
    async with open_crowd(rig) as crowd:
        await crowd.open_pages()
        chores = _Chores(crowd, await crowd.create_chats())
        readings, end = [], time.monotonic() + SECONDS
        async with asyncio.TaskGroup() as group:
            for work, pause in chores.with_pauses().items():
                group.create_task(_repeat(work, pause, end))
            for _ in range(READINGS):
                await asyncio.sleep(SECONDS / READINGS)
                readings.append(await _reading(crowd))
    quarter = READINGS // 4  # In the first, each Codex starts and each cache fills.
    for name, (goal, unit) in _LEVEL.items():
        series = [reading[name] for reading in readings]
        early, late = median(series[quarter : 2 * quarter]), median(series[-quarter:])
        detail = f"{early:.0f} early, {late:.0f} late, in {SECONDS / 60:g} min"
        yield Figure(f"Growth of the gateway's {name}", late - early, unit, goal, detail)


async def _repeat(work: Work, pause: float, end: float) -> None:
    while time.monotonic() < end:
        await work()
        await asyncio.sleep(pause)


async def _reading(crowd: Crowd) -> dict[str, float]:
    gateway, since = crowd.gateway, len(crowd.gateway.output)
    gateway.process.send_signal(signal.SIGUSR1)
    return {
        "tasks": int((await gateway.printed(r"Tasks: (\d+)", since))[1]),
        "memory": crowd.process.memory_info().rss / MIB,
        "open files": crowd.process.num_fds(),
        "children": len(gateway.descendants()),
    }


class _Chores:
    def __init__(self, crowd: Crowd, keys: list[str]) -> None:
        self._crowd, self._client = crowd, crowd.client
        self._streaming_keys = itertools.cycle(keys[::2])
        self._asking_keys = itertools.cycle(keys[1::2])
        self._workers = itertools.cycle(crowd.canned_nodes)
        self._reads = itertools.count()

    def with_pauses(self) -> dict[Work, float]:
        return {
            self._read: 1,
            self._stream: 3,
            self._approve: 5,
            lambda: next(self._workers).ask("change_one"): 2,
            lambda: next(self._workers).ask("restart_one"): 10,
            lambda: self._crowd.pages.ask("reopen_one"): 10,
        }

    async def _read(self) -> None:
        real = [node.host_id for node in self._crowd.real_nodes]
        host_ids = [self._crowd.gateway.host_id, *real]
        host_id = host_ids[(number := next(self._reads)) % len(host_ids)]
        (host,) = await self._client.list_threads(host_id=host_id)
        row = host.sessions[number % len(host.sessions)]
        assert (await self._client.read_thread(row.thread_id, host_id=host_id)).items

    async def _stream(self) -> None:
        streamed = await stream(self._client, self._crowd.model, next(self._streaming_keys))
        assert not streamed.faults

    async def _approve(self) -> None:
        approved = False
        async for update in self._client.converse(next(self._asking_keys), "!approve echo hello"):
            if isinstance(update, Approval):
                await self._client.decide(update.id, "allow-once")
                approved = True
        assert approved, update
