"""The commands that a node serves, from the same catalog as a gateway's own host."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar

import msgspec

from pilothouse.codex import switches
from pilothouse.codex.appserver import native
from pilothouse.codex.appserver.errors import ReplyTooLargeError
from pilothouse.codex.catalog import items, threads
from pilothouse.codex.catalog.host import CodexCatalog
from pilothouse.codex.catalog.transcript import MAX_PAGE_BYTES
from pilothouse.codex.fleet import shapes
from pilothouse.errors import Reason, RefusedError
from pilothouse.host.interfaces import ListQuery, ReadQuery
from pilothouse.protocol.catalog import Row
from pilothouse.protocol.nodes import Command, NodeStatus
from pilothouse.protocol.shape import Done

log = logging.getLogger(__name__)
T = TypeVar("T")

_USUAL_LIMIT = 50


class CatalogCommands:
    def __init__(self, catalog: CodexCatalog) -> None:
        self._catalog = catalog
        self._changed: Callable[[], None]
        self._watch = ExitStack()
        self._reported = ""

    def offered(self) -> list[str]:
        refusal = self._refusal()
        if refusal and str(refusal) != self._reported:
            log.warning("This node shares no threads. %s", refusal)
        self._reported = str(refusal)
        return [] if refusal else list(Command)

    @contextmanager
    def serving(self, changed: Callable[[], None]) -> Iterator[None]:
        self._changed = changed
        with self._watch:
            yield

    async def run(self, command: str, params_json: str) -> object:
        switches.require(self._refusal())
        catalog = self._catalog
        match command:
            case Command.LIST:
                return await self._list(_parsed(params_json, shapes.ListParams))
            case Command.TURNS:
                return await self._turns(_parsed(params_json, shapes.ThreadParams))
            case Command.GET:
                thread_id = _parsed(params_json, shapes.ThreadParams).thread_id
                return self._node_row(await catalog.row(thread_id))
            case Command.READ:
                wanted = _parsed(params_json, shapes.ThreadParams)
                await threads.read_source(await catalog.server.connect(), wanted.thread_id)
                limit = wanted.limit or _USUAL_LIMIT
                return await catalog.read(
                    ReadQuery(wanted.thread_id, limit, wanted.cursor, wanted.item_id)
                )
            case Command.RESOLVE:
                fragment = _parsed(params_json, shapes.ResolveParams).fragment
                return shapes.Resolved(await catalog.resolve(fragment))
            case Command.STATUS:
                return await self._status()
            case Command.WATCH:
                return self._set_watching(_parsed(params_json, shapes.WatchParams).watching)
        raise RefusedError(Reason.UNKNOWN_METHOD, "This node has no such command.")

    def _refusal(self) -> RefusedError | None:
        return switches.sharing_refusal(
            self._catalog.config.current, self._catalog.server.endpoint.settings
        )

    async def _list(self, params: shapes.ListParams) -> shapes.NodePage:
        query = ListQuery(
            params.limit or _USUAL_LIMIT, params.search_term, params.cwd, params.cursor
        )
        page = await self._catalog.list_rows(query)
        return shapes.NodePage(
            list(map(self._node_row, page.rows)), page.next_cursor, page.indexing
        )

    def _node_row(self, row: Row) -> shapes.NodeRow:
        """One odd field would fail the whole page at the gateway, so it is left out here."""
        fields = {name: getattr(row, name, None) for name in shapes.NodeRow.__struct_fields__}
        summary = self._catalog.indexer.index.get(row.thread_id)
        if summary and summary.title_is_prompt:
            fields |= {"name": None, "fallback_name": row.name}
        fitting: dict[str, Any] = {
            name: value
            for name, value in fields.items()
            if not isinstance(value, str)
            or shapes.length(value) <= (shapes.LONG if name == "cwd" else shapes.WORDS)
        }
        return shapes.NodeRow(**fitting)

    async def _turns(self, params: shapes.ThreadParams) -> native.Page[native.Turn]:
        """Whole turns, for a gateway that cuts its own pages, as OpenClaw does."""
        codex = await self._catalog.server.connect()
        thread = await threads.read_source(codex, params.thread_id)
        for limit in (min(params.limit or threads.TURNS_PER_PAGE, threads.TURNS_PER_PAGE), 1):
            page = await self._catalog.reader.page(codex, thread, params.cursor, limit=limit)
            for turn in page.data:
                turn.items = [items.clipped(raw, turn.id).raw for raw in turn.items]
            if len(msgspec.json.encode(page)) <= MAX_PAGE_BYTES:
                return page
        raise ReplyTooLargeError

    async def _status(self) -> NodeStatus:
        with suppress(RefusedError):
            return NodeStatus((await self._catalog.server.connect()).version)
        return NodeStatus()

    def _set_watching(self, watching: bool) -> Done:
        self._watch.close()
        if watching:
            self._watch.enter_context(self._catalog.watch(self._changed))
        return Done(ok=True)


def _parsed(text: str, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(text, type=shape)
    except (msgspec.DecodeError, RecursionError) as error:
        raise RefusedError(Reason.BAD_PARAMS, f"Bad parameters: {str(error)[:200]}") from None
