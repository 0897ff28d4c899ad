"""The catalog's methods that the gateway serves."""

from datetime import date
from typing import Annotated, TypeVar

from msgspec import Meta

from pilothouse.protocol.catalog import (
    Catalog,
    CatalogId,
    ExportFormat,
    ExportPart,
    Host,
    Match,
    Row,
    SubAgent,
    ThreadRef,
    Transcript,
    Why,
    home_of,
)
from pilothouse.protocol.methods.base import USUAL_CATALOG, Cursors, Folder, Request, Search, method
from pilothouse.protocol.scopes import Scope
from pilothouse.protocol.search import Grouping, Hit, TokenReport
from pilothouse.protocol.shape import Cursor, Id

T = TypeVar("T")


class InCatalog(Request[T], kw_only=True):
    catalog_id: CatalogId = USUAL_CATALOG


class OfHosts(Request[T], kw_only=True):
    catalog_id: CatalogId | None = None
    limit_per_host: Annotated[int, Meta(ge=1, le=100)] = 50
    host_ids: Annotated[list[Id], Meta(max_length=1000)] | None = None
    cursors: Cursors | None = None
    progress_id: Id | None = None


class OfThread(InCatalog[T], kw_only=True):
    host_id: Id
    thread_id: Id
    source_home_id: Id | None = None

    def __post_init__(self) -> None:
        self.source_home_id = home_of(self.catalog_id) or self.source_home_id

    @property
    def thread(self) -> ThreadRef:
        return ThreadRef(self.thread_id.strip().lower(), self.source_home_id)


@method("sessions.catalog.list", Scope.WRITE, under="catalogs")
class ListRows(OfHosts[list[Catalog]]):
    """Give a page of each host's threads, newest first. `search` matches titles.

    With no `catalogId` and no `cursors`, it gives every catalog that some host has, Codex's first.
    `running` lists only rows that are `active` or `running`, and `project` is a project's id.
    `cursors` has one for each host's id. With `progressId`, each host also comes early, in the
    event `sessions.catalog.host`.
    """

    search: Search | None = None
    cwd: Folder | None = None
    with_folders: bool = False
    running: bool = False
    project: Id | None = None


@method("sessions.catalog.subscribe", Scope.WRITE)
class Subscribe(InCatalog[None]):
    """Ask for the event `sessions.catalog.changed`."""


@method("sessions.catalog.get", Scope.WRITE)
class GetRow(OfThread[Row]):
    """Give one thread's row as it is now. `following` is as in `sessions.catalog.read`."""

    following: bool = False


@method("sessions.catalog.read", Scope.WRITE)
class Read(OfThread[Transcript]):
    """Give a page of a transcript, newest first, or with `itemId` that one item unclipped.

    With `throughTurnId` the first page ends with that turn. With `archived` the thread may be.
    With a hit's `atItemId` and `atTurnId` the page has that item, and `matchId` names it.
    With `forAgent` the host refuses, unless it sets `supervision.allowRawTranscripts`.
    With `following` the answer may wait a moment, to be shared with others who ask the same.
    """

    limit: Annotated[int, Meta(ge=1, le=200)] = 50
    cursor: Cursor | None = None
    item_id: Id | None = None
    match: Search | None = None
    through_turn_id: Id | None = None
    archived: bool = False
    at_item_id: Id | None = None
    at_turn_id: Id | None = None
    for_agent: bool = False
    following: bool = False


@method("sessions.catalog.agents", Scope.WRITE, under="agents")
class ListSubAgents(OfThread[list[SubAgent]]):
    """Give a thread's sub-agents at every depth, oldest first. Each can be read by its id.

    `following` is as in `sessions.catalog.read`.
    """

    following: bool = False


@method("sessions.catalog.find", Scope.WRITE, under="hosts")
class Find(OfHosts[list[Host]]):
    """Search all that was said and done in each host's sessions. Each host gives its best first.

    Every agent's sessions are searched, unless `catalogId` names another than Codex.
    Nothing in `query` is a syntax error, and one with only filters gives the newest that fit them.
    It may have 2,000 characters. With `forAgent` a host takes part only if it sets
    `supervision.allowRawTranscripts`.
    """

    query: Annotated[str, Meta(pattern=r"\S")]
    for_agent: bool = False


@method("sessions.catalog.matches", Scope.WRITE, under="hits")
class ListMatches(OfThread[list[Hit]]):
    """Give the items of a session and of its sub-agents that match a query, oldest first."""

    query: Annotated[str, Meta(pattern=r"\S")]


@method("usage.report", Scope.WRITE)
class ReportTokens(Request[TokenReport]):
    """Count the tokens of all hosts. `since` and `until` are days, both included, in `timeZone`.

    Days come in order, and any other groups largest first. The gateway's time zone is the default.
    """

    by: Grouping = "day"
    since: date | None = None
    until: date | None = None
    time_zone: Id | None = None


@method("sessions.catalog.export", Scope.WRITE)
class Export(OfThread[ExportPart]):
    """Give a part of a whole transcript. The texts of all parts, joined, are the file."""

    format: ExportFormat = "markdown"
    cursor: Cursor | None = None
    archived: bool = False


@method("sessions.catalog.why", Scope.WRITE)
class WhyUnlisted(OfThread[Why]):
    """Say why a thread is not listed. `threadId` may be a prefix or a suffix."""


@method("sessions.catalog.watch", Scope.WRITE)
class Watch(OfThread[None]):
    """Ask for a `notification` when a running thread's turn ends, or take that back."""

    watching: bool = True


@method("sessions.catalog.watches", Scope.WRITE, under="watches")
class ListWatches(InCatalog[list[Match]]):
    """Give the threads that are watched."""


@method("sessions.catalog.resolve", Scope.WRITE, under="matches")
class Resolve(InCatalog[list[Match]]):
    """Give the threads whose id starts or ends with `id`."""

    id: Annotated[str, Meta(max_length=256, pattern=r"\S")]
    host_id: Id | None = None


@method("sessions.catalog.archive", Scope.WRITE)
class ArchiveThread(OfThread[None]):
    """Archive a thread that no other client runs.

    `descendants` has the ids that may go with it, and any other is refused. Without that,
    `includeDescendants` takes all.
    """

    confirm_no_other_runner: bool = False
    include_descendants: bool = False
    descendants: Annotated[list[Id], Meta(max_length=10_000)] | None = None
