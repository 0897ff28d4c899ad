"""The `sessions.catalog.*` methods, and the report of tokens."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from msgspec.structs import replace

from pilothouse.catalog.causes import explained
from pilothouse.catalog.concurrency import Throttle
from pilothouse.catalog.fleet import Fleet
from pilothouse.catalog.marks import MarkStore
from pilothouse.catalog.tokens import TokenReports
from pilothouse.catalog.viewers import Viewers
from pilothouse.channels.watcher import Watcher
from pilothouse.chat.service import ChatService
from pilothouse.errors import Reason, RefusedError
from pilothouse.gateway.connection import Connection
from pilothouse.handlers import handler
from pilothouse.host.interfaces import ExportQuery, FindQuery, ListQuery, ReadQuery
from pilothouse.host.registry import Hosts
from pilothouse.protocol.catalog import (
    AGENTS,
    CATALOG_ID,
    Catalog,
    ExportPart,
    Host,
    Match,
    Row,
    SubAgent,
    Transcript,
    Why,
    home_of,
)
from pilothouse.protocol.events import HostChange, Progress
from pilothouse.protocol.methods import catalog as m
from pilothouse.protocol.search import LONGEST_QUERY, Hit, TokenReport

T = TypeVar("T")

_FOLLOWED_EVERY_SECONDS = {m.GetRow: 1, m.Read: 1, m.ListSubAgents: 2}


@dataclass(frozen=True)
class CatalogMethods:
    hosts: Hosts
    fleet: Fleet
    viewers: Viewers
    watcher: Watcher
    token_reports: TokenReports
    marks: MarkStore
    chats: ChatService
    throttle: Throttle[Any] = field(default_factory=Throttle)

    @handler
    async def list_rows(self, asked: m.ListRows, caller: Connection) -> list[Catalog]:
        if not caller.dropped.is_set():
            self.viewers.listed(caller)
        query = ListQuery(asked.limit_per_host, asked.search, asked.cwd)
        query.with_folders, query.running = asked.with_folders, asked.running
        query.project = asked.project
        is_of_one = asked.catalog_id or asked.cursors
        ids = [asked.catalog_id or CATALOG_ID] if is_of_one else AGENTS
        asking = (self._ask_hosts(asked, caller, replace(query, catalog_id=each)) for each in ids)
        first, *others = await asyncio.gather(*asking)
        return [first, *(catalog for catalog in others if catalog.hosts)]

    @handler
    async def find(self, asked: m.Find, caller: Connection) -> list[Host]:
        narrowed = f"agent:{asked.catalog_id} " if home_of(asked.catalog_id) else ""
        query = FindQuery(
            _query(narrowed + asked.query), asked.limit_per_host, for_agent=asked.for_agent
        )
        return (await self._ask_hosts(asked, caller, query)).hosts

    @handler
    async def matches(self, asked: m.ListMatches, caller: Connection) -> list[Hit]:
        return await self.hosts.catalog(asked.host_id).matches(asked.thread, _query(asked.query))

    @handler
    async def report_tokens(self, asked: m.ReportTokens, caller: Connection) -> TokenReport:
        return await self.token_reports.report(asked)

    @handler
    async def subscribe(self, _: m.Subscribe, caller: Connection) -> None:
        def changed(host_id: str) -> None:
            caller.tell("sessions.catalog.changed", HostChange(host_id))

        if not caller.dropped.is_set():
            self.viewers.subscribed(caller, changed)

    @handler
    async def get(self, asked: m.GetRow, caller: Connection) -> Row:
        row = await self._answer(
            asked, partial(self.hosts.catalog(asked.host_id).row, asked.thread)
        )
        moved_to = await self.chats.moved_from(asked.host_id, row.thread_id)
        row = replace(row, project=None, ending=None, moved_to=moved_to)
        return self.marks.put_in(asked.host_id, row)

    @handler
    async def read(self, asked: m.Read, caller: Connection) -> Transcript:
        match = (asked.match or "").strip() or None
        query = ReadQuery(asked.thread, asked.limit, asked.cursor, asked.item_id, match)
        query.through_turn_id, query.archived = asked.through_turn_id, asked.archived
        query.at_item_id, query.at_turn_id = asked.at_item_id, asked.at_turn_id
        query.for_agent = asked.for_agent
        return await self._answer(asked, partial(self.hosts.catalog(asked.host_id).read, query))

    @handler
    async def sub_agents(self, asked: m.ListSubAgents, caller: Connection) -> list[SubAgent]:
        host = self.hosts.catalog(asked.host_id)
        return await self._answer(asked, partial(host.sub_agents, asked.thread))

    @handler
    async def export(self, asked: m.Export, caller: Connection) -> ExportPart:
        query = ExportQuery(asked.thread, asked.format, asked.cursor, asked.archived)
        return await self.hosts.catalog(asked.host_id).export(query)

    @handler
    async def why(self, asked: m.WhyUnlisted, caller: Connection) -> Why:
        found = await self.hosts.catalog(asked.host_id).why(asked.thread)
        return Why(asked.host_id, found.thread_id, found.cause, explained(found))

    @handler
    async def watch(self, asked: m.Watch, caller: Connection) -> None:
        watch = Match(asked.host_id, asked.thread.thread_id, asked.source_home_id)
        await (self.watcher.add if asked.watching else self.watcher.remove)(watch)

    @handler
    async def watches(self, _: m.ListWatches, caller: Connection) -> list[Match]:
        return await self.watcher.watches()

    @handler
    async def resolve(self, asked: m.Resolve, caller: Connection) -> list[Match]:
        return await self.fleet.resolve(asked.id.strip().lower(), asked.host_id)

    async def _answer(
        self, asked: m.GetRow | m.Read | m.ListSubAgents, ask: Callable[[], Awaitable[T]]
    ) -> T:
        """However many follow a thread, its host is asked as if one did."""
        every = _FOLLOWED_EVERY_SECONDS[type(asked)]
        return await (self.throttle.answer(repr(asked), ask, every) if asked.following else ask())

    async def _ask_hosts(
        self, asked: m.OfHosts[Any], caller: Connection, query: ListQuery | FindQuery
    ) -> Catalog:
        def answered(catalog: Catalog) -> None:
            if asked.progress_id:
                caller.tell("sessions.catalog.host", Progress(asked.progress_id, "main", catalog))

        return await self.fleet.pages(query, asked.host_ids, asked.cursors or {}, answered)


def _query(typed: str) -> str:
    if len(text := typed.strip()) > LONGEST_QUERY:
        raise RefusedError(
            Reason.BAD_PARAMS,
            f"A search takes at most {LONGEST_QUERY:,} characters, and this one has {len(text):,}. "
            "Search for a part of it.",
        )
    return text
