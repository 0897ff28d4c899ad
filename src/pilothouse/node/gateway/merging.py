"""Paging several lists as one, when each has only cursors of its own."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from pilothouse.errors import Reason, RefusedError
from pilothouse.host.cursors import Cursors
from pilothouse.host.interfaces import ListQuery, RowPage
from pilothouse.protocol.catalog import (
    AGENTS,
    DEFAULT_HOME_ID,
    CatalogId,
    HomeStatus,
    HostError,
    Row,
    home_of,
)

Lister = Callable[[ListQuery], Awaitable[RowPage]]

_LARGEST_PAGE = 100
_MOST_ROUNDS = 5  # Then the page is short, and its cursor goes on.


class _Place(NamedTuple):
    cursor: str | None = None
    given: int = 0
    """How many of the rows from that cursor on were given already."""


@dataclass
class _List:
    catalog_id: CatalogId
    place: _Place | None
    """It is None after the last row."""
    rows: deque[Row] = field(default_factory=deque)
    following: str | None = None
    error: RefusedError | None = None

    async def fill(self, lister: Lister, query: ListQuery) -> None:
        if self.rows or self.place is None:
            return
        cursor, given = self.place
        limit = min(given + query.limit, _LARGEST_PAGE)
        try:
            page = await lister(
                replace(query, limit=limit, cursor=cursor, catalog_id=self.catalog_id)
            )
        except RefusedError as error:
            if error.reason == Reason.BAD_CURSOR:
                raise
            self.place, self.error = None, error
            return
        self.rows, self.following = deque(page.rows[given:]), page.next_cursor
        if not self.rows:
            self._turn_page(max(given - len(page.rows), 0))

    def take(self) -> Row:
        row = self.rows.popleft()
        if self.rows and self.place:
            self.place = self.place._replace(given=self.place.given + 1)
        else:
            self._turn_page(0)
        return row

    def status(self) -> HomeStatus:
        error = HostError(self.error.reason, str(self.error)) if self.error else None
        home_id = home_of(self.catalog_id) or DEFAULT_HOME_ID
        return HomeStatus(home_id, AGENTS[self.catalog_id], error)

    def _turn_page(self, given: int) -> None:
        self.place = _Place(self.following, given) if self.following else None


async def merged(lister: Lister, query: ListQuery, cursors: Cursors) -> RowPage:
    """Give the rows of all catalogs, newest first. One that fails costs only its own."""
    scope = query.search, query.cwd, query.running, query.project, sorted(query.thread_ids or ())
    places: dict[CatalogId, _Place | None] = dict.fromkeys(AGENTS, _Place())
    if query.cursor:
        places = cursors.open(query.cursor, scope, dict[CatalogId, _Place | None])
    lists, rows = [_List(*each) for each in places.items()], list[Row]()
    for _ in range(_MOST_ROUNDS):
        await asyncio.gather(*(each.fill(lister, query) for each in lists))
        while len(rows) < query.limit and (newest := _newest(lists)):
            rows.append(newest.take())
        if len(rows) == query.limit:
            break
    errors = [each.error for each in lists if each.error]
    if len(errors) == len(lists):
        raise errors[0]
    places = {each.catalog_id: each.place for each in lists}
    next_cursor = cursors.make(places, scope) if any(places.values()) else None
    return RowPage(rows, next_cursor, homes=[each.status() for each in lists if errors])


def _newest(lists: list[_List]) -> _List | None:
    """There is no telling while one that has more rows has none at hand."""
    unfinished = [each for each in lists if each.place]
    if not (unfinished and all(each.rows for each in unfinished)):
        return None
    return max(unfinished, key=lambda each: each.rows[0].recency_at or 0)
