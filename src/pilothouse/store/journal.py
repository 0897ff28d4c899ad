"""A runner host's journal: its events in order, kept until the gateway has taken them."""

import asyncio
import sqlite3
import threading
from collections.abc import Callable
from functools import partial
from typing import TypeAlias, TypeVar

import msgspec

from pilothouse.host.events import Entry, HostEvent
from pilothouse.protocol.chat import now_ms
from pilothouse.protocol.shape import MIB
from pilothouse.store.database import Database

T = TypeVar("T")
_Appended: TypeAlias = list[tuple[str, tuple[HostEvent, ...]]]

_BATCH_ENTRIES = 500
_BATCH_BYTES = MIB // 4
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
        self._gathering: _Appended | None = None
        self._guard = threading.Lock()

    def append(self, chat_key: str, *events: HostEvent) -> None:
        """Add events without waiting. They keep their order with every other write."""
        with self._guard:
            if self._gathering is not None:  # A burst of deltas makes one transaction.
                self._gathering.append((chat_key, events))
                return
        batch = [(chat_key, events)]
        self._gathering = batch
        self._submit(partial(self._record_all, batch), durable=False)

    def commit(
        self, change: Callable[[sqlite3.Connection], T], *, durable: bool = True
    ) -> asyncio.Future[T]:
        """Change the host's state and `record` the events that tell of it, all or nothing."""
        with self._guard:
            self._gathering = None
        return self._submit(change, durable=durable)

    def _submit(
        self, change: Callable[[sqlite3.Connection], T], *, durable: bool
    ) -> asyncio.Future[T]:
        committed = self._database.run(change, durable=durable)
        committed.add_done_callback(self._committed)
        return committed

    async def read(self, after_seq: int, *, forgetting: bool = False) -> tuple[list[Entry], int]:
        """Wait for the next entries, and give their size too. There is one reader at a time."""

        def take(sql: sqlite3.Connection) -> tuple[list[Entry], int]:
            if forgetting:
                _forget(sql, after_seq)
            return _batch(sql, after_seq)

        while True:
            self._grown.clear()
            entries, size = await self._database.run(take)
            if entries:
                return entries, size
            await self._grown.wait()

    async def forget(self, up_to_seq: int) -> None:
        await self._database.run(lambda sql: _forget(sql, up_to_seq))

    async def last_seq(self) -> int:
        return await self._database.run(_last_seq)

    async def next_epoch(self) -> int:
        query = "UPDATE epoch SET value = value + 1 RETURNING value"
        return await self._database.run(
            lambda sql: int(sql.execute(query).fetchone()[0]), durable=True
        )

    async def resume_after(self, seq: int) -> bool:
        """Say whether the journal goes on from there. If not, one side has lost its state."""

        def check(sql: sqlite3.Connection) -> bool:
            last = _last_seq(sql)
            (first,) = sql.execute(
                "SELECT coalesce(min(seq), ?) FROM journal", (last + 1,)
            ).fetchone()
            if seq > last:  # Else the reader would take our next entries for old ones.
                _forget(sql, last)
                sql.execute("UPDATE sqlite_sequence SET seq = ? WHERE name = 'journal'", (seq,))
            return bool(first - 1 <= seq <= last)

        return await self.commit(check, durable=False)

    def _record_all(self, batch: _Appended, sql: sqlite3.Connection) -> None:
        with self._guard:
            if self._gathering is batch:
                self._gathering = None
        for chat_key, events in batch:
            record(sql, chat_key, *events)

    def _committed(self, committed: asyncio.Future[T]) -> None:
        # The database has logged a failure, so one that nobody awaits needs no second report.
        if committed.cancelled() or not committed.exception():
            self._grown.set()
        else:
            with self._guard:  # It may have failed before its batch was closed.
                self._gathering = None


def _last_seq(sql: sqlite3.Connection) -> int:
    query = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'journal'"
    return int(sql.execute(query).fetchone()[0])


def _forget(sql: sqlite3.Connection, up_to_seq: int) -> None:
    sql.execute("DELETE FROM journal WHERE seq <= ?", (up_to_seq,))


def _batch(sql: sqlite3.Connection, after_seq: int) -> tuple[list[Entry], int]:
    entries: list[Entry] = []
    size = 0
    query = "SELECT seq, chat_key, at_ms, event FROM journal WHERE seq > ? ORDER BY seq LIMIT ?"
    for seq, chat_key, at_ms, event in sql.execute(query, (after_seq, _BATCH_ENTRIES)):
        if entries and size + len(event) > _BATCH_BYTES:
            break
        entries.append(Entry(seq, chat_key, at_ms, _decode_event(event)))
        size += len(event)
    return entries, size
