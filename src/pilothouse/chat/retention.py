"""Removing old ordinary chats, by age, by count and by their size on disk."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from pilothouse.chat.control import Control, Sender
from pilothouse.chat.service import ChatService
from pilothouse.config import units
from pilothouse.config.live import LiveConfig
from pilothouse.config.schema import Maintenance
from pilothouse.errors import RefusedError
from pilothouse.protocol.chat import now_ms
from pilothouse.protocol.methods.operations import Delete
from pilothouse.protocol.scopes import Scope
from pilothouse.store.database import Database
from pilothouse.store.gateway.chats import StoredSize
from pilothouse.tasks import wait_for

log = logging.getLogger(__name__)

_SHORTEST_PAUSE_SECONDS = 1
_LONGEST_PAUSE_SECONDS = 600
_IN_USE_MS = 3_600_000
_ITSELF = Sender("retention", [Scope.ADMIN])


class Limits(NamedTuple):
    seconds: float | None
    entries: int | None
    size: int | None

    @classmethod
    def of(cls, settings: Maintenance) -> "Limits":
        seconds, size = units.seconds(settings.prune_after), units.size(settings.max_disk_bytes)
        return cls(seconds, settings.max_entries, size)


def to_remove(
    chats: Sequence[StoredSize], limits: Limits, now: int, in_use_since: int
) -> Iterator[tuple[StoredSize, str]]:
    """Give each chat that has to go, with the limit that says so. `chats` are oldest first.

    Every chat counts towards the limits, but only an idle ordinary one is ever removed. Supervised
    chats alone may be over them, so the chat that someone is using is not taken to make room.
    """
    count, size = len(chats), sum(chat.size for chat in chats)
    removable = [chat for chat in chats if chat.removable]
    for chat in removable:
        in_use = chat is removable[-1] and chat.updated_at > in_use_since
        if limits.seconds and now - chat.updated_at > limits.seconds * 1000:
            yield chat, "pruneAfter"
        elif limits.entries and count > limits.entries and not in_use:
            yield chat, "maxEntries"
        elif limits.size and size > limits.size and not in_use:
            yield chat, "maxDiskBytes"
        else:
            continue
        count, size = count - 1, size - chat.size


class Retention:
    def __init__(
        self, chats: ChatService, control: Control, config: LiveConfig, database: Database
    ) -> None:
        self._chats = chats
        self._control = control
        self._config = config
        self._database = database
        self._changed = asyncio.Event()
        self._warned_of: set[str] = set()
        config.on_change(self._changed.set)

    def heard(self, event: str, payload: object) -> None:
        if event == "sessions.changed":
            self._changed.set()

    async def keep_enforcing(self) -> None:
        limits, limited_since = None, 0
        while True:
            self._changed.clear()
            if limits != (latest := Limits.of(self._config.current.document.session.maintenance)):
                limits, limited_since = latest, self._edited_at()
            pause = None
            if any(latest):
                pause = min(latest.seconds or _LONGEST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS)
                with suppress(RefusedError):
                    await self._enforce(latest, max(limited_since, now_ms() - _IN_USE_MS))
            await asyncio.sleep(_SHORTEST_PAUSE_SECONDS)
            with suppress(TimeoutError):
                await wait_for(self._changed.wait(), pause)

    def _edited_at(self) -> int:
        with suppress(OSError):
            return self._config.current.path.stat().st_mtime_ns // 1_000_000
        return 0

    async def _enforce(self, limits: Limits, in_use_since: int) -> None:
        doomed = list(to_remove(await self._chats.stored_sizes(), limits, now_ms(), in_use_since))
        if self._config.current.document.session.maintenance.mode == "warn":
            for chat, limit in doomed:
                if chat.key not in self._warned_of:
                    log.warning("The chat %s is over %s, and is kept.", chat.key, limit)
            self._warned_of = {chat.key for chat, _ in doomed}
            return
        for chat, limit in doomed:
            with suppress(RefusedError):  # It has just started a turn, or its host is offline.
                if (await self._chats.get(chat.key)).updated_at == chat.updated_at:
                    delete = Delete(chat_key=chat.key, only_ours=True)
                    await self._control.perform(_ITSELF, delete)
                    log.info("Removed the chat %s (%d bytes), for %s.", chat.key, chat.size, limit)
        if doomed:
            await self._chats.catch_up()
            await self._database.shrink()
