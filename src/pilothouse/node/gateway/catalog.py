"""A node as a catalog host. Nothing that it sends is passed on unchecked."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager

from msgspec.structs import replace

from pilothouse.agents.codex.home import items
from pilothouse.agents.home import TURNS_PER_PAGE
from pilothouse.agents.items import clipped
from pilothouse.errors import Reason, RefusedError
from pilothouse.host.cursors import Cursors
from pilothouse.host.interfaces import (
    ExportQuery,
    Finding,
    FindQuery,
    ListQuery,
    ReadQuery,
    RemoteMachine,
    RowPage,
    RunState,
)
from pilothouse.host.transcript import Transcripts
from pilothouse.node.gateway import merging, results, rows
from pilothouse.node.gateway.openclaw import OpenClawNode
from pilothouse.protocol import node_catalog, node_search
from pilothouse.protocol.catalog import (
    CATALOG_ID,
    CatalogId,
    ExportPart,
    Row,
    SubAgent,
    ThreadRef,
    Transcript,
    UsageLimit,
)
from pilothouse.protocol.ids import has_part
from pilothouse.protocol.nodes import ClaudeCommand, Command
from pilothouse.protocol.overview import ProjectUse
from pilothouse.protocol.projects import of_folder, one_use, totals
from pilothouse.protocol.refusals import no_such_thread, node_failed, node_silent
from pilothouse.protocol.search import Hit
from pilothouse.protocol.shape import Done
from pilothouse.protocol.tokens import Counts, Period
from pilothouse.tasks import Tasks
from pilothouse.text import one_line

_REPORT_SECONDS = 0.2  # However much a node says, clients hear no more often than this.
_MOST_LIMITS = 50
_MOST_PAGES_SCANNED = 20
_ALL_ANSWERS_SECONDS = 28
_ONLY_MESSAGES = (
    "It runs an older Pilothouse, so only the prompts and replies of its listed sessions were "
    "searched. Upgrade Pilothouse there to search the rest."
)


class NodeCatalog:
    kind = "node"

    def __init__(self, machine: RemoteMachine, cursor_key: bytes, tasks: Tasks) -> None:
        self.host_id = machine.host_id
        self._machine = machine
        self._tasks = tasks
        self._cursors = Cursors(cursor_key + self.host_id.encode())
        self._openclaw = OpenClawNode(machine, Transcripts(self._cursors))

    @property
    def label(self) -> str:
        return self._machine.label

    @property
    def catalog_ids(self) -> list[CatalogId]:
        commands = self._machine.commands
        if ClaudeCommand.LIST not in commands:
            return [CATALOG_ID]
        return [CATALOG_ID, "claude"] if Command.LIST in commands else ["claude"]

    async def list_rows(self, query: ListQuery) -> RowPage:
        if self._openclaw.lists_claude and query.catalog_id != CATALOG_ID:
            if query.catalog_id or CATALOG_ID not in self.catalog_ids:
                return await self._openclaw.claude_rows(query)
            return await merging.merged(self.list_rows, query, self._cursors)
        search = one_line(query.search or "")
        params = node_catalog.ListParams(query.limit, query.cursor, search or None, query.cwd)
        params.running = query.running and Command.FIND in self._machine.commands  # It is ours.
        command: str = Command.LIST
        if Command.LIST_V2 in self._machine.commands:
            command, params.project, params.pinned = Command.LIST_V2, query.project, query.pinned
            params.thread_ids, params.detailed = query.thread_ids, query.detailed
            params.catalog_id = query.catalog_id if len(self.catalog_ids) > 1 else CATALOG_ID
        elif query.pinned:  # It tells of no pins.
            return RowPage([])
        page = await self._machine.invoke(command, params, node_catalog.NodePage)
        sent = list(map(self._row, page.sessions))
        found = rows.wanted(sent, query, heeds_project=command == Command.LIST_V2)
        is_all = query.running and not params.running  # What runs is among the newest.
        next_cursor = None if is_all else page.next_cursor or None
        return RowPage(found, next_cursor, page.indexing, homes=rows.homes(page.homes))

    async def list_projects(self, search: str, limit: int) -> list[ProjectUse]:
        if Command.PROJECTS in self._machine.commands:
            params = node_catalog.ProjectsParams(search, limit)
            sent = await self._machine.invoke(Command.PROJECTS, params, node_catalog.NodeProjects)
            return [
                replace(
                    use,
                    id=rows.label(use.id),
                    label=rows.label(use.label),
                    folder=use.folder[: node_catalog.LONG],
                )
                for use in sent.projects
            ]
        newest = await self._newest_rows()
        uses = (one_use(of_folder(r.cwd), 1000 * (r.recency_at or 0), r.cwd) for r in newest)
        return totals(uses, search)[:limit]

    async def find(self, query: FindQuery) -> RowPage:
        params = node_search.FindParams(query.text, query.limit, query.cursor, query.for_agent)
        params.tagged = query.tagged
        try:
            page = await self._machine.invoke(Command.FIND_V2, params, node_search.Results)
        except RefusedError as error:
            if error.reason != Reason.NODE_OUTDATED or query.for_agent:
                raise
            return await self._find_text(query)
        if len(page.results) > query.limit:
            raise node_failed("sent more than was asked for")
        with_chats = self._machine.allows_control
        return RowPage(
            [
                results.row(sent, self._row(sent.row), with_chats=with_chats)
                for sent in page.results
            ],
            page.next_cursor or None,
            page.indexing,
            homes=rows.homes(page.homes),
            progress=results.progress(page.progress),
            notice=one_line(page.notice or "") or None,
        )

    async def matches(self, thread: ThreadRef, text: str) -> list[Hit]:
        params = node_search.MatchesParams(thread.thread_id, text, thread.home_id)
        sent = await self._machine.invoke(Command.MATCHES, params, node_search.Matches)
        return list(map(results.hit, sent.hits))

    async def run_state(self, thread: ThreadRef) -> RunState:
        if Command.GET not in self._machine.commands:
            return RunState.at(await self.row(thread), None)
        sent = await self._get(thread)
        return RunState.at(self._row(sent), one_line(sent.name or ""))

    async def export(self, query: ExportQuery) -> ExportPart:
        thread_id, home_id = query.thread
        params = node_catalog.ExportParams(thread_id, query.format, query.cursor, home_id)
        params.archived = query.archived
        try:
            part = await self._machine.invoke(Command.EXPORT, params, ExportPart)
        except RefusedError as error:
            if query.archived and error.reason == Reason.NOT_FOUND:
                self._require_search()  # It may not have looked among the archived.
            raise
        if len(part.next_cursor or "") > node_catalog.LONG:
            raise node_failed("sent more than was asked for")
        return part

    async def usage(self) -> list[UsageLimit]:
        limits = await self._machine.invoke(Command.USAGE, {}, list[UsageLimit])
        return [
            replace(each, name=rows.label(each.name), home=each.home and rows.label(each.home))
            for each in limits[:_MOST_LIMITS]
        ]

    async def tokens(self, period: Period) -> Counts:
        return await self._machine.invoke(Command.TOKENS, period, Counts)

    async def why(self, thread: ThreadRef) -> Finding:
        params = node_catalog.ResolveParams(*thread)
        found = await self._machine.invoke(Command.WHY, params, node_catalog.Finding)
        return Finding(one_line(found.thread_id), found.cause)

    async def row(self, thread: ThreadRef) -> Row:
        if Command.GET in self._machine.commands:
            return self._row(await self._get(thread))
        if row := await self._openclaw.claude_row(thread):
            return row
        for row in await self._newest_rows(until=thread.thread_id):
            if row.thread_id == thread.thread_id:
                return row
        raise no_such_thread()

    async def resolve(self, fragment: str) -> list[str]:
        if Command.RESOLVE in self._machine.commands:
            params = node_catalog.ResolveParams(fragment)
            return (
                await self._machine.invoke(Command.RESOLVE, params, node_catalog.Resolved)
            ).thread_ids
        ids = [row.thread_id for row in await self._newest_rows()]
        return [i for i in ids if has_part(i, fragment)]

    async def read(self, query: ReadQuery) -> Transcript:
        async with _bounded():
            return await self._read(query)

    async def sub_agents(self, thread: ThreadRef) -> list[SubAgent]:
        params = node_catalog.ThreadParams(thread.thread_id, source_home_id=thread.home_id)
        sent = await self._machine.invoke(Command.AGENTS, params, node_catalog.SubAgents)
        agents, known = [], {thread.thread_id}
        for each in sent.agents:
            if each.parent_thread_id not in known or each.thread_id in known:
                raise node_failed("sent sub-agents that do not form a tree")
            known.add(each.thread_id)
            agents.append(
                SubAgent(each.thread_id, each.parent_thread_id, rows.label(each.name), each.state)
            )
        return agents

    async def _find_text(self, query: FindQuery) -> RowPage:
        params = node_catalog.ListParams(query.limit, query.cursor, results.exact_text(query.text))
        page = await self._machine.invoke(Command.FIND, params, node_catalog.NodePage)
        if len(page.sessions) > query.limit:
            raise node_failed("sent more than was asked for")
        found = [
            replace(self._row(row), catalog_id=CATALOG_ID, snippet=one_line(row.snippet or ""))
            for row in page.sessions
        ]
        cursor, homes = page.next_cursor or None, rows.homes(page.homes)
        return RowPage(found, cursor, homes=homes, notice=_ONLY_MESSAGES)

    async def _read(self, query: ReadQuery) -> Transcript:
        if query.for_agent or query.at_item_id or query.at_turn_id:
            self._require_search()
        if query.through_turn_id or Command.READ_V2 in self._machine.commands:
            return await self._read_page(Command.READ_V2, query)
        try:
            if Command.READ in self._machine.commands:
                return await self._read_page(Command.READ, query)
            return await self._openclaw.read(query)
        except RefusedError as error:
            if query.archived and error.reason == Reason.NOT_FOUND:
                self._machine.require(Command.READ_V2)  # It did not look among the archived.
            raise

    def _require_search(self) -> None:
        """The fields that open a result came with the search, and other nodes would drop them."""
        if self._machine.link:  # Otherwise the call itself says that it is offline.
            self._machine.require(Command.FIND_V2)

    async def _read_page(self, command: Command, query: ReadQuery) -> Transcript:
        thread_id, home_id = query.thread
        params = node_catalog.ThreadParams(
            thread_id, query.limit, query.cursor, query.item_id, query.match, home_id
        )
        params.through_turn_id, params.archived = query.through_turn_id, query.archived
        params.at_item_id, params.at_turn_id = query.at_item_id, query.at_turn_id
        params.for_agent = query.for_agent
        page = await self._machine.invoke(command, params, Transcript)
        cursors = (page.next_cursor or "", page.backwards_cursor or "")
        too_many = len(page.items) > query.limit or len(page.turns) > TURNS_PER_PAGE
        if too_many or max(map(len, cursors)) > node_catalog.LONG:
            raise node_failed("sent more than was asked for")
        for item in page.items if page.catalog_id == CATALOG_ID else ():
            item.view = items.view_of(item.raw)  # An older node gives none.
        for turn in page.turns:
            turn.error = turn.error and turn.error[: node_catalog.LONG]
        if not query.item_id:
            page.items = list(map(clipped, page.items))
        page.host_id, page.label, page.thread_id = self.host_id, self.label, thread_id
        return page

    @contextmanager
    def following(self, changed: Callable[[], None]) -> Iterator[None]:
        following = [
            self._tasks.spawn(self._report(changed)),
            self._tasks.spawn(self._openclaw.poll(self.list_rows, changed)),
        ]
        try:
            yield
        finally:
            for task in following:
                task.cancel()
            self._set_following(False)

    async def _get(self, thread: ThreadRef) -> node_catalog.NodeRow:
        params = node_catalog.ThreadParams(thread.thread_id, source_home_id=thread.home_id)
        return await self._machine.invoke(Command.GET, params, node_catalog.NodeRow)

    def _row(self, sent: node_catalog.NodeRow) -> Row:
        allowed = sent.control if self._machine.allows_control else None
        return rows.checked(sent, allowed or rows.READ_ONLY)

    async def _newest_rows(self, until: str | None = None) -> list[Row]:
        query, found = ListQuery(limit=100, catalog_id=None), list[Row]()
        async with _bounded():
            for _ in range(_MOST_PAGES_SCANNED):
                page = await self.list_rows(query)
                found += page.rows
                query.cursor = page.next_cursor
                if not query.cursor or any(row.thread_id == until for row in page.rows):
                    break
        return found

    def _set_following(self, following: bool) -> None:
        if Command.FOLLOW in self._machine.commands:
            self._tasks.spawn(
                self._machine.invoke(Command.FOLLOW, node_catalog.FollowParams(following), Done)
            )

    async def _report(self, changed: Callable[[], None]) -> None:
        machine, asked = self._machine, None
        while True:
            revision = machine.revision
            if asked != (now := (machine.link, machine.commands)):  # A new link knows nothing.
                asked = now
                self._set_following(True)
            await asyncio.sleep(_REPORT_SECONDS)
            await machine.changed_since(revision)
            changed()


@asynccontextmanager
async def _bounded() -> AsyncIterator[None]:
    """Bound work that takes many of a node's answers, or walks all through one."""
    try:
        async with asyncio.timeout(_ALL_ANSWERS_SECONDS):
            yield
    except TimeoutError:
        raise node_silent() from None
