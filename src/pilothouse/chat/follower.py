"""Following one host's journal, so that each entry takes effect once and in order."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from sqlite3 import Connection
from typing import TypeAlias

from pilothouse.chat import projection
from pilothouse.errors import RefusedError
from pilothouse.host.interfaces import RunnerHost
from pilothouse.protocol.catalog import LOCAL_HOST_ID
from pilothouse.protocol.journal import Entry, is_milestone
from pilothouse.store.database import Database
from pilothouse.store.gateway import chats
from pilothouse.store.host.journal import is_essential
from pilothouse.tasks import Signal, log_bug

_RETRY_SECONDS = 2

Relay: TypeAlias = Callable[[Connection, object], None]
"""Hears an event inside the transaction that causes it, and so exactly once."""


class Follower:
    def __init__(
        self,
        host: RunnerHost,
        database: Database,
        publish: Callable[[str, object], None],
        relays: Sequence[Relay],
    ) -> None:
        self._relays = relays
        self._host = host
        self._database = database
        self._publish = publish
        self._seq = -1
        self._stalled = False
        self._moved = Signal()

    async def follow(self) -> None:
        host_id = self._host.host_id
        while True:
            try:
                if self._seq < 0:
                    self._seq = await self._database.run(
                        partial(chats.followed_seq, host_id=host_id)
                    )
                self._moved.notify()
                entries = await self._host.events(self._seq)
                # What is stored must be told, even if we stop following just then.
                await asyncio.shield(self._store(entries))
            except Exception as error:
                if not (self._stalled or isinstance(error, RefusedError)):
                    log_bug(error)
                self._stalled = True
                self._moved.notify()
                await asyncio.sleep(_RETRY_SECONDS)
            else:
                self._stalled = False

    async def catch_up(self) -> None:
        """Wait until all that the host has done so far shows in the gateway's tables.

        On a full disk it cannot, and what is there already should still be readable.
        """
        target = await self._host.last_seq()
        while self._seq < target and not self._stalled:
            await self._moved.wait()

    async def abandon(self) -> None:
        def settle(sql: Connection) -> list[projection.Announcement]:
            # Clients drop an event unless it is later than the history that they have read.
            seq = chats.followed_seq(sql, self._host.host_id) + 1
            return self._relayed(sql, projection.abandon(sql, self._host.host_id, seq))

        for event, payload in await self._database.run(settle):
            self._publish(event, payload)

    async def _store(self, entries: list[Entry]) -> None:
        is_remote = self._host.host_id != LOCAL_HOST_ID
        events = [entry.event for entry in entries]
        announcements = await self._database.run(
            partial(self._apply, entries),
            durable=is_remote and any(map(is_milestone, events)),
            # On a full disk, our own journal takes only what is essential.
            essential=not is_remote or any(map(is_essential, events)),
        )
        self._seq = entries[-1].seq
        for event, payload in announcements:
            self._publish(event, payload)

    def _apply(self, entries: list[Entry], sql: Connection) -> list[projection.Announcement]:
        host_id = self._host.host_id
        chats.set_followed_seq(sql, host_id, entries[-1].seq)
        each = (news for entry in entries for news in projection.apply(sql, host_id, entry))
        return self._relayed(sql, each)

    def _relayed(
        self, sql: Connection, announcements: Iterable[projection.Announcement]
    ) -> list[projection.Announcement]:
        told = []
        for event, payload in announcements:
            told.append((event, payload))
            for relay in self._relays:
                relay(sql, payload)
        return told
