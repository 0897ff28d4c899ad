"""Noticing that a source has gained turns, or was rewound, since it was branched."""

import asyncio
import time
from contextlib import suppress

from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.appserver.errors import CodexError
from pilothouse.agents.codex.appserver.native import Turn
from pilothouse.agents.codex.home import outline
from pilothouse.agents.index import Index
from pilothouse.protocol.journal import notice
from pilothouse.store.host.binding import Source
from pilothouse.store.host.bindings import Bindings

REWOUND = (
    "The source thread was rewound since this branch was made. The branch keeps all that it "
    "shows. Make a fresh branch to go on from the source as it is now."
)
_GAINED = (
    "The source thread has gained turns since this branch was made. "
    "A fresh branch of it would have them."
)
# A turn can end with no change to its thread's times, so an unfinished one is asked about again.
_UNFINISHED_WATCHED_SECONDS = 3600
_UNFINISHED_ASKED_EVERY_SECONDS = 2


def has_gained(source: Source, newest: Turn) -> bool:
    if newest.id == source.last_turn_id:
        return False
    return newest.finished or newest.id != source.newest_turn_id


async def announce(bindings: Bindings, chat_key: str, words: str) -> None:
    await bindings.update(chat_key, notice(words, once=True), source_is_newer=True)


class Drift:
    def __init__(self, index: Index, bindings: Bindings) -> None:
        self._index = index
        self._bindings = bindings
        self._checked_at: dict[str, float] = {}
        self._revisions: tuple[int, int] | None = None
        self._unsettled: list[tuple[str, Source]] = []
        self._one_at_a_time = asyncio.Lock()

    async def check(self, codex: Codex) -> None:
        async with self._one_at_a_time:
            # Only a change can unsettle a branch, so a usual check costs nothing for each chat.
            if self._revisions != (now := (self._index.revision, self._bindings.revision)):
                self._revisions = now
                self._unsettled = [
                    (binding.chat_key, binding.source)
                    for binding in self._bindings.all()
                    if binding.source and not binding.source_is_newer
                ]
            due = [(branch, self._due_at(*branch)) for branch in self._unsettled]
            self._unsettled = [branch for branch, at in due if at is not None]
            doubtful = [branch for branch, at in due if at is not None and at <= time.time()]
            await asyncio.gather(*(self._ask(codex, *branch) for branch in doubtful))

    def _due_at(self, chat_key: str, source: Source) -> float | None:
        """Say when Codex should next be asked about a source, if ever."""
        summary = self._index.get(source.id)
        if summary is None:
            return None
        checked_at = self._checked_at.get(chat_key, source.branched_at)
        active_at = max(summary.recency_at, summary.updated_at or 0)
        # Codex's times are whole seconds, so a check within the same second proves nothing.
        if checked_at < active_at + 1:
            return 0
        unfinished = source.newest_turn_id != source.last_turn_id
        if unfinished and checked_at < active_at + _UNFINISHED_WATCHED_SECONDS:
            return checked_at + _UNFINISHED_ASKED_EVERY_SECONDS
        return None

    async def _ask(self, codex: Codex, chat_key: str, source: Source) -> None:
        self._checked_at[chat_key] = time.time()
        with suppress(CodexError):
            page = await codex.list_turns(source.id, limit=1, items=False)
            if page.data and has_gained(source, page.data[0]):
                last = source.last_turn_id
                is_rewound = last and await outline.lacks(codex, source.id, last)
                await announce(self._bindings, chat_key, REWOUND if is_rewound else _GAINED)
