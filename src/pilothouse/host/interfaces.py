"""What the gateway may ask of a machine. Every method raises `RefusedError` to refuse."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from pathlib import PureWindowsPath
from typing import Literal, Protocol, TypeVar

from pilothouse.protocol.catalog import (
    CATALOG_ID,
    CatalogId,
    Cause,
    ExportFormat,
    ExportPart,
    HomeStatus,
    Row,
    SubAgent,
    ThreadRef,
    Transcript,
    UsageLimit,
)
from pilothouse.protocol.journal import Entry
from pilothouse.protocol.methods.base import Operation
from pilothouse.protocol.overview import ProjectUse
from pilothouse.protocol.search import Hit, IndexProgress
from pilothouse.protocol.shape import Shape
from pilothouse.protocol.tokens import Counts, Period

T = TypeVar("T")


class ListQuery(Shape):
    limit: int
    search: str | None = None
    cwd: str | None = None
    cursor: str | None = None
    with_folders: bool = False
    running: bool = False
    project: str | None = None
    pinned: bool = False
    thread_ids: frozenset[str] | None = None
    detailed: bool = False
    """Each row then has its `project` and its `ending`."""
    catalog_id: CatalogId | None = CATALOG_ID
    """With None, the rows of all catalogs are paged as one."""


class FindQuery(Shape):
    text: str
    limit: int
    cursor: str | None = None
    for_agent: bool = False
    tagged: frozenset[str] = frozenset()
    """The ids of the threads that have a tag of the query. Only the gateway knows tags."""


class RowPage(Shape):
    rows: list[Row]
    next_cursor: str | None = None
    indexing: bool = False
    folders: list[str] = []
    homes: list[HomeStatus] = []
    progress: IndexProgress | None = None
    notice: str | None = None


class ReadQuery(Shape):
    thread: ThreadRef
    limit: int
    cursor: str | None = None
    item_id: str | None = None
    match: str | None = None
    """Give the page that has this text, and not the newest."""
    through_turn_id: str | None = None
    """Begin with this turn, as if it were the newest."""
    archived: bool = False
    at_item_id: str | None = None
    at_turn_id: str | None = None
    for_agent: bool = False


class ExportQuery(Shape):
    thread: ThreadRef
    format: ExportFormat
    cursor: str | None = None
    archived: bool = False


class RunState(Shape):
    """`place` is the thread's name or its folder, and never any of its transcript."""

    state: Literal["running", "finished", "unfinished"]
    place: str

    @classmethod
    def at(cls, row: Row, name: str | None) -> "RunState":
        place = name or PureWindowsPath(row.cwd or "").name or "A session"
        if row.is_running:
            return cls("running", place)
        return cls("unfinished" if row.activity == "unfinished" else "finished", place)


class Finding(Shape):
    thread_id: str
    cause: Cause


class CatalogHost(Protocol):
    """Lists and reads threads, and never changes or loads one."""

    host_id: str
    kind: str

    @property
    def label(self) -> str: ...

    @property
    def catalog_ids(self) -> Collection[CatalogId]: ...

    async def list_rows(self, query: ListQuery) -> RowPage: ...

    async def list_projects(self, search: str, limit: int) -> list[ProjectUse]:
        """Give those of the listed threads, last used first."""

    async def row(self, thread: ThreadRef) -> Row:
        """Give one thread as it is now, with details, unless it is archived or a chat's own."""

    async def run_state(self, thread: ThreadRef) -> RunState: ...

    async def find(self, query: FindQuery) -> RowPage:
        """Search inside conversations. Each row has its best hits."""

    async def matches(self, thread: ThreadRef, text: str) -> list[Hit]: ...

    async def read(self, query: ReadQuery) -> Transcript: ...

    async def sub_agents(self, thread: ThreadRef) -> list[SubAgent]: ...

    async def export(self, query: ExportQuery) -> ExportPart: ...

    async def usage(self) -> list[UsageLimit]: ...

    async def tokens(self, period: Period) -> Counts: ...

    async def why(self, thread: ThreadRef) -> Finding:
        """Say why the thread with this id, or this start or end of one, is or is not listed."""

    async def resolve(self, fragment: str) -> list[str]:
        """Give the thread ids that start or end with a fragment."""

    def following(self, changed: Callable[[], None]) -> AbstractContextManager[None]:
        """Keep the rows fresh, and report changes, for as long as the context lasts."""


class RunnerHost(Protocol):
    """Changes threads. It owns its bindings, and tells what happened through its journal."""

    host_id: str

    @property
    def is_reachable(self) -> bool: ...

    async def perform(self, operation: Operation[T]) -> T: ...

    async def events(self, after_seq: int) -> list[Entry]:
        """Wait for the next entries. The host may forget those up to `after_seq`."""

    async def last_seq(self) -> int: ...


class RemoteMachine(Protocol):
    """A node, as far as a host that stands for it needs to know."""

    revision: int

    @property
    def host_id(self) -> str: ...

    @property
    def label(self) -> str: ...

    @property
    def commands(self) -> list[str]: ...

    @property
    def allows_control(self) -> bool: ...

    @property
    def link(self) -> object: ...

    async def changed_since(self, revision: int) -> None: ...

    def require(self, command: str) -> None:
        """Refuse a command that cannot be called, with the reason why not."""

    async def invoke(self, command: str, params: object, shape: type[T]) -> T: ...
