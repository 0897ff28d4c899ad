"""Passing a parcel from one host to another, in bounded memory and without crowding a link."""

import asyncio
import time
from collections.abc import Callable, Iterator

from pilothouse.errors import RefusedError
from pilothouse.host.interfaces import RunnerHost
from pilothouse.protocol.methods.moves import ReadParcel, WriteParcel
from pilothouse.protocol.moves import LARGEST_CHUNK, Parcel, PartName
from pilothouse.protocol.refusals import node_failed
from pilothouse.protocol.shape import KIB

_LANES = 4
_SMALLEST_CHUNK = 2 * KIB
_MOST_QUEUEING_SECONDS = 0.08


class Pace:
    """An approval waits behind the chunks on its link, so they shrink as soon as they queue."""

    def __init__(self) -> None:
        self.size = _SMALLEST_CHUNK
        self._quickest = float("inf")

    def took(self, size: int, seconds: float) -> None:
        self._quickest = min(self._quickest, seconds)
        queueing = max(seconds - self._quickest, _MOST_QUEUEING_SECONDS / 1.5)
        fitting = int(size * _MOST_QUEUEING_SECONDS / queueing)
        self.size = min(max(fitting, _SMALLEST_CHUNK), LARGEST_CHUNK)


async def relay(
    move_id: str,
    parcel: Parcel,
    source: RunnerHost,
    destination: RunnerHost,
    on_sent: Callable[[int], None],
) -> None:
    pace, sent = Pace(), 0

    def chunks() -> Iterator[tuple[PartName, int, int]]:
        for name, part in parcel.parts.items():
            offset = 0
            while size := min(pace.size, part.bytes - offset):
                yield name, offset, size
                offset += size

    async def carry(waiting: Iterator[tuple[PartName, int, int]]) -> None:
        nonlocal sent
        for name, offset, size in waiting:
            began = time.monotonic()
            chunk = await source.perform(ReadParcel(move_id, name, offset, size))
            if len(chunk) != size:
                raise node_failed("sent less of a session than it announced")
            await destination.perform(WriteParcel(move_id, name, offset, chunk))
            pace.took(size, time.monotonic() - began)
            on_sent(sent := sent + size)

    shared = chunks()
    try:
        async with asyncio.TaskGroup() as lanes:
            for _ in range(_LANES):
                lanes.create_task(carry(shared))
    except* RefusedError as failures:
        raise failures.exceptions[0] from None
