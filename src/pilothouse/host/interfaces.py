"""What the gateway may ask of a machine. Every method raises `RefusedError` to refuse."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import PureWindowsPath
from typing import Literal, Protocol, TypeVar

from pilothouse.errors import Reason, RefusedError
from pilothouse.host.events import Entry
from pilothouse.protocol.catalog import Cause, Descendant, ExportFormat, ExportPart, Row, Transcript
from pilothouse.protocol.chat import Image, Models, Sent
from pilothouse.protocol.requests import Decision
from pilothouse.protocol.shape import JsonObject, Shape

T = TypeVar("T")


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


class Glance(Shape):
    """`place` is the thread's name or its folder, and never any of its transcript."""

    state: Literal["running", "finished", "unfinished"]
    place: str

    @classmethod
    def at(cls, row: Row, name: str | None) -> "Glance":
        place = name or PureWindowsPath(row.cwd or "").name or "A session"
        if row.is_running:
            return cls("running", place)
        return cls("unfinished" if row.activity == "unfinished" else "finished", place)


class Finding(Shape):
    thread_id: str
    cause: Cause


class Prompt(Shape):
    text: str
    images: list[Image] = []
    action: Literal["say", "compact"] = "say"


class NewChat(Shape):
    cwd: str | None = None
    model: str | None = None


DEFAULT = "default"


class Adjustment(Shape, kw_only=True):
    """Changes to how a chat's turns run. None leaves a setting alone, and `DEFAULT` clears it."""

    by: str
    model: str | None = None
    fast: bool | None = None
    sandbox: str | None = None
    approval_policy: str | None = None
    may_widen: bool = False


class Rebinding(Shape, kw_only=True):
    """Moving a chat to a stored thread or, with no `thread`, to a new one."""

    thread: str | None = None
    """A thread's id, or a unique start or end of it."""
    cwd: str | None = None
    model: str | None = None
    clear_history: bool = False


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

    async def glance(self, thread_id: str) -> Glance: ...

    async def find(self, query: FindQuery) -> RowPage:
        """Search inside conversations. Each row has a snippet."""

    async def read(self, query: ReadQuery) -> Transcript: ...

    async def export(self, query: ExportQuery) -> ExportPart: ...

    async def why(self, fragment: str) -> Finding:
        """Say why the thread with this id, or this start or end of one, is or is not listed."""

    async def resolve(self, fragment: str) -> list[str]:
        """Give the thread ids that start or end with a fragment."""

    def watch(self, changed: Callable[[], None]) -> AbstractContextManager[None]:
        """Keep the rows fresh, and report changes, for as long as the context lasts."""


class RunnerHost(Protocol):
    """Changes threads. It owns its bindings, and tells what happened through its journal."""

    host_id: str

    async def branch(self, thread_id: str, *, cwd: str | None, fresh: bool) -> str:
        """Give the key of the thread's chat, making one if need be."""

    async def discard(self, thread_id: str, chat_key: str | None) -> None: ...

    async def descendants(self, thread_id: str) -> list[Descendant]:
        """Give the threads that an archive of this one would take along."""

    async def archive(self, thread_id: str, *, include_descendants: bool) -> None: ...

    async def unarchive(self, thread_id: str) -> None: ...

    async def check_sources(self) -> None:
        """Journal which chats' sources have gained turns, as far as can be told promptly."""

    async def create(self, wanted: NewChat) -> str:
        """Make an ordinary chat, and give its key."""

    async def adjust(self, chat_key: str, change: Adjustment) -> None: ...

    async def rebind(self, chat_key: str, change: Rebinding) -> None: ...

    async def delete(self, chat_key: str) -> None: ...

    async def models(self, chat_key: str | None) -> Models:
        """Say what a chat's Codex offers or, with None, what a new ordinary chat's does."""

    async def threads(self, chat_key: str, search: str) -> list[Row]:
        """Give the newest threads of a chat's own Codex home."""

    async def invoke_tool(self, name: str, args: JsonObject, chat_key: str | None) -> JsonObject:
        """Call one of the tools for agents, as an operator."""

    async def send(self, chat_key: str, run_id: str, prompt: Prompt) -> Sent:
        """Start a run. The prompt is on disk when this returns."""

    async def steer(self, chat_key: str, text: str, key: str | None) -> None:
        """Add to the running turn, unless a send or a steer had this key already."""

    async def interrupt(self, chat_key: str, run_id: str | None) -> str | None:
        """Stop the chat's run, and give its id if there was one."""

    async def decide(self, approval_id: str, decision: Decision, by: str) -> None: ...

    async def answer(self, question_id: str, answers: dict[str, list[str]] | None, by: str) -> None:
        """Answer a question, or with None decline to."""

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
    def link(self) -> object: ...

    async def stirred_since(self, revision: int) -> None: ...

    async def invoke(self, command: str, params: object, shape: type[T]) -> T: ...
