"""Questions about which turns a thread has, answered without loading their items."""

from collections.abc import AsyncIterator
from typing import NamedTuple

from pilothouse.agents.codex.appserver.api import Codex, Order
from pilothouse.agents.codex.appserver.native import Page, Turn
from pilothouse.agents.codex.home import threads

MOST_TURNS = 1000  # Codex parses a whole legacy rollout again for each page.
_TURNS_PER_PAGE = 100  # The most that Codex gives.


class Count(NamedTuple):
    turns: int
    is_exact: bool


async def count_before(codex: Codex, thread_id: str, turn_id: str) -> Count:
    count, has_passed = 0, False
    async for turn in _newest_first(codex, thread_id):
        if count == MOST_TURNS:
            return Count(count, is_exact=False)
        count += has_passed
        has_passed |= turn.id == turn_id
    return Count(count, is_exact=has_passed)


async def lacks(codex: Codex, thread_id: str, turn_id: str) -> bool:
    async for turn in _newest_first(codex, thread_id):
        if turn.id == turn_id:
            return False
    return True


def _newest_first(codex: Codex, thread_id: str) -> AsyncIterator[Turn]:
    async def fetch(cursor: str | None, order: Order) -> Page[Turn]:
        return await codex.list_turns(
            thread_id, limit=_TURNS_PER_PAGE, cursor=cursor, order=order, items=False
        )

    return threads.newest_first(fetch)
