"""The methods of the overview: the one list, its projects, and what sessions are marked with."""

from typing import Annotated, TypeVar

from msgspec import Meta

from pilothouse.protocol.catalog import ThreadRef
from pilothouse.protocol.methods.base import Count, OnThread, Request, Search, method, operation
from pilothouse.protocol.methods.catalog import InCatalog
from pilothouse.protocol.overview import (
    LONGEST_NAME,
    LONGEST_TAG,
    MOST_TAGS,
    Overview,
    Projects,
    Session,
)
from pilothouse.protocol.scopes import Scope
from pilothouse.protocol.shape import Cursor, Id

T = TypeVar("T")

_Tag = Annotated[str, Meta(max_length=LONGEST_TAG)]


class AtPlace(InCatalog[T], kw_only=True):
    """A place is a chat's `sessionKey`, or else a thread's `hostId` and `threadId`."""

    session_key: Id | None = None
    host_id: Id | None = None
    thread_id: Id | None = None
    source_home_id: Id | None = None

    def __post_init__(self) -> None:
        if bool(self.session_key) == bool(self.thread_id) or (self.thread_id and not self.host_id):
            raise ValueError("Give either `sessionKey`, or `hostId` and `threadId`")

    @property
    def thread(self) -> ThreadRef:
        return ThreadRef((self.thread_id or "").strip().lower(), self.source_home_id)


@method("sessions.overview", Scope.WRITE)
class ListSessions(Request[Overview]):
    """Give a page of the sessions and chats of all hosts, newest first.

    A source and its branches stand together, in the place of the newest of them. `inbox` keeps
    those that wait, run or are unread. `project` is a project's id.
    """

    inbox: bool = False
    pinned: bool = False
    project: Id | None = None
    host_id: Id | None = None
    tag: _Tag | None = None
    limit: Count = 50
    cursor: Cursor | None = None


@method("sessions.overview.get", Scope.WRITE)
class GetSession(AtPlace[Session]):
    """Give one session or chat as the overview shows it."""


@method("sessions.overview.subscribe", Scope.WRITE)
class FollowOverview(Request[None]):
    """Ask for the event `sessions.overview.changed`."""


@method("sessions.mark", Scope.WRITE)
class Mark(AtPlace[None]):
    """Mark a session or a chat. A field that is absent stays.

    A thread's name and pin are set in Codex. The gateway keeps them if the host is read-only. An
    empty `name` clears one that the gateway keeps, but Codex cannot clear its own.
    `tags` replaces all tags. They are stored in lower case, and without a leading `#`.
    """

    unread: bool | None = None
    pinned: bool | None = None
    name: Annotated[str, Meta(max_length=LONGEST_NAME)] | None = None
    tags: Annotated[list[_Tag], Meta(max_length=MOST_TAGS)] | None = None


@method("sessions.mark.allRead", Scope.WRITE)
class MarkAllRead(Request[None]):
    """Count every session and chat as read."""


@method("sessions.tags", Scope.WRITE, under="tags")
class ListTags(Request[list[str]]):
    """Give the tags that are in use, in alphabetical order."""


@method("sessions.projects", Scope.WRITE)
class ListProjects(Request[Projects]):
    """Give the projects of all hosts, last used first. `search` matches a label or a folder."""

    search: Search | None = None
    host_id: Id | None = None
    limit: Count = 100


@operation()
class MarkInAgent(OnThread[None]):
    """Set a thread's name or pin where the agent's other clients see it."""

    pinned: bool | None = None
    name: Annotated[str, Meta(min_length=1, max_length=LONGEST_NAME)] | None = None
