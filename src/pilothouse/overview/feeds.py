"""The rows that the gateway keeps of each host, so that every viewer is served from one copy."""

import asyncio
import time
from collections.abc import Callable, Collection
from typing import NamedTuple

from msgspec.structs import replace

from pilothouse.catalog.fleet import page_of
from pilothouse.host.interfaces import CatalogHost, ListQuery
from pilothouse.protocol.catalog import LOCAL_HOST_ID, Host, HostError, Row
from pilothouse.protocol.overview import HostState
from pilothouse.protocol.refusals import in_home
from pilothouse.tasks import Tasks

_HEAD_ROWS = 50
_ROWS_A_PAGE = 100
_TAIL_GOOD_FOR_SECONDS = 30
_RETRY_SECONDS = 5
_MOST_FILTERS = 16  # Of one host.
_TOO_DEEP = HostError("APP_SERVER_UNAVAILABLE", "Its older sessions take too long to list.")


class Filter(NamedTuple):
    project: str | None = None
    pinned: bool = False
    thread_ids: frozenset[str] | None = None


class Feed:
    """One host's rows for one filter, newest first.

    The *head* is fetched again when the host has changed, and the *tail* only as far as is needed.
    """

    def __init__(
        self, host: CatalogHost, wanted: Filter, changed: Callable[[], None], tasks: Tasks
    ) -> None:
        self.host = host
        self.rows: list[Row] = []
        self._wanted = wanted
        self._changed = changed
        self._tasks = tasks
        self._last: Host | None = None
        self._cursor: str | None = None
        self._tail_until = 0.0
        self._is_stale = True
        self._is_queued = False
        self._is_awaited = False
        self._refresh: tuple[float, asyncio.Task[None]] | None = None
        self._retry: asyncio.TimerHandle | None = None
        self._one_call_at_a_time = asyncio.Lock()

    @property
    def has_more(self) -> bool:
        ids = self._wanted.thread_ids
        return bool(self._cursor) and (ids is None or len(self.rows) < len(ids))

    @property
    def state(self) -> HostState:
        host, last = self.host, self._last
        if last is None:
            return HostState(host.host_id, host.label, connected=True, loading=True)
        faults = (
            HostError(home.error.code, in_home(home.id, home.label, home.error.message))
            for home in last.homes
            if home.error
        )
        error = last.error or next(faults, None)
        return HostState(host.host_id, host.label, last.connected, last.indexing, error)

    def outdate(self, *, with_tail: bool) -> None:
        self._is_stale = True
        if with_tail:
            self._tail_until = 0

    def rest(self) -> None:
        """Nobody follows the host. The head stays, in case it is offline when someone does."""
        self.outdate(with_tail=True)
        self.rows, self._cursor = self.rows[:_HEAD_ROWS], None
        if self._retry:
            self._retry.cancel()

    def refresh(self) -> tuple[float, asyncio.Task[None]] | None:
        """Give the refresh to wait for, if one is needed, and when it was asked for."""
        # Our own host is quick to ask, and slow to say that it changed.
        if (self._is_stale or self.host.host_id == LOCAL_HOST_ID) and not self._is_queued:
            self._is_queued = self._is_awaited = True
            self._refresh = time.monotonic(), self._tasks.spawn(self._fetch_head())
        return self._refresh if self._refresh and not self._refresh[1].done() else None

    def leave_behind(self) -> None:
        """An answer has gone without the refresh, so its result must be announced."""
        self._is_awaited = False

    async def deepen(self, below_ms: float, deadline: float) -> None:
        """Fetch at least a page more, and on to a row that is older than a moment."""
        had = self._cursor
        async with self._one_call_at_a_time:
            while self.has_more and (self._cursor == had or self.oldest_ms >= below_ms):
                page = await self._fetch(_ROWS_A_PAGE, self._cursor)
                is_too_late = page.next_cursor and time.monotonic() > deadline
                if is_too_late or page.next_cursor == self._cursor:
                    page.error = page.error or _TOO_DEEP
                if len(self.rows) <= _HEAD_ROWS:
                    self._tail_until = time.monotonic() + _TAIL_GOOD_FOR_SECONDS
                self.rows, self._cursor = _merged(self.rows, page.sessions), page.next_cursor
                if page.error:
                    self._last, self._cursor, self._is_stale = page, None, True

    @property
    def oldest_ms(self) -> float:
        return active_ms(self.rows[-1]) if self.rows else float("inf")

    async def _fetch_head(self) -> None:
        async with self._one_call_at_a_time:
            was_told, self._is_stale, self._is_queued = self._is_stale, False, False
            before = self.state, self.rows
            self._take_head(page := await self._fetch(_HEAD_ROWS, None), was_told)
        if self._retry:
            self._retry.cancel()
        later = asyncio.get_running_loop().call_later
        # A host that comes back says so, but one that gets well or ends its indexing may not.
        if page.connected and (self.state.error or page.indexing):
            self._retry = later(_RETRY_SECONDS, self._try_again)
        elif page.connected and was_told and len(self.rows) > len(page.sessions):
            # The tail was kept, and may have changed along with the head.
            self._retry = later(self._tail_until - time.monotonic(), self._try_again)
        if not self._is_awaited and before != (self.state, self.rows):
            self._changed()

    def _take_head(self, page: Host, was_told: bool) -> None:
        self._last, head = page, _merged(page.sessions, [])
        if not page.connected:
            self.rows, self._cursor = list(map(_as_last_seen, self.rows[:_HEAD_ROWS])), None
        elif page.next_cursor and (tail := self._tail_behind(head, was_told)):
            self.rows = head + tail
        else:
            self.rows, self._cursor = head, page.next_cursor

    def _tail_behind(self, head: list[Row], was_told: bool) -> list[Row]:
        """Give the older rows that can stay, so that a busy host is not listed over and over."""
        if not head or len(self.rows) <= len(head) or time.monotonic() > self._tail_until:
            return []
        if was_told and head == self.rows[: len(head)]:  # So the change is further down.
            return []
        last, moved = _position(head[-1]), set(map(_identity, head))
        tail = [row for row in self.rows if _position(row) < last and _identity(row) not in moved]
        meets_head = _position(self.rows[0]) >= last
        return tail if meets_head and not any(row.is_running for row in tail) else []

    def _try_again(self) -> None:
        self.outdate(with_tail=True)
        self.refresh()
        self.leave_behind()

    async def _fetch(self, limit: int, cursor: str | None) -> Host:
        query = ListQuery(
            limit, cursor=cursor, detailed=True, catalog_id=None, **self._wanted._asdict()
        )
        return await page_of(self.host, query, blame_caller=False)


class Feeds:
    def __init__(self, changed: Callable[[], None], tasks: Tasks) -> None:
        self._changed = changed
        self._tasks = tasks
        self._by_host: dict[str, dict[Filter, Feed]] = {}

    def of(self, host: CatalogHost, wanted: Filter) -> Feed:
        feeds = self._by_host.setdefault(host.host_id, {})
        feed = feeds.pop(wanted, None) or Feed(host, wanted, self._changed, self._tasks)
        feeds[wanted] = feed  # The last used comes last.
        if len(feeds) > _MOST_FILTERS:
            feeds.pop(next(filter(_is_narrow, feeds))).rest()
        return feed

    def outdate(self, host_id: str, *, with_tail: bool = False) -> None:
        for feed in self._by_host.get(host_id, {}).values():
            feed.outdate(with_tail=with_tail)

    def forget(self, host_id: str) -> None:
        for feed in self._by_host.pop(host_id, {}).values():
            feed.rest()

    def rest(self) -> None:
        for feeds in self._by_host.values():
            for wanted, feed in list(feeds.items()):
                feed.rest()
                if _is_narrow(wanted):
                    del feeds[wanted]


async def refresh_all(feeds: Collection[Feed], patience: float) -> None:
    """Wait for none longer than `patience` since it was first asked, so one delays only once."""
    refreshes = {feed: refresh for feed in feeds if (refresh := feed.refresh())}
    if refreshes:
        deadline = max(since for since, _ in refreshes.values()) + patience
        tasks = [task for since, task in refreshes.values() if since + patience > time.monotonic()]
        if tasks:
            await asyncio.wait(tasks, timeout=deadline - time.monotonic())
    for feed, (_, task) in refreshes.items():
        if not task.done():
            feed.leave_behind()


def active_ms(row: Row) -> int:
    return 1000 * (row.recency_at or 0)


def _is_narrow(wanted: Filter) -> bool:
    return wanted != Filter()


def _identity(row: Row) -> tuple[str, str]:
    return row.thread_id, row.source_home_id or ""


def _position(row: Row) -> tuple[int, str, str]:
    return active_ms(row), *_identity(row)


def _merged(rows: list[Row], older: list[Row]) -> list[Row]:
    unique = {_identity(row): row for row in (*older, *rows)}
    return sorted(unique.values(), key=_position, reverse=True)


def _as_last_seen(row: Row) -> Row:
    """Whatever ran or waited on a host that has gone may no longer."""
    return replace(row, status="notLoaded", activity=None, active_flags=[])
