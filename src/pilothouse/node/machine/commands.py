"""The commands that a node serves, from the same catalog as a gateway's own host."""

import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

import msgspec

from pilothouse.agents.codex.appserver.errors import ReplyTooLargeError
from pilothouse.agents.codex.home import items
from pilothouse.agents.home import TURNS_PER_PAGE
from pilothouse.config import switches
from pilothouse.config.schema import AppServer
from pilothouse.errors import Reason, RefusedError
from pilothouse.host.catalog import LocalCatalog
from pilothouse.host.interfaces import (
    ExportQuery,
    Finding,
    FindQuery,
    ListQuery,
    ReadQuery,
    RowPage,
)
from pilothouse.host.transcript import MAX_PAGE_BYTES
from pilothouse.node.machine import claude, results
from pilothouse.protocol import node_catalog, node_claude, node_search
from pilothouse.protocol.catalog import (
    AGENT_HOME_ID,
    CATALOG_ID,
    CLAUDE_HOME_ID,
    ExportPart,
    Row,
    ThreadRef,
    Transcript,
)
from pilothouse.protocol.nodes import (
    CHANGED_EVENT,
    ClaudeCommand,
    Command,
    NodeStatus,
    Tell,
    parsed,
)
from pilothouse.protocol.refusals import no_such_thread
from pilothouse.protocol.shape import Done
from pilothouse.protocol.tokens import Period

log = logging.getLogger(__name__)

_USUAL_LIMIT = 50
_DEEPEST_SUB_AGENT = 32


class CatalogCommands:
    def __init__(self, catalog: LocalCatalog, at_start: AppServer, *, allows_control: bool) -> None:
        self._allows_control = allows_control
        self._catalog = catalog
        self._at_start = at_start
        self._tell: Tell
        self._following = ExitStack()
        self._reported = ""
        self._handlers: dict[str, tuple[type, Callable[[Any], Awaitable[object]]]] = {
            Command.LIST: (node_catalog.ListParams, self._list),
            Command.LIST_V2: (node_catalog.ListParams, self._list),
            Command.PROJECTS: (node_catalog.ProjectsParams, self._projects),
            Command.TURNS: (node_catalog.ThreadParams, self._turns),
            Command.GET: (node_catalog.ThreadParams, self._get),
            Command.READ: (node_catalog.ThreadParams, self._read),
            Command.READ_V2: (node_catalog.ThreadParams, self._read),
            Command.AGENTS: (node_catalog.ThreadParams, self._sub_agents),
            Command.RESOLVE: (node_catalog.ResolveParams, self._resolve),
            Command.FIND: (node_catalog.ListParams, self._find_text),
            Command.FIND_V2: (node_search.FindParams, self._find),
            Command.MATCHES: (node_search.MatchesParams, self._matches),
            Command.EXPORT: (node_catalog.ExportParams, self._export),
            Command.WHY: (node_catalog.ResolveParams, self._why),
            Command.USAGE: (dict, lambda _: catalog.usage()),
            Command.TOKENS: (Period, catalog.tokens),
            Command.STATUS: (dict, self._status),
            Command.FOLLOW: (node_catalog.FollowParams, self._set_following),
            ClaudeCommand.LIST: (node_claude.ListParams, partial(claude.sessions, catalog)),
            ClaudeCommand.READ: (node_claude.ReadParams, self._claude_entries),
        }

    def offered(self) -> list[str]:
        refusal = self.refusal()
        if refusal and str(refusal) != self._reported:
            log.warning("This machine shares no sessions. %s", refusal)
        self._reported = str(refusal)
        is_claude_shared = self._catalog.config.current.document.claude.enabled
        return [] if refusal else [*Command, *(ClaudeCommand if is_claude_shared else ())]

    @contextmanager
    def serving(self, tell: Tell) -> Iterator[None]:
        self._tell = tell
        with self._following:
            yield

    async def run(self, command: str, params_json: str) -> object:
        switches.require(self.refusal())
        if command not in self._handlers:
            raise RefusedError(Reason.UNKNOWN_METHOD, "That machine has no such command.")
        shape, handler = self._handlers[command]
        return await handler(parsed(params_json, shape))

    def refusal(self) -> RefusedError | None:
        return switches.sharing_refusal(self._catalog.config.current, self._at_start)

    async def _list(self, params: node_catalog.ListParams) -> node_catalog.NodePage:
        limit, search = params.limit or _USUAL_LIMIT, params.search_term
        query = ListQuery(limit, search, params.cwd, params.cursor, running=params.running)
        query.project, query.pinned = params.project, params.pinned
        query.thread_ids, query.detailed = params.thread_ids, params.detailed
        query.catalog_id = params.catalog_id
        return self._node_page(await self._catalog.list_rows(query))

    async def _projects(self, params: node_catalog.ProjectsParams) -> node_catalog.NodeProjects:
        return node_catalog.NodeProjects(
            await self._catalog.list_projects(params.search, params.limit)
        )

    async def _find_text(self, params: node_catalog.ListParams) -> node_catalog.NodePage:
        query = FindQuery(params.search_term or "", params.limit or _USUAL_LIMIT, params.cursor)
        page = await self._catalog.find(query)
        # This shape cannot say that a row is archived, or another agent's.
        page.rows = [row for row in page.rows if not row.archived and row.catalog_id == CATALOG_ID]
        return self._node_page(page)

    async def _find(self, params: node_search.FindParams) -> node_search.Results:
        query = FindQuery(
            params.query, params.limit, params.cursor, params.for_agent, params.tagged
        )
        page = await self._catalog.find(query)
        found = [results.result(row, self._node_row(row)) for row in page.rows]
        progress = results.progress(page.progress)
        return node_search.Results(
            found, page.next_cursor, page.indexing, progress, page.homes, page.notice
        )

    async def _matches(self, params: node_search.MatchesParams) -> node_search.Matches:
        thread = ThreadRef(params.thread_id, params.source_home_id)
        return node_search.Matches(results.hits(await self._catalog.matches(thread, params.query)))

    async def _get(self, params: node_catalog.ThreadParams) -> node_catalog.NodeRow:
        await self._require_shared(params.thread)
        return self._node_row(await self._catalog.row(params.thread))

    async def _read(self, params: node_catalog.ThreadParams) -> Transcript:
        await self._require_shared(params.thread)
        limit = params.limit or _USUAL_LIMIT
        query = ReadQuery(params.thread, limit, params.cursor, params.item_id, params.match)
        query.through_turn_id, query.archived = params.through_turn_id, params.archived
        query.at_item_id, query.at_turn_id = params.at_item_id, params.at_turn_id
        query.for_agent = params.for_agent
        return await self._catalog.read(query)

    async def _sub_agents(self, params: node_catalog.ThreadParams) -> object:
        await self._require_shared(params.thread)
        return {"agents": await self._catalog.sub_agents(params.thread)}

    async def _export(self, params: node_catalog.ExportParams) -> ExportPart:
        await self._require_shared(thread := ThreadRef(params.thread_id, params.source_home_id))
        query = ExportQuery(thread, params.format, params.cursor, params.archived)
        return await self._catalog.export(query)

    async def _require_shared(self, named: ThreadRef) -> None:
        """Without control or search, a node shares only what it lists and its sub-agents."""
        shares_all = self._allows_control or self._catalog.finder.is_allowed
        if not (shares_all or await self._stems_from_a_source(named)):
            raise no_such_thread()

    async def _stems_from_a_source(self, named: ThreadRef) -> bool:
        if named.home_id == AGENT_HOME_ID:
            return False
        home, thread_id = await self._catalog.homes.to_read(named), named.thread_id
        for _ in range(_DEEPEST_SUB_AGENT):
            thread = await home.thread(thread_id)
            if thread.is_source or not thread.parent_id:
                return thread.is_source
            thread_id = thread.parent_id
        return False

    async def _resolve(self, params: node_catalog.ResolveParams) -> node_catalog.Resolved:
        return node_catalog.Resolved(await self._catalog.resolve(params.fragment))

    async def _why(self, params: node_catalog.ResolveParams) -> Finding:
        return await self._catalog.why(ThreadRef(params.fragment, params.source_home_id))

    def _node_page(self, page: RowPage) -> node_catalog.NodePage:
        return node_catalog.NodePage(
            list(map(self._node_row, page.rows)), page.next_cursor, page.indexing, page.homes
        )

    def _node_row(self, row: Row) -> node_catalog.NodeRow:
        """One odd field would fail the whole page at the gateway, so it is left out here."""
        fields = {name: getattr(row, name, None) for name in node_catalog.NodeRow.__struct_fields__}
        fields["archived"] = False
        if not self._catalog.is_named(row):
            fields |= {"name": None, "fallback_name": row.name}
        fitting: dict[str, Any] = {
            name: value
            for name, value in fields.items()
            if not isinstance(value, str)
            or node_catalog.length(value)
            <= (
                node_catalog.LONG
                if name in ("cwd", "snippet", "resume_command")
                else node_catalog.WORDS
            )
        }
        if self._allows_control:
            fitting["control"] = node_catalog.Allowed(
                row.blocked, row.session_key, row.newer_than_branch, row.branches, row.can_reply
            )
        return node_catalog.NodeRow(**fitting)

    async def _turns(self, params: node_catalog.ThreadParams) -> object:
        """Whole turns in Codex's shape, for a gateway that cuts its own pages, as OpenClaw does."""
        await self._require_shared(params.thread)
        thread = await (await self._catalog.homes.holding(params.thread)).thread(params.thread_id)
        for limit in (min(params.limit or TURNS_PER_PAGE, TURNS_PER_PAGE), 1):
            page = items.native_page(await thread.turns(params.cursor, "desc", limit))
            if len(msgspec.json.encode(page)) <= MAX_PAGE_BYTES:
                return page
        raise ReplyTooLargeError

    async def _claude_entries(self, params: node_claude.ReadParams) -> node_claude.Entries:
        await self._require_shared(ThreadRef(params.thread_id, CLAUDE_HOME_ID))
        return await claude.entries(self._catalog, params)

    async def _status(self, params: object) -> NodeStatus:
        with suppress(RefusedError):
            return NodeStatus(await self._catalog.homes.default.version())
        return NodeStatus()

    def _changed(self) -> None:
        self._catalog.tasks.spawn(self._tell(CHANGED_EVENT, {}))

    async def _set_following(self, params: node_catalog.FollowParams) -> Done:
        self._following.close()
        if params.following:
            self._following.enter_context(self._catalog.following(self._changed))
        return Done(ok=True)
