"""A runner host's journal: its events in order, kept until the gateway has taken them."""

import asyncio
import sqlite3
import threading
from collections.abc import Callable
from functools import partial
from typing import TypeAlias, TypeVar

import msgspec

from pilothouse.errors import RefusedError
from pilothouse.protocol.chat import now_ms
from pilothouse.protocol.journal import Entry, HostEvent, RequestOpened, is_milestone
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


def is_essential(event: HostEvent) -> bool:
    """Even on a full disk, the operator must see a request, and that Deny and Stop have worked."""
    return is_milestone(event) or isinstance(event, RequestOpened)


class Journal:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._grown = asyncio.Event()
        self._gathering: _Appended | None = None
        self._guard = threading.Lock()
        self._owed: _Appended = []
        """Appended, but not yet committed. Only the database's thread touches it."""

    def append(self, chat_key: str, *events: HostEvent) -> None:
        """Add events without waiting. They keep their order with every other write.

        What a full disk refuses is kept, and written first when there is room, or with the next
        essential event.
        """
        essential = any(map(is_essential, events))
        with self._guard:
            # A burst of deltas makes one transaction.
            if self._gathering is not None and not essential:
                self._gathering.append((chat_key, events))
                return
            batch = self._gathering = [(chat_key, events)]
        work = partial(self._record_all, batch)
        self._watch(self._database.run(work, essential=essential, then=self._owed.clear))

    def commit(
        self,
        change: Callable[[sqlite3.Connection], T],
        *,
        durable: bool = True,
        essential: bool = False,
    ) -> asyncio.Future[T]:
        """Change the host's state and `record` the events that tell of it, all or nothing."""
        with self._guard:
            self._gathering = None
        return self._watch(self._after_owed(change, durable=durable, essential=essential))

    def _after_owed(
        self,
        work: Callable[[sqlite3.Connection], T],
        *,
        durable: bool = False,
        essential: bool = False,
    ) -> asyncio.Future[T]:
        def both(sql: sqlite3.Connection) -> T:
            self._record_owed(sql)
            return work(sql)

        return self._database.run(both, durable=durable, essential=essential, then=self._owed.clear)

    def _watch(self, committed: asyncio.Future[T]) -> asyncio.Future[T]:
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
            try:
                entries, size = await self._after_owed(take)
            except RefusedError:  # What a full disk has taken can still be read.
                entries, size = await self._database.run(partial(_batch, after_seq=after_seq))
                if not entries:
                    raise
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
            lambda sql: int(sql.execute(query).fetchone()[0]), durable=True, essential=True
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

        return await self.commit(check, durable=False, essential=True)

    def _record_all(self, batch: _Appended, sql: sqlite3.Connection) -> None:
        with self._guard:
            if self._gathering is batch:
                self._gathering = None
        self._owed += batch
        batch.clear()  # Essential work may be tried again.
        self._record_owed(sql)

    def _record_owed(self, sql: sqlite3.Connection) -> None:
        try:
            for chat_key, events in self._owed:
                record(sql, chat_key, *events)
        except (ValueError, TypeError):  # What cannot be encoded must not block all that follows.
            self._owed.clear()
            raise

    def _committed(self, committed: asyncio.Future[T]) -> None:
        # The database has logged a failure, so one that nobody awaits needs no second report.
        self._grown.set()  # After a failure too, since the reader keeps trying what is owed.
        if not committed.cancelled() and committed.exception():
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
