"""Filling the index from App Server, and keeping it fresh while anyone is looking.

There are two refreshes. The *head* is the newest page, which is cheap. A *sweep* is every page.
Each runs once however many callers wait for it, and only one page is in flight at any time.
After a pause in which threads were only made or used, it is enough to *catch up* on those.
"""

import asyncio
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from typing import NamedTuple

import msgspec

from pilothouse.agents.codex.appserver import native
from pilothouse.agents.codex.appserver.api import THREADS_PER_PAGE, Codex
from pilothouse.agents.codex.appserver.errors import CodexError
from pilothouse.agents.codex.appserver.peer import Incoming
from pilothouse.agents.codex.appserver.server import AppServer
from pilothouse.agents.codex.home import moved, summaries
from pilothouse.agents.codex.home.freshness import Reading
from pilothouse.agents.codex.home.layout import Layout
from pilothouse.agents.index import Index
from pilothouse.errors import RefusedError
from pilothouse.tasks import Tasks

# A change among the newest threads must show within 2 s, and any other within 30 s.
_POLL_SECONDS = 1.0
_HEAD_GOOD_FOR_SECONDS = 1.5
_UNTOUCHED_GOOD_FOR_SECONDS = 10
_FIRST_SWEEP_SECONDS = 0.5  # Unless somebody needs it sooner.
_SWEEP_EVERY_SECONDS = 15
_SWEEP_SHARE = 1 / 5  # Of the time, at most. So a very large home is swept less often.
_USUAL_LIST = 50
_DEEPEST_HEAD_PAGES = 3
_USUALLY_USED = 4  # Threads, in a pause. Codex takes longer for each row that it gives.
_STORED_WITHIN_SECONDS = 2


class _Known(NamedTuple):
    """The index has every change that was made before the home looked like this."""

    reading: Reading
    layout: Layout


class Indexer:
    def __init__(self, server: AppServer, tasks: Tasks) -> None:
        self.index = Index()
        self.complete_above: float = float("inf")
        """Every thread with a later `recency_at` than this is in the index."""
        self._server = server
        self._tasks = tasks
        self._home = server.endpoint.home if server.endpoint.managed else None
        self._one_page_at_a_time = asyncio.Lock()
        self._head: Reading | None = None
        self._head_ids: set[str] = set()
        self._swept: Reading | None = None
        self._known: _Known | None = None
        self._sweep: asyncio.Task[None] | None = None
        self._warming_up: asyncio.Task[None] | None = None
        self._has_scanned = False
        self._sweep_every: float = _SWEEP_EVERY_SECONDS
        self._unseen: set[str] = set()
        self._has_moved = False
        self._stranded: set[str] = set()
        """The threads that Codex's database leaves out since the home moved."""
        self._ours: dict[str, bool] = {}
        self._looking_since: float | None = None

    @property
    def is_whole(self) -> bool:
        return self.complete_above == float("-inf")

    def in_head(self, thread_id: str) -> bool:
        return thread_id in self._head_ids

    def connected(self, codex: Codex) -> None:
        self._head = self._swept = self._known = None
        self._has_scanned = False
        self._warming_up = self._tasks.spawn(self._warm_up(codex))

    def received(self, codex: Codex, incoming: Incoming) -> None:
        if incoming.method != "thread/status/changed":
            return
        if summary := self.index.get(incoming.params["threadId"]):
            status = msgspec.convert(incoming.params["status"], native.Status)
            changes = {
                "status": summaries.status_of(status),
                "active_flags": (*status.active_flags,),
                "fingerprint": 0,
            }
            self.index.put(msgspec.structs.replace(summary, **changes))

    def disconnected(self) -> None:
        for task in filter(None, (self._warming_up, self._sweep)):
            task.cancel()
        self._sweep = None

    @contextmanager
    def following(self) -> Iterator[None]:
        self._looking_since = time.monotonic()
        polling = self._tasks.spawn(self._poll())
        try:
            yield
        finally:
            self._looking_since = None
            polling.cancel()

    async def catch_up(self) -> bool:
        """Make the whole index fresh without a sweep, or else say that it cannot be done."""
        asked = Reading.now(self._home)
        if self._known and self._known.reading.surely_unchanged_by(asked):
            return True
        if not self._known or self._whole_is_fresh(2 * self._sweep_every):
            return False
        codex = await self._server.connect()
        async with self._one_page_at_a_time:
            if (known := self._known) and known.reading.at < asked.at:
                now = self._home_now()
                if now and known.layout.only_grew_to(now.layout):
                    await self._read_used(codex, known.layout.at - _STORED_WITHIN_SECONDS)
                    self._known = now
                else:
                    self._known = None
            return self._known is not None

    async def freshen_head(self, good_for: float = _HEAD_GOOD_FOR_SECONDS) -> None:
        codex, asked = await self._server.connect(), Reading.now(self._home)

        def fresh() -> bool:
            head = self._head
            if head is None or head.at >= asked.at:
                return head is not None
            age = asked.at - head.at
            if age < _UNTOUCHED_GOOD_FOR_SECONDS and head.surely_unchanged_by(asked):
                return True
            return age < good_for and not head.surely_changed_by(asked)

        if not fresh():
            async with self._one_page_at_a_time:
                if not fresh():
                    await self._read_head(codex)

    async def freshen_all(self, patience: float) -> bool:
        """Say whether the whole index is fresh, after waiting a while for it to be."""
        if self._whole_is_fresh(2 * self._sweep_every):
            return True
        sweep = self._start_sweep(await self._server.connect())
        await asyncio.wait([sweep], timeout=patience)
        if not sweep.done() or sweep.cancelled():
            return False
        sweep.result()
        return True

    async def forget(self, thread_id: str) -> None:
        async with self._one_page_at_a_time:  # Else a page in flight could bring it back.
            self.index.remove(thread_id)

    async def restore(self, thread: native.Thread) -> None:
        async with self._one_page_at_a_time:
            self._unseen.discard(thread.id)
            self.index.put(summaries.summarize(thread))

    def _home_now(self) -> _Known | None:
        reading = Reading.now(self._home)
        layout = Layout.now(self._home) if self._home and not self._has_moved else None
        return _Known(reading, layout) if layout else None

    def _whole_is_fresh(self, good_for: float) -> bool:
        now, swept = Reading.now(self._home), self._swept
        if swept is None:
            return False
        watched_since = self._looking_since is not None and self._looking_since <= swept.at
        return swept.surely_unchanged_by(now) or (watched_since and now.at - swept.at < good_for)

    async def _poll(self) -> None:
        scanned_at = time.monotonic()
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            with suppress(RefusedError):
                codex = await self._server.connect()
                if time.monotonic() - scanned_at > self._sweep_every:
                    scanned_at = time.monotonic()
                    self._tasks.spawn(self._scan(codex))
                await self.freshen_head(good_for=_POLL_SECONDS / 2)
                if not self._whole_is_fresh(self._sweep_every):
                    self._start_sweep(codex)

    async def _scan(self, codex: Codex) -> None:
        """Have Codex notice rollouts that were copied in by hand, which its database misses."""
        with suppress(CodexError):
            await codex.list_threads(scan=True)

    async def _warm_up(self, codex: Codex) -> None:
        """A first list needs only the head, and a sweep would take the processor from it."""
        await self.freshen_head()
        await asyncio.sleep(_FIRST_SWEEP_SECONDS)
        if not self._has_scanned:
            self._start_sweep(codex)

    def _start_sweep(self, codex: Codex) -> asyncio.Task[None]:
        if self._sweep is None or self._sweep.done():
            self._sweep = self._tasks.spawn(self._read_every_page(codex))
        return self._sweep

    async def _read_every_page(self, codex: Codex) -> None:
        if not self._has_scanned:
            await self._scan(codex)
            self._has_moved = await moved.old_home(codex) is not None
            self._has_scanned = True
        began, known, cursors = Reading.now(self._home), self._home_now(), set[str]()
        self._unseen = self.index.ids()
        async with self._one_page_at_a_time:
            cursor = await self._read_head(codex)
        while cursor and cursor not in cursors:
            cursors.add(cursor)
            async with self._one_page_at_a_time:
                cursor = (await self._read_page(codex, cursor)).next_cursor
        if self._has_moved:
            await self._read_stranded(codex)
        async with self._one_page_at_a_time:
            if self._unseen:
                await self._read_head(codex)  # They may have moved to the top behind our back.
            for thread_id in self._unseen:
                self.index.remove(thread_id)
        self._swept, self._known = began, known
        self._sweep_every = max(_SWEEP_EVERY_SECONDS, (time.monotonic() - began.at) / _SWEEP_SHARE)

    async def _read_used(self, codex: Codex, since: float) -> None:
        """A turn's start moves `updated_at` with `recency_at`, and its work moves that alone."""
        cursor, cursors = None, set[str | None]()
        while cursor not in cursors:  # The last page leads back to None.
            cursors.add(cursor)
            limit = THREADS_PER_PAGE if cursor else _USUALLY_USED
            page = await codex.list_threads(cursor, limit=limit, by="updated_at")
            await self._take(codex, page.data)
            if any((thread.updated_at or since) < since for thread in page.data):
                return
            cursor = page.next_cursor

    async def _read_head(self, codex: Codex) -> str | None:
        began = Reading.now(self._home)
        page = await self._read_page(codex, None)
        ids = {thread.id for thread in page.data}
        for _ in range(_DEEPEST_HEAD_PAGES - 1):
            # Our own threads are hidden, and must not crowd a usual list out of the head.
            if page.next_cursor and sum(map(bool, map(self.index.get, ids))) <= _USUAL_LIST:
                page = await self._read_page(codex, page.next_cursor)
                ids |= {thread.id for thread in page.data}
        self._drop_missing(ids, _floor(page))
        if page.next_cursor and self._head_ids.isdisjoint(ids):
            self._swept = None  # More is new than one page holds.
        elif self._has_scanned and not (page.next_cursor or self._has_moved):
            self._swept = began
        self._head, self._head_ids = began, ids
        return page.next_cursor

    def _drop_missing(self, head_ids: set[str], floor: float) -> None:
        positions = (position for position, _ in self.index.walk())
        for recency, thread_id in list(takewhile(lambda p: p[0] >= floor, positions)):
            if thread_id in head_ids or thread_id in self._stranded:
                continue
            if recency > floor:
                self.index.remove(thread_id)
            elif thread_id in self._head_ids:
                self._swept = None  # Gone, or only pushed to the next page of the same second.

    async def _read_page(self, codex: Codex, cursor: str | None) -> native.Page[native.Thread]:
        page = await codex.list_threads(cursor)
        self._stranded.difference_update(thread.id for thread in page.data)
        await self._take(codex, page.data)
        self.complete_above = min(self.complete_above, _floor(page))
        return page

    async def _read_stranded(self, codex: Codex) -> None:
        """Add the threads that only a walk of the files finds."""
        listed = self.index.ids() - self._unseen
        cursor, cursors = None, set[str | None]()
        while cursor not in cursors:  # The last page leads back to None.
            cursors.add(cursor)
            async with self._one_page_at_a_time:
                page = await codex.list_rollouts(cursor)
                stranded = [thread for thread in page.data if thread.id not in listed]
                self._stranded.update(thread.id for thread in stranded)
                await self._take(codex, stranded)
            cursor = page.next_cursor
        self._has_moved = await moved.old_home(codex) is not None

    async def _take(self, codex: Codex, threads: list[native.Thread]) -> None:
        self._unseen.difference_update(thread.id for thread in threads)
        changed = [thread for thread in threads if not self._is_known(thread)]
        ours = await self.ours_among(codex, changed)
        for thread in changed:
            if thread.id not in ours:
                self.index.put(summaries.summarize(thread))

    def _is_known(self, thread: native.Thread) -> bool:
        """Nearly every row of a sweep is as it was, and to summarize them is most of its cost."""
        known = self.index.get(thread.id)
        return known is not None and known.fingerprint == summaries.fingerprint(thread)

    async def ours_among(self, codex: Codex, threads: Iterable[native.Thread]) -> set[str]:
        """Know our threads even when their ids were recorded in another state folder."""

        async def ask(thread_id: str) -> None:
            with suppress(CodexError):
                self._ours[thread_id] = summaries.is_ours(await codex.read_thread(thread_id))

        doubtful = {thread.id for thread in threads if summaries.may_be_ours(thread)}
        # A whole page may be in doubt, and a first list waits for it.
        await asyncio.gather(*(ask(each) for each in doubtful if each not in self._ours))
        return {each for each in doubtful if self._ours.get(each, True)}


def _floor(page: native.Page[native.Thread]) -> float:
    """Give the second at which a page stops. More threads of that second may follow."""
    if page.next_cursor is None:
        return float("-inf")
    return summaries.summarize(page.data[-1]).recency_at if page.data else float("inf")
