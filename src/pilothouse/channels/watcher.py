"""Telling the operator when a session that runs elsewhere has finished."""

import asyncio
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from sqlite3 import Connection

from pilothouse.catalog.viewers import Viewers
from pilothouse.channels import news
from pilothouse.channels.notifier import Notifier
from pilothouse.errors import Reason, RefusedError
from pilothouse.host.interfaces import CatalogHost, ReadQuery
from pilothouse.host.registry import Hosts
from pilothouse.protocol.catalog import Match, ThreadRef, Turn
from pilothouse.protocol.chat import Notification
from pilothouse.store.database import Database
from pilothouse.store.gateway import unheard, watches
from pilothouse.tasks import wait_for

_MOST_WATCHES = 500
_LOOK_AGAIN_SECONDS = 15  # In case a change went unreported, as while Codex was restarting.
_ENDED = "Session ended"  # When how it ended cannot be told.
_TITLES = {
    "completed": "Session finished",
    "failed": "Session failed",
    "interrupted": "Session stopped in mid-turn",
}


class Watcher:
    def __init__(
        self,
        hosts: Hosts,
        viewers: Viewers,
        notifier: Notifier,
        database: Database,
        publish: Callable[[str, object], None],
    ) -> None:
        self._hosts = hosts
        self._viewers = viewers
        self._notifier = notifier
        self._database = database
        self._publish = publish
        self._changed = asyncio.Event()
        self._has_watches = False

    async def watches(self) -> list[Match]:
        return await self._database.run(watches.every)

    async def add(self, watch: Match) -> None:
        if (await self._hosts.catalog(watch.host_id).run_state(watch.thread)).state != "running":
            raise RefusedError(Reason.NO_ACTIVE_RUN, "That session is not seen to be running.")
        await self._change(partial(_admit, watch))
        await self._check(watch)  # Its end may have been reported just before it was stored.

    async def remove(self, watch: Match) -> None:
        await self._change(partial(watches.remove, watch=watch))

    async def keep_watching(self) -> None:
        try:
            await self._watch()
        finally:
            self._viewers.left(self)

    async def _watch(self) -> None:
        while True:
            self._changed.clear()
            waiting: list[Match] = []
            with suppress(RefusedError):
                waiting = await self.watches()
            self._has_watches = bool(waiting)
            if waiting:
                self._viewers.subscribed(self, lambda _: self._changed.set())
            else:
                self._viewers.left(self)
            await asyncio.gather(*map(self._check, waiting))
            with suppress(TimeoutError):
                await wait_for(self._changed.wait(), _LOOK_AGAIN_SECONDS if waiting else None)

    async def _check(self, watch: Match) -> None:
        with suppress(RefusedError):  # Its host is offline, and is asked again when it is back.
            if watch.host_id not in self._hosts:
                await self.remove(watch)
                return
            host = self._hosts.catalog(watch.host_id)
            if ending := await _ending(host, watch.thread):
                told = news.of_watch(watch, host.label, *ending, uuid.uuid4().hex)
                await self._change(partial(self._tell, watch, told))

    def _tell(self, watch: Match, told: Notification, sql: Connection) -> None:
        if watches.remove(sql, watch):
            unheard.add(sql, told)
            self._notifier.post(sql, told)

    async def _change(self, change: Callable[[Connection], object]) -> None:
        await self._database.run(change, durable=True)
        # A round looks at every watch, so begin one only to start or stop listening.
        if bool(await self.watches()) != self._has_watches:
            self._changed.set()
        self._publish("sessions.catalog.watches.changed", {})


async def _ending(host: CatalogHost, thread: ThreadRef) -> tuple[str, str] | None:
    """Give the session's place and how it ended, or None while it runs."""
    try:
        if (await host.run_state(thread)).state == "running":
            return None
        turn = await _newest_turn(host, thread)
        # A turn that has begun since then reads as interrupted, so look again.
        run_state = await host.run_state(thread)
    except RefusedError as error:
        if error.reason != Reason.NOT_FOUND:
            raise
        return "A session that is now archived or deleted", _ENDED
    if run_state.state == "running":
        return None
    status = "interrupted" if run_state.state == "unfinished" else turn.status if turn else ""
    return run_state.place, _TITLES.get(status, _ENDED)


async def _newest_turn(host: CatalogHost, thread: ThreadRef) -> Turn | None:
    """A row does not say how its turn ended. A transcript does, on every kind of host."""
    try:
        return next(iter((await host.read(ReadQuery(thread, limit=1))).turns), None)
    except RefusedError as error:
        if error.reason not in (Reason.TRANSCRIPT_UNREADABLE, Reason.PAGE_TOO_LARGE):
            raise
        return None


def _admit(watch: Match, sql: Connection) -> None:
    watched = watches.every(sql)
    if watch not in watched and len(watched) >= _MOST_WATCHES:
        raise RefusedError(
            Reason.RATE_LIMITED, f"{_MOST_WATCHES} sessions are watched already. Drop some."
        )
    watches.add(sql, watch)
