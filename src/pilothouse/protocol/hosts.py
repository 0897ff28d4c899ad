"""What the gateway may ask of a machine. Every method raises `RefusedError` to refuse."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import PureWindowsPath
from typing import Literal, Protocol, TypeVar

from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.catalog import Cause, ExportFormat, ExportPart, Row, Transcript, UsageLimit
from pilothouse.protocol.journal import Entry
from pilothouse.protocol.operations import Operation
from pilothouse.protocol.shape import Shape

T = TypeVar("T")

WHERE_TO_APPROVE = "under Machines in the page, or with `pilothouse nodes approve`"


class ListQuery(Shape):
    limit: int
    search: str | None = None
    cwd: str | None = None
    cursor: str | None = None
    with_folders: bool = False
    running: bool = False


class FindQuery(Shape):
    text: str
    limit: int
    cursor: str | None = None


class RowPage(Shape):
    rows: list[Row]
    next_cursor: str | None = None
    indexing: bool = False
    folders: list[str] = []


class ReadQuery(Shape):
    thread_id: str
    limit: int
    cursor: str | None = None
    item_id: str | None = None
    match: str | None = None
    """Give the page that has this text, and not the newest."""


class ExportQuery(Shape):
    thread_id: str
    format: ExportFormat
    cursor: str | None = None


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


def model_locked(action: str) -> RefusedError:
    return RefusedError(
        Reason.MODEL_LOCKED,
        f"A supervised chat is locked to its Codex thread and model, so it cannot {action}. "
        "You can rename or hide it, or make a fresh branch.",
    )


def no_longer_waiting() -> RefusedError:
    return RefusedError(
        Reason.NOT_FOUND, "That request no longer waits: it was answered, or its turn ended."
    )


def content_search_disabled() -> RefusedError:
    return RefusedError(
        Reason.CONTENT_SEARCH_DISABLED,
        "This machine has not opted in to searching inside its conversations. "
        "Set sessionCatalog.contentSearch to true in its configuration.",
    )


def read_only() -> RefusedError:
    return RefusedError(
        Reason.HOST_READ_ONLY,
        "That machine can only be read from here. To change that, run its node with "
        f"`--allow-control`, and approve it {WHERE_TO_APPROVE}.",
    )


def node_outdated(label: str = "That machine") -> RefusedError:
    return RefusedError(
        Reason.NODE_OUTDATED,
        f"{label} runs an older Pilothouse, which cannot do that. "
        "Upgrade Pilothouse there, and restart its node.",
    )


def node_silent() -> RefusedError:
    return RefusedError(
        Reason.NODE_INVOKE_FAILED,
        "This machine did not answer in time. It may be asleep or overloaded. Try again.",
        {"timedOut": True},
    )


def node_failed(what: str) -> RefusedError:
    advice = "Try again, and see that both ends are up to date."
    return RefusedError(Reason.NODE_INVOKE_FAILED, f"This machine {what}. {advice}")


class CatalogHost(Protocol):
    """Lists and reads threads, and never changes or loads one."""

    host_id: str
    kind: str

    @property
    def label(self) -> str: ...

    async def list_rows(self, query: ListQuery) -> RowPage: ...

    async def row(self, thread_id: str) -> Row:
        """Give one listed thread as it is now."""

    async def run_state(self, thread_id: str) -> RunState: ...

    async def find(self, query: FindQuery) -> RowPage:
        """Search inside conversations. Each row has a snippet."""

    async def read(self, query: ReadQuery) -> Transcript: ...

    async def export(self, query: ExportQuery) -> ExportPart: ...

    async def usage(self) -> list[UsageLimit]: ...

    async def why(self, fragment: str) -> Finding:
        """Say why the thread with this id, or this start or end of one, is or is not listed."""

    async def resolve(self, fragment: str) -> list[str]:
        """Give the thread ids that start or end with a fragment."""

    def watch(self, changed: Callable[[], None]) -> AbstractContextManager[None]:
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

    async def invoke(self, command: str, params: object, shape: type[T]) -> T: ...
