"""What crosses a node's link for the catalog. The limits are checked at both ends."""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, field

from pilothouse.protocol.catalog import (
    CATALOG_ID,
    MOST_SUB_AGENTS,
    Activity,
    CatalogId,
    Cause,
    Ending,
    ExportFormat,
    HomeStatus,
    Project,
    SubAgentState,
    ThreadRef,
)
from pilothouse.protocol.overview import ProjectUse
from pilothouse.protocol.shape import Id, Shape

WORDS = 500
LONG = 4096
_MOST_PROJECTS = 1001  # One more than a client may ask for.

Words: TypeAlias = Annotated[str, Meta(max_length=WORDS)]
Long: TypeAlias = Annotated[str, Meta(max_length=LONG)]
Seconds: TypeAlias = Annotated[float, Meta(ge=0, le=1e11)]


class ListParams(Shape):
    limit: Annotated[int, Meta(ge=1, le=100)] | None = None
    cursor: Long | None = None
    search_term: Words | None = None
    cwd: Long | None = None
    running: bool = False
    project: Id | None = None
    pinned: bool = False
    thread_ids: frozenset[Id] | None = None
    detailed: bool = False
    catalog_id: CatalogId | None = CATALOG_ID


class ProjectsParams(Shape):
    search: Words
    limit: Annotated[int, Meta(ge=1, le=_MOST_PROJECTS)]


class NodeProjects(Shape):
    projects: Annotated[list[ProjectUse], Meta(max_length=_MOST_PROJECTS)]


class ThreadParams(Shape):
    thread_id: Id
    limit: Annotated[int, Meta(ge=1, le=200)] | None = None
    cursor: Long | None = None
    item_id: Id | None = None
    match: Words | None = None
    source_home_id: Id | None = None
    through_turn_id: Id | None = None
    archived: bool = False
    at_item_id: Id | None = None
    at_turn_id: Id | None = None
    for_agent: bool = False

    @property
    def thread(self) -> ThreadRef:
        return ThreadRef(self.thread_id, self.source_home_id)


class ExportParams(Shape):
    thread_id: Id
    format: ExportFormat
    cursor: Long | None = None
    source_home_id: Id | None = None
    archived: bool = False


class Finding(Shape):
    thread_id: Id
    cause: Cause


class ResolveParams(Shape):
    fragment: Id
    source_home_id: Id | None = None


class Resolved(Shape):
    thread_ids: Annotated[list[Id], Meta(max_length=100)]


class NodeSubAgent(Shape):
    thread_id: Id
    parent_thread_id: Id
    name: Words
    state: SubAgentState


class SubAgents(Shape):
    agents: Annotated[list[NodeSubAgent], Meta(max_length=MOST_SUB_AGENTS)]


class FollowParams(Shape):
    following: bool = field(name="watching")


class Allowed(Shape):
    """What a node that allows control says can be done with a row."""

    blocked: Annotated[dict[Id, Id], Meta(max_length=4)] = {}
    session_key: Id | None = None
    newer_than_branch: bool = False
    branches: Annotated[int, Meta(ge=0, le=1_000_000)] = 0
    can_reply: bool = False


class NodeRow(Shape):
    """`fallback_name` is a title made from a prompt."""

    thread_id: Id
    status: Words
    archived: Literal[False]
    name: Words | None = None
    fallback_name: Words | None = None
    cwd: Long | None = None
    created_at: Seconds | None = None
    updated_at: Seconds | None = None
    recency_at: Seconds | None = None
    source: Words | None = None
    model_provider: Words | None = None
    cli_version: Words | None = None
    git_branch: Words | None = None
    active_flags: Annotated[list[Words], Meta(max_length=16)] = []
    activity: Activity | None = None
    snippet: Long | None = None
    control: Allowed | None = None
    pinned: bool = False
    project: Project | None = None
    ending: Ending | None = None
    source_home_id: Id | None = None
    resume_command: Long | None = None


class NodePage(Shape):
    sessions: Annotated[list[NodeRow], Meta(max_length=100)]
    next_cursor: Long | None = None
    indexing: bool = False
    homes: Annotated[list[HomeStatus], Meta(max_length=100)] = []


def length(text: str) -> int:
    """Count as OpenClaw does, in UTF-16 units, which is never less than we do."""
    return len(text.encode("utf-16-le")) // 2
