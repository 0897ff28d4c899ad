"""The shapes of OpenClaw's two commands for Claude Code. Times are epoch milliseconds."""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta

from pilothouse.protocol.node_catalog import Long, Words
from pilothouse.protocol.shape import Id, JsonObject, Shape

MOST_SESSIONS = 100
MOST_ENTRIES = 50

Cursor: TypeAlias = Annotated[str, Meta(min_length=1, max_length=256)]
Milliseconds: TypeAlias = Annotated[float, Meta(ge=0, le=1e14)]


class ListParams(Shape):
    limit: Annotated[int, Meta(ge=1, le=MOST_SESSIONS)] = 50
    cursor: Cursor | None = None
    search_term: Words | None = None


class Session(Shape):
    """OpenClaw refuses a whole page for one text that is blank or too long."""

    thread_id: Id
    status: Literal["stored"]
    archived: Literal[False]
    source: Literal["claude-cli", "claude-desktop"]
    model_provider: Literal["anthropic"]
    name: Words | None = None
    cwd: Long | None = None
    created_at: Milliseconds | None = None
    updated_at: Milliseconds | None = None
    recency_at: Milliseconds | None = None
    cli_version: Id | None = None
    git_branch: Words | None = None


class Sessions(Shape):
    sessions: Annotated[list[Session], Meta(max_length=MOST_SESSIONS)]
    next_cursor: Cursor | None = None


class ReadParams(Shape):
    thread_id: Id
    limit: Annotated[int, Meta(ge=1, le=MOST_ENTRIES)] = 20
    cursor: Cursor | None = None


class Entry(Shape):
    """OpenClaw's node gives one for each stored message. Over 4 MiB, it has no `content`."""

    type: Id
    text: str = ""
    content: str | list[JsonObject] | None = None
    uuid: Id | None = None
    timestamp: Id | None = None
    resume_cursor: Cursor | None = None
    """It gives the page that begins with this entry."""


class Entries(Shape):
    """The newest comes first."""

    thread_id: Id
    items: Annotated[list[Entry], Meta(max_length=MOST_ENTRIES)]
    next_cursor: Cursor | None = None
