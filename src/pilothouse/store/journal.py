"""A runner host's journal: its events in order, kept until the gateway has taken them."""

import asyncio
import sqlite3
from collections.abc import Callable
from typing import TypeVar

import msgspec

from pilothouse.host.events import Entry, HostEvent
from pilothouse.protocol.chat import now_ms
from pilothouse.protocol.shape import MIB
from pilothouse.store.database import Database

T = TypeVar("T")

_BATCH_ENTRIES = 500
_BATCH_BYTES = 4 * MIB
_decode_event = msgspec.json.Decoder(HostEvent).decode


def record(sql: sqlite3.Connection, chat_key: str, *events: HostEvent) -> None:
    """Add events as part of a `Journal.commit`."""
    sql.executemany(
        "INSERT INTO journal (chat_key, at_ms, event) VALUES (?, ?, ?)",
        [(chat_key, now_ms(), msgspec.json.encode(event)) for event in events],
    )


class Journal:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._grown = asyncio.Event()

    def append(self, chat_key: str, *events: HostEvent) -> None:
        """Add events without waiting. They keep their order with every other write."""
        self.commit(lambda sql: record(sql, chat_key, *events), durable=False)

    def commit(
        self, change: Callable[[sqlite3.Connection], T], *, durable: bool = True
    ) -> asyncio.Future[T]:
        """Change the host's state and `record` the events that tell of it, all or nothing."""
        committed = self._database.run(change, durable=durable)
        committed.add_done_callback(self._committed)
        return committed

    async def entries(self, after_seq: int) -> list[Entry]:
        while True:
            self._grown.clear()
            if found := await self._database.run(lambda sql: _take(sql, after_seq)):
                return found
            await self._grown.wait()

    async def last_seq(self) -> int:
        query = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'journal'"
        return int(await self._database.run(lambda sql: sql.execute(query).fetchone()[0]))

    def _committed(self, committed: asyncio.Future[T]) -> None:
        # The database has logged a failure, so one that nobody awaits needs no second report.
        if committed.cancelled() or not committed.exception():
            self._grown.set()


def _take(sql: sqlite3.Connection, after_seq: int) -> list[Entry]:
    sql.execute("DELETE FROM journal WHERE seq <= ?", (after_seq,))
    entries, size = [], 0
    query = "SELECT seq, chat_key, at_ms, event FROM journal ORDER BY seq LIMIT ?"
    for seq, chat_key, at_ms, event in sql.execute(query, (_BATCH_ENTRIES,)):
        entries.append(Entry(seq, chat_key, at_ms, _decode_event(event)))
        size += len(event)
        if size > _BATCH_BYTES:
            break
    return entries
