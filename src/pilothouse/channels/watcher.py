"""Telling the operator when a session that runs elsewhere has finished."""

import asyncio
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from sqlite3 import Connection

from pilothouse.catalog.audience import Audience
from pilothouse.channels import news
from pilothouse.channels.notifier import Notifier
from pilothouse.errors import Reason, RefusedError
from pilothouse.host.interfaces import Glance
from pilothouse.host.registry import Hosts
from pilothouse.protocol.catalog import Match
from pilothouse.store import watches
from pilothouse.store.database import Database
from pilothouse.tasks import wait_for

_MOST_WATCHES = 500
_LOOK_AGAIN_SECONDS = 15  # In case a change went unreported, as while Codex was restarting.


class Watcher:
    def __init__(
        self,
        hosts: Hosts,
        audience: Audience,
        notifier: Notifier,
        database: Database,
        publish: Callable[[str, object], None],
    ) -> None:
        self._hosts = hosts
        self._audience = audience
        self._notifier = notifier
        self._database = database
        self._publish = publish
        self._stirred = asyncio.Event()
        self._has_watches = False

    async def watches(self) -> list[Match]:
        return await self._database.run(watches.every)

    async def add(self, watch: Match) -> None:
        if (await self._hosts.catalog(watch.host_id).glance(watch.thread_id)).state != "running":
            raise RefusedError(Reason.NO_ACTIVE_RUN, "That session is not seen to be running.")
        await self._change(partial(_admit, watch))
        await self._check(watch)  # Its end may have been reported just before it was stored.

    async def remove(self, watch: Match) -> None:
        await self._change(partial(watches.remove, watch=watch))

    async def keep_watching(self) -> None:
        try:
            await self._watch()
        finally:
            self._audience.left(self)

    async def _watch(self) -> None:
        while True:
            self._stirred.clear()
            waiting: list[Match] = []
            with suppress(RefusedError):
                waiting = await self.watches()
            self._has_watches = bool(waiting)
            if waiting:
                self._audience.subscribed(self, lambda _: self._stirred.set())
            else:
                self._audience.left(self)
            await asyncio.gather(*map(self._check, waiting))
            with suppress(TimeoutError):
                await wait_for(self._stirred.wait(), _LOOK_AGAIN_SECONDS if waiting else None)

    async def _check(self, watch: Match) -> None:
        with suppress(RefusedError):  # Its host is away, and is asked again when it is back.
            if watch.host_id not in self._hosts:
                await self.remove(watch)
                return
            host = self._hosts.catalog(watch.host_id)
            try:
                glance = await host.glance(watch.thread_id)
            except RefusedError as error:
                if error.reason != Reason.NOT_FOUND:
                    raise
                glance = Glance("finished", "A thread that is now archived")
            if glance.state != "running":
                await self._change(partial(self._tell, watch, host.label, glance))

    def _tell(self, watch: Match, host_label: str, glance: Glance, sql: Connection) -> None:
        if watches.remove(sql, watch):
            title = (
                "Session finished" if glance.state == "finished" else "Session stopped in mid-turn"
            )
            told = news.of_watch(watch, host_label, glance.place, title, uuid.uuid4().hex)
            self._notifier.post(sql, told)

    async def _change(self, change: Callable[[Connection], object]) -> None:
        await self._database.run(change, durable=True)
        # A round looks at every watch, so begin one only to start or stop listening.
        if bool(await self.watches()) != self._has_watches:
            self._stirred.set()
        self._publish("sessions.catalog.watches.changed", {})


def _admit(watch: Match, sql: Connection) -> None:
    watched = watches.every(sql)
    if watch not in watched and len(watched) >= _MOST_WATCHES:
        raise RefusedError(
            Reason.RATE_LIMITED, f"{_MOST_WATCHES} sessions are watched already. Drop some."
        )
    watches.add(sql, watch)
