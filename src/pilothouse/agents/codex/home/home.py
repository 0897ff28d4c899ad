"""A Codex home, read through its App Server."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from itertools import islice

from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.appserver.server import AppServer
from pilothouse.agents.codex.driver.connection import Connection
from pilothouse.agents.codex.driver.driver import CodexDriver
from pilothouse.agents.codex.driver.toolcalls import Tools
from pilothouse.agents.codex.home import (
    items,
    moved,
    sub_agents,
    summaries,
    threads,
    unlisted,
    usage,
    why,
)
from pilothouse.agents.codex.home.activity import ActivityMonitor
from pilothouse.agents.codex.home.indexer import Indexer
from pilothouse.agents.codex.home.stored import CodexThread
from pilothouse.agents.codex.rollouts.records import CodexRecords
from pilothouse.agents.home import (
    Listed,
    Listing,
    Selection,
    SortOrder,
    StoredTurn,
    Turns,
    Unlisted,
    newest_first,
)
from pilothouse.agents.index import Position, Summary
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.catalog import Cause, SubAgent, UsageLimit
from pilothouse.protocol.ids import has_part
from pilothouse.tasks import Tasks

_SWEEP_PATIENCE_SECONDS = 4  # Then a list gives what it has, and says that it is still indexing.
_RESOLVE_PATIENCE_SECONDS = 20


class CodexHome:
    def __init__(
        self,
        home_id: str,
        label: str,
        connection: Connection,
        our_servers: Collection[AppServer],
        reader: threads.TurnReader,
        tools: Tools,
        tasks: Tasks,
    ) -> None:
        self.id = home_id
        self.label = label
        self.folder = connection.endpoint.home
        self.connection = connection
        self.indexer = Indexer(connection.server, tasks)
        self.index = self.indexer.index
        self.activity = ActivityMonitor(our_servers, self.index, tasks)
        self.driver = CodexDriver(connection, self.indexer, tools, tasks)
        self._reader = reader

    @property
    def is_up(self) -> bool:
        return self.connection.server.current is not None

    def following(self) -> AbstractContextManager[None]:
        return self.indexer.following()

    async def revision(self) -> object:
        await self._learn()
        return self.index.revision, self.activity.revision, self.is_up

    async def refresh(self) -> None:
        await self.indexer.freshen_head()

    async def select(self, selection: Selection) -> Listing:
        indexer, limit, codex = self.indexer, selection.limit, await self._connect()
        if not (caught_up := await indexer.catch_up()):
            await indexer.freshen_head()
        as_of = selection.as_of or time.time()
        selection = selection._replace(as_of=as_of)
        if selection.running:
            await self._learn()
        found, is_fresh = list(islice(self._matches(selection), limit + 1)), True
        in_head = len(found) > limit and indexer.in_head(found[limit - 1][1].id)
        # A turn that starts moves its thread to the top, so what runs needs no fresh sweep.
        if not (caught_up or in_head or (selection.running and indexer.is_whole)):
            revision, was_whole = self.index.revision, indexer.is_whole
            is_fresh = await indexer.freshen_all(_SWEEP_PATIENCE_SECONDS)
            if revision != self.index.revision or not was_whole:
                found = list(islice(self._matches(selection), limit + 1))
        if not found and moved.is_gone(codex):
            raise threads.home_is_gone()
        has_more = len(found) > limit or not indexer.is_whole
        rows = [summary for _, summary in found[:limit]]
        # Each new search finds rows that were never shown, and Codex is slow to tell of each.
        wanted = self.activity.defer(codex, rows) if selection.needle else rows
        self.activity.reads_replies |= selection.detail == "reply"
        await self._learn(wanted, patient=selection.detail != "activity")
        shown = [(position, self.activity.listed(summary)) for position, summary in found[:limit]]
        return Listing(shown, has_more, is_fresh, as_of)

    async def summaries(self) -> list[Summary]:
        await self._connect()
        if not await self.indexer.catch_up():
            await self.indexer.freshen_head()
            await self.indexer.freshen_all(_SWEEP_PATIENCE_SECONDS)
        return [summary for _, summary in self.index.walk()]

    async def records(self) -> CodexRecords:
        if self.connection.endpoint.managed:
            return CodexRecords(self.folder)
        if not (folder := (await self._connect()).home).is_dir():
            raise RefusedError(
                Reason.CONTENT_SEARCH_DISABLED,
                "Search reads Codex's files, and this App Server has them on another machine. Add "
                "that machine with `pilothouse nodes invite`.",
            )
        return CodexRecords(folder)

    def as_known(self, summary: Summary) -> Listed:
        is_source = summary.source in summaries.INTERACTIVE_SOURCES
        return self.activity.listed(summary)._replace(is_source=is_source)

    async def resolve(self, matches: Callable[[str], bool]) -> set[str]:
        await self._connect()
        await self.indexer.freshen_head()
        # Only the whole index can tell that a fragment is unique, or that it matches nothing.
        if not (self.indexer.is_whole and sum(map(matches, self.index.ids())) == 1):
            await self.indexer.freshen_all(_RESOLVE_PATIENCE_SECONDS)
        if not self.indexer.is_whole:
            raise RefusedError(
                Reason.APP_SERVER_STARTING,
                "The sessions are still being indexed. Give the whole id, or try again shortly.",
            )
        return set(filter(matches, self.index.ids()))

    async def unlisted(self) -> Unlisted:
        return await unlisted.read(await self._connect())

    async def recent(self) -> AsyncIterator[Summary]:
        async for thread in threads.recent(await self._connect()):
            yield summaries.summarize(thread)

    async def listed(self, thread_id: str) -> Listed:
        codex = await self._connect()
        thread = await threads.read_foreign(codex, thread_id)
        summary = summaries.summarize(thread)
        if thread.parent_thread_id:  # The newer kind has no prompt to be titled by.
            summary.title, summary.title_is_prompt = sub_agents.name_of(thread), False
        if summaries.is_source(thread):
            await self.indexer.freshen_head()
        await self.activity.study(codex, summary)
        return self.activity.listed(summary)._replace(is_source=summaries.is_source(thread))

    async def thread(
        self, thread_id: str, *, or_archived: bool = False, read_ahead: bool = False
    ) -> CodexThread:
        codex = await self._connect()
        reading = threads.read_thread(codex, thread_id, or_archived=or_archived)
        if not (read_ahead and self.index.get(thread_id)):
            return CodexThread(codex, await reading, self._reader)
        # For a short thread each call takes as long as the other.
        newest, thread = await asyncio.gather(threads.newest_turns(codex, thread_id), reading)
        return CodexThread(
            codex, thread, self._reader, None if threads.may_inherit(thread) else newest
        )

    async def sub_agents(self, thread_id: str) -> list[SubAgent]:
        codex = await self._connect()
        await threads.read_thread(codex, thread_id)
        if not (spawned := await sub_agents.spawned_by(codex, thread_id)):
            return []
        # Holders come before turns, so one that ends meanwhile does not pass for stopped.
        return await sub_agents.tree(codex, thread_id, spawned, await self.activity.holdings(codex))

    def outline(self, thread_id: str, per_page: int) -> AsyncIterator[StoredTurn]:
        async def fetch(cursor: str | None, order: SortOrder) -> Turns:
            codex = await self._connect()
            return items.turns_of(
                await codex.list_turns(thread_id, limit=per_page, cursor=cursor, items=False)
            )

        return newest_first(fetch)

    async def holder(self, thread_id: str) -> int | None:
        holder = await self.activity.holder_now(await self._connect(), thread_id)
        return holder.pid if holder else None

    async def why(self, fragment: str) -> tuple[str, Cause]:
        codex = await self._connect()
        listed = partial(self.resolve, lambda thread_id: has_part(thread_id, fragment))
        thread_id = await why.whole_id(codex, fragment, listed)
        return thread_id, await why.cause(codex, thread_id, self._reader)

    async def usage(self) -> list[UsageLimit]:
        return await usage.read(await self._connect())

    async def version(self) -> str:
        return (await self._connect()).version

    async def _connect(self) -> Codex:
        return await self.connection.connect()

    async def _learn(self, shown: Iterable[Summary] = (), *, patient: bool = False) -> None:
        if codex := self.connection.server.current:
            await self.activity.learn(codex, shown, patient=patient)

    def _matches(self, selection: Selection) -> Iterator[tuple[Position, Summary]]:
        for position, summary in self.index.walk(
            selection.below, selection.as_of, selection.needle
        ):
            if position[0] <= self.indexer.complete_above:
                return
            if selection.keep(summary) and (not selection.running or self._is_running(summary)):
                yield position, summary

    def _is_running(self, summary: Summary) -> bool:
        return summary.status == "active" or self.activity.of(summary.id) == "running"
