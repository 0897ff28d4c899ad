"""What the operator has read, tagged, pinned and named, on any device."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial
from sqlite3 import Connection
from typing import Any

from msgspec.structs import replace

from pilothouse.host.registry import Hosts
from pilothouse.protocol.catalog import Ending, Row
from pilothouse.protocol.chat import now_ms
from pilothouse.store.backlog import Backlog
from pilothouse.store.database import Database
from pilothouse.store.gateway import marks
from pilothouse.store.gateway.marks import Marks, Place
from pilothouse.tasks import Tasks

_UNMARKED = Marks()


class MarkStore:
    """Reads come from memory."""

    def __init__(self, database: Database, backlog: Backlog, tasks: Tasks) -> None:
        self._database = database
        self._backlog = backlog
        self._tasks = tasks
        self._marks: dict[Place, Marks] = {}
        self._read_until: dict[str, int] = {}
        self._one_write_at_a_time = asyncio.Lock()

    async def load(self, hosts: Hosts) -> None:
        self._marks = await self._database.run(marks.every)
        self._read_until = await self._database.run(marks.read_until)
        for host in hosts.catalogs():
            self._meet(host.host_id)
        hosts.on_change(self._meet)

    def of(self, place: Place) -> Marks:
        return self._marks.get(place, _UNMARKED)

    def where(self, wanted: Callable[[Marks], object]) -> list[Place]:
        return [place for place, each in self._marks.items() if wanted(each)]

    def tags(self) -> list[str]:
        return sorted({tag for each in self._marks.values() for tag in each.tags})

    def read_until(self, host_id: str) -> int:
        return self._read_until.get(host_id, 0)

    def is_unread(self, place: Place, ending: Ending | None) -> bool:
        own = self.of(place)
        seen_ms = max(own.seen_ms, self.read_until(place.host_id))
        return own.unread or (ending is not None and ending.at_ms > seen_ms)

    def put_in(self, host_id: str, row: Row) -> Row:
        own = self.of(Place.of_thread(host_id, row.source_home_id, row.thread_id))
        row.name = own.name or row.name
        row.pinned = row.pinned if own.pinned is None else own.pinned
        return row

    async def change(self, place: Place, **changes: Any) -> bool:
        """Say whether anything changed."""
        async with self._one_write_at_a_time:
            if (new := replace(self.of(place), **changes)) == self.of(place):
                return False
            await self._database.run(lambda sql: marks.put(sql, place, new))
            self._marks[place] = new
            return True

    async def read_all(self, until: Mapping[str, int]) -> None:
        def write(sql: Connection) -> None:
            for host_id, at_ms in later.items():
                marks.set_read_until(sql, host_id, at_ms)
            for place, each in read.items():
                marks.put(sql, place, each)

        async with self._one_write_at_a_time:
            later = {host: at for host, at in until.items() if at > self.read_until(host)}
            read = {p: replace(m, unread=False) for p, m in self._marks.items() if m.unread}
            await self._database.run(write)
            self._read_until |= later
            self._marks |= read

    def forget_chat(self, key: str) -> None:
        """Its stored marks went with it."""
        for host_id in self._read_until:
            self._marks.pop(Place.of_chat(host_id, key), None)

    def _meet(self, host_id: str) -> None:
        """What a host had before it was first seen is not unread."""
        if host_id not in self._read_until:
            at_ms = self._read_until[host_id] = now_ms()
            write = partial(marks.set_read_until, host_id=host_id, at_ms=at_ms)
            self._tasks.spawn(self._backlog.write(write))
