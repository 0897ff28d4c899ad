"""Noticing that a source has gained turns since it was branched."""

import asyncio
import time
from contextlib import suppress

from pilothouse.codex.appserver.api import Codex
from pilothouse.codex.appserver.errors import CodexError
from pilothouse.codex.appserver.native import Turn
from pilothouse.codex.catalog.index import Index
from pilothouse.host.events import notice
from pilothouse.store.bindings import Binding, Bindings

_NOTICE = (
    "The source thread has gained turns since this branch was made. "
    "Continue it with `--fresh` for a new branch that has them."
)
# A turn can end with no change to its thread's times, so an unfinished one is asked about again.
_UNFINISHED_WATCHED_SECONDS = 3600
_UNFINISHED_ASKED_EVERY_SECONDS = 2


def has_gained(binding: Binding, newest: Turn) -> bool:
    if newest.id == binding.last_turn_id:
        return False
    return newest.finished or newest.id != binding.newest_turn_id


class Drift:
    def __init__(self, index: Index, bindings: Bindings) -> None:
        self._index = index
        self._bindings = bindings
        self._checked_at: dict[str, float] = {}
        self._one_at_a_time = asyncio.Lock()

    async def check(self, codex: Codex) -> None:
        async with self._one_at_a_time:
            doubtful = filter(self._in_doubt, self._bindings.all())
            await asyncio.gather(*(self._ask(codex, binding) for binding in doubtful))

    def _in_doubt(self, binding: Binding) -> bool:
        source = self._index.get(binding.source_id)
        if source is None or binding.source_is_newer:
            return False
        checked_at = self._checked_at.get(binding.chat_key, binding.branched_at)
        active_at = max(source.recency_at, source.updated_at or 0)
        # Codex's times are whole seconds, so a check within the same second proves nothing.
        if checked_at < active_at + 1:
            return True
        return (
            binding.newest_turn_id != binding.last_turn_id
            and checked_at < active_at + _UNFINISHED_WATCHED_SECONDS
            and time.time() - checked_at > _UNFINISHED_ASKED_EVERY_SECONDS
        )

    async def _ask(self, codex: Codex, binding: Binding) -> None:
        self._checked_at[binding.chat_key] = time.time()
        with suppress(CodexError):
            page = await codex.list_turns(binding.source_id, limit=1, items=False)
            if page.data and has_gained(binding, page.data[0]):
                await self._bindings.update(binding.chat_key, notice(_NOTICE), source_is_newer=True)
