"""The shapes of the one list of all sessions and chats. Times are epoch milliseconds."""

from typing import Literal, TypeAlias

from pilothouse.protocol.catalog import CatalogId, HostError, Project
from pilothouse.protocol.chat import Chat
from pilothouse.protocol.shape import Shape
from pilothouse.text import fold, one_line

State: TypeAlias = Literal["needsYou", "running", "failed", "stopped", "finished", "unknown"]

MOST_TAGS = 20
LONGEST_TAG = 50
LONGEST_NAME = 500


def as_tag(typed: str) -> str:
    return fold(one_line(typed)).lstrip("# ")


def state_of_chat(chat: Chat, *, is_asking: bool) -> State:
    if is_asking:
        return "needsYou"
    if chat.run_id:
        return "unknown" if chat.unreachable else "running"
    return chat.ending.state if chat.ending else "unknown"


class Session(Shape, kw_only=True):
    """A thread, which has a `thread_id`, or a chat, which has a `session_key`."""

    catalog_id: str
    host_id: str
    project: Project
    state: State
    unread: bool
    pinned: bool
    tags: list[str]
    active_at: int
    family: str
    """A source and its branches have the same one, and are neighbours in the list."""
    thread_id: str | None = None
    source_home_id: str | None = None
    session_key: str | None = None
    name: str | None = None
    cwd: str | None = None
    git_branch: str | None = None
    last_reply: str | None = None
    """The start of it or, if the turn failed, of the error."""
    background: int = 0

    @property
    def is_in_inbox(self) -> bool:
        return self.unread or self.state in ("needsYou", "running")


class HostState(Shape):
    """A host that has an `error` keeps its last rows only if it is offline."""

    host_id: str
    label: str
    connected: bool
    loading: bool = False
    """Some of its rows are yet to come."""
    error: HostError | None = None
    other_catalogs: list[CatalogId] = []
    """Those that it has beside Codex's."""


class Overview(Shape):
    sessions: list[Session]
    hosts: list[HostState]
    next_cursor: str | None = None


class ProjectUse(Shape):
    id: str
    label: str
    sessions: int
    active_at: int
    folder: str
    """Where it was last used."""


class Projects(Shape):
    projects: list[ProjectUse]
    has_more: bool = False
