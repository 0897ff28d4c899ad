"""The `sessions.catalog.*` methods that only look."""

from typing import Annotated

from msgspec import Meta

from pilothouse.catalog.causes import explained
from pilothouse.gateway.context import Call
from pilothouse.gateway.methods.params import CatalogParams, Cursor, Folder, Id, Locator, Search
from pilothouse.protocol.catalog import (
    Catalog,
    Catalogs,
    ExportFormat,
    ExportPart,
    Match,
    Matches,
    Row,
    Transcript,
    Watches,
    Why,
)
from pilothouse.protocol.hosts import ExportQuery, FindQuery, ListQuery, ReadQuery
from pilothouse.protocol.shape import Done, JsonObject


class FleetParams(CatalogParams, kw_only=True):
    limit_per_host: Annotated[int, Meta(ge=1, le=100)] = 50
    host_ids: Annotated[list[Id], Meta(max_length=1000)] | None = None
    cursors: Annotated[dict[Id, Cursor], Meta(max_length=1000)] | None = None
    progress_id: Id | None = None


class ListParams(FleetParams):
    search: Search | None = None
    cwd: Folder | None = None
    with_folders: bool = False
    running: bool = False


async def list_rows(call: Call, params: ListParams) -> Catalogs:
    if not call.caller.dropped.is_set():
        call.gateway.viewers.listed(call.caller)
    query = ListQuery(params.limit_per_host, params.search, params.cwd)
    query.with_folders, query.running = params.with_folders, params.running
    return Catalogs([await _ask_hosts(call, params, query)])


class FindParams(FleetParams):
    query: Annotated[str, Meta(max_length=500, pattern=r"\S")]


async def find(call: Call, params: FindParams) -> JsonObject:
    query = FindQuery(params.query.strip(), params.limit_per_host)
    return {"hosts": (await _ask_hosts(call, params, query)).hosts}


async def _ask_hosts(call: Call, params: FleetParams, query: ListQuery | FindQuery) -> Catalog:
    def answered(catalog: Catalog) -> None:
        if params.progress_id:
            progress = {"progressId": params.progress_id, "agentId": "main", "catalog": catalog}
            call.caller.tell("sessions.catalog.host", progress)

    return await call.gateway.fleet.pages(query, params.host_ids, params.cursors or {}, answered)


async def subscribe(call: Call, params: CatalogParams) -> Done:
    def changed(host_id: str) -> None:
        call.caller.tell("sessions.catalog.changed", {"hostId": host_id})

    if not call.caller.dropped.is_set():
        call.gateway.viewers.subscribed(call.caller, changed)
    return Done(ok=True)


async def get(call: Call, params: Locator) -> Row:
    return await call.gateway.hosts.catalog(params.host_id).row(params.thread_id)


class ReadParams(Locator):
    limit: Annotated[int, Meta(ge=1, le=200)] = 50
    cursor: Cursor | None = None
    item_id: Id | None = None
    match: Search | None = None


async def read(call: Call, params: ReadParams) -> Transcript:
    query = ReadQuery(params.thread_id, params.limit, params.cursor, params.item_id)
    query.match = (params.match or "").strip() or None
    return await call.gateway.hosts.catalog(params.host_id).read(query)


class ExportParams(Locator):
    format: ExportFormat = "markdown"
    cursor: Cursor | None = None


async def export(call: Call, params: ExportParams) -> ExportPart:
    query = ExportQuery(params.thread_id, params.format, params.cursor)
    return await call.gateway.hosts.catalog(params.host_id).export(query)


async def why(call: Call, params: Locator) -> Why:
    found = await call.gateway.hosts.catalog(params.host_id).why(params.thread_id)
    return Why(params.host_id, found.thread_id, found.cause, explained(found))


class WatchParams(Locator):
    watching: bool = True


async def watch(call: Call, params: WatchParams) -> Done:
    watcher, thread = call.gateway.watcher, Match(params.host_id, params.thread_id)
    await (watcher.add if params.watching else watcher.remove)(thread)
    return Done(ok=True)


async def watches(call: Call, params: CatalogParams) -> Watches:
    return Watches(await call.gateway.watcher.watches())


class ResolveParams(CatalogParams):
    id: Annotated[str, Meta(max_length=256, pattern=r"\S")]
    host_id: Id | None = None


async def resolve(call: Call, params: ResolveParams) -> Matches:
    return Matches(await call.gateway.fleet.resolve(params.id.strip().lower(), params.host_id))
