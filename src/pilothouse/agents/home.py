"""The first of the two interfaces to an agent: reading one of its folders of threads."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Literal, NamedTuple, Protocol, TypeAlias

from pilothouse.agents.driver import TurnDriver
from pilothouse.agents.index import Index, Position, Summary
from pilothouse.agents.records import Records
from pilothouse.protocol.catalog import Activity, Cause, Ending, Item, SubAgent, Turn, UsageLimit
from pilothouse.protocol.chat import Role
from pilothouse.protocol.refusals import UnreadableError

SortOrder: TypeAlias = Literal["desc", "asc"]
Detail: TypeAlias = Literal["activity", "ending", "reply"]
"""How much must be learnt of a thread's last turn."""
Step: TypeAlias = Item | Turn

TURNS_PER_PAGE = 20
MOST_PAGES = 10_000  # Whoever gives more in one walk is going round in circles.


class Listed(NamedTuple):
    """A thread, and what can be told from outside of another process that runs it."""

    summary: Summary
    activity: Activity | None = None
    waits_in_terminal: bool = False
    is_hidden: bool = False
    """Some process may hold it that cannot be inspected."""
    ending: Ending | None = None
    is_source: bool = True


class Selection(NamedTuple):
    """The newest threads below a position, in the order that held at some time, or else now."""

    limit: int
    below: Position | None
    as_of: float | None
    needle: str
    running: bool
    keep: Callable[[Summary], bool]
    detail: Detail = "activity"


class Listing(NamedTuple):
    threads: list[tuple[Position, Listed]]
    has_more: bool
    is_fresh: bool
    as_of: float


class StoredTurn(NamedTuple):
    turn: Turn
    finished: bool
    items: list[Item]


class Said(NamedTuple):
    role: Role
    text: str


class Turns(NamedTuple):
    turns: list[StoredTurn]
    next_cursor: str | None = None
    backwards_cursor: str | None = None


class Unlisted(NamedTuple):
    """The archived threads of the kinds that are listed, and the parent of each sub-agent."""

    archived: dict[str, Summary]
    parents: dict[str, str]


Fetch: TypeAlias = Callable[[str | None, SortOrder], Awaitable[Turns]]


class Thread(Protocol):
    """A stored thread. Its cursors are the agent's own."""

    @property
    def summary(self) -> Summary: ...

    @property
    def is_source(self) -> bool:
        """Say whether it is of a kind that the catalog lists."""

    @property
    def is_archived(self) -> bool: ...

    @property
    def revision(self) -> str:
        """Give a value that changes when it is used, and not when it is archived or restored."""

    @property
    def best_page_size(self) -> int:
        """Say how many turns to ask for at once, when many are wanted."""

    @property
    def parent_id(self) -> str | None:
        """Give the thread that spawned it, if it is a sub-agent's."""

    async def turns(
        self, cursor: str | None, order: SortOrder, limit: int = TURNS_PER_PAGE
    ) -> Turns:
        """Give turns as the agent does, which may be without their commands."""

    async def whole_turns(self, cursor: str | None, order: SortOrder) -> Turns:
        """Give turns with all their items, or with one that says what is missing."""

    async def steps(
        self, cursor: str | None, limit: int, *, with_items: bool
    ) -> tuple[list[Step], str | None]:
        """Give some items, oldest first, each turn behind its own, and the cursor of the rest."""

    async def cursor_at(self, turn_id: str) -> str | None:
        """Give the cursor of a turn and all before it, if the thread has that turn."""

    async def injected(self) -> list[Said]:
        """Give the messages that it was started with, which are in none of its turns."""


class ReadableHome(Protocol):
    """Nothing here changes or loads a thread. Every method raises `RefusedError` to refuse."""

    id: str
    label: str
    folder: Path
    index: Index

    @property
    def is_up(self) -> bool:
        """Say whether it can answer without starting anything."""

    def following(self) -> AbstractContextManager[None]:
        """Keep the index fresh for as long as the context lasts."""

    async def revision(self) -> object:
        """Give a value that changes whenever a listed thread may have."""

    async def select(self, selection: Selection) -> Listing: ...

    async def summaries(self) -> list[Summary]:
        """Give all that it lists, newest first."""

    async def records(self) -> Records:
        """Refuse if the home's files are not on this machine."""

    def as_known(self, summary: Summary) -> Listed:
        """Add what has been seen of a thread, and ask nobody."""

    async def resolve(self, matches: Callable[[str], bool]) -> set[str]:
        """Give the ids of the listed threads that match."""

    async def listed(self, thread_id: str) -> Listed:
        """Give a thread that another program made as it is now, even one that no list has."""

    async def thread(
        self, thread_id: str, *, or_archived: bool = False, read_ahead: bool = False
    ) -> Thread:
        """`read_ahead` says that its newest turns are wanted next."""

    async def sub_agents(self, thread_id: str) -> list[SubAgent]:
        """Give them at every depth, oldest first."""

    def outline(self, thread_id: str, per_page: int) -> AsyncIterator[StoredTurn]:
        """Give a thread's turns without their items, newest first."""

    async def why(self, fragment: str) -> tuple[str, Cause]:
        """Give the whole id of a thread, listed or not, and why it is or is not."""


class Home(ReadableHome, Protocol):
    """One of the agent that runs our turns."""

    @property
    def driver(self) -> TurnDriver: ...

    async def refresh(self) -> None:
        """Bring the newest part of the index up to date."""

    async def unlisted(self) -> Unlisted: ...

    def recent(self) -> AsyncIterator[Summary]:
        """Give the newest threads, ours among them, without the index."""

    async def holder(self, thread_id: str) -> int | None:
        """Give the id of another process that has the thread open."""

    async def usage(self) -> list[UsageLimit]: ...

    async def version(self) -> str: ...


class ReadOnlyHome(ReadableHome, Protocol):
    """One of any other agent. Its id is that which `home_of` gives for its catalog."""

    async def has(self, thread_id: str) -> bool: ...

    def resume_command(self, summary: Summary) -> str | None: ...


async def newest_first(fetch: Fetch, cursor: str | None = None) -> AsyncIterator[StoredTurn]:
    seen = set[str]()
    while True:
        page = await fetch(cursor, "desc")
        for turn in page.turns:
            yield turn
        if (cursor := page.next_cursor) is None:
            return
        if cursor in seen or len(seen) == MOST_PAGES:
            raise UnreadableError("unreadable")
        seen.add(cursor)
