"""Noticing that a source has gained turns, or was rewound, since it was branched."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from pilothouse.agents.home import ReadableHome, StoredTurn
from pilothouse.errors import RefusedError
from pilothouse.protocol.journal import notice
from pilothouse.store.host.binding import Source
from pilothouse.store.host.bindings import Bindings

REWOUND = (
    "The original session was rewound since this branch was made. The branch keeps all that it "
    "shows. Make a fresh branch to go on from the original as it is now."
)
NEWER = (
    "The original session has changed since this branch was made. A fresh branch would have all "
    "of it."
)
_GAINED = (
    "The original session has gained turns since this branch was made. A fresh branch of it would "
    "have them."
)
# A turn can end with no change to its thread's times, so an unfinished one is asked about again.
_UNFINISHED_WATCHED_SECONDS = 3600
_UNFINISHED_ASKED_EVERY_SECONDS = 2


def has_gained(source: Source, newest: StoredTurn) -> bool:
    if newest.turn.id == source.last_turn_id:
        return False
    return newest.finished or newest.turn.id != source.newest_turn_id


async def announce(bindings: Bindings, chat_key: str, words: str) -> None:
    await bindings.update(chat_key, notice(words, once=True), source_is_newer=True)


@dataclass
class _Unsettled:
    """The branches of one home whose sources may yet turn out to have changed."""

    branches: list[tuple[str, Source]] = field(default_factory=list)
    revisions: object = None
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class Drift:
    def __init__(self, bindings: Bindings) -> None:
        self._bindings = bindings
        self._checked_at: dict[str, float] = {}
        self._unsettled = WeakKeyDictionary[ReadableHome, _Unsettled]()

    async def check(self, home: ReadableHome) -> None:
        if not home.is_up:
            return
        unsettled = self._unsettled.setdefault(home, _Unsettled())
        async with unsettled.lock:
            # Only a change can unsettle a branch, so a usual check costs nothing for each chat.
            if unsettled.revisions != (now := (home.index.revision, self._bindings.revision)):
                unsettled.revisions = now
                unsettled.branches = [
                    (binding.chat_key, binding.source)
                    for binding in self._bindings.all()
                    if binding.source
                    and not binding.source_is_newer
                    and binding.source_home_id == home.id
                ]
            due = [(branch, self._due_at(home, *branch)) for branch in unsettled.branches]
            unsettled.branches = [branch for branch, at in due if at is not None]
            doubtful = [branch for branch, at in due if at is not None and at <= time.time()]
            await asyncio.gather(*(self._ask(home, *branch) for branch in doubtful))

    def _due_at(self, home: ReadableHome, chat_key: str, source: Source) -> float | None:
        """Say when a source's home should next be asked about it, if ever."""
        summary = home.index.get(source.id)
        if summary is None:
            return None
        checked_at = self._checked_at.get(chat_key, source.branched_at)
        active_at = max(summary.recency_at, summary.updated_at or 0)
        # A thread's times are whole seconds, so a check within the same second proves nothing.
        if checked_at < active_at + 1:
            return 0
        unfinished = source.newest_turn_id != source.last_turn_id
        if unfinished and checked_at < active_at + _UNFINISHED_WATCHED_SECONDS:
            return checked_at + _UNFINISHED_ASKED_EVERY_SECONDS
        return None

    async def _ask(self, home: ReadableHome, chat_key: str, source: Source) -> None:
        self._checked_at[chat_key] = time.time()
        with suppress(RefusedError):
            newest = await anext(home.outline(source.id, per_page=1), None)
            if newest and has_gained(source, newest):
                words = REWOUND if await _lacks(home, source) else _GAINED
                await announce(self._bindings, chat_key, words)


async def _lacks(home: ReadableHome, source: Source) -> bool:
    """Say whether a source no longer has the last turn that its branch has."""
    if source.last_turn_id is None:
        return False
    async for stored in home.outline(source.id, per_page=100):
        if stored.turn.id == source.last_turn_id:
            return False
    return True
