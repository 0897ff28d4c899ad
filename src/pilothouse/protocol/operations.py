"""All that a runner host can be asked to do. Each operation is plain data, typed by its result.

The same values go to this machine's runner, over a node's link, and into the audit log.
"""

import re
from functools import cache
from typing import Any, ClassVar, Generic, Literal, TypeVar, get_args

from pilothouse.protocol.catalog import Descendant, Row
from pilothouse.protocol.chat import Completion, Image, Models, Queued, Released, Sent
from pilothouse.protocol.nodes import control_command
from pilothouse.protocol.requests import Decision, HookStatus
from pilothouse.protocol.shape import JsonObject, Shape

T = TypeVar("T")

DEFAULT = "default"


class Operation(Shape, Generic[T], kw_only=True, forbid_unknown_fields=True):
    """An older host refuses a field that it does not know, and never does something else."""

    kind: ClassVar[Literal["query", "action", "answer"]] = "action"


class OnThread(Operation[T], kw_only=True):
    thread_id: str


class OnChat(Operation[T], kw_only=True):
    chat_key: str


class OnRequest(Operation[None], kw_only=True):
    kind = "answer"
    request_id: str
    by: str


class Branch(OnThread[str], kw_only=True):
    """Give the key of the thread's chat, making one if need be."""

    cwd: str | None = None
    fresh: bool = False
    at_turn: str | None = None
    worktree: bool = False
    """Then `cwd` is where to make it."""
    provider: str | None = None
    """The model provider to which the operator lets the thread's history go."""


class Discard(OnThread[None], kw_only=True):
    chat_key: str | None = None


class DiscardChat(OnChat[None]):
    """The same, for a chat that may have no source."""


class ListDescendants(OnThread[list[Descendant]]):
    """Give the threads that an archive of this one would take along."""

    kind = "query"


class Archive(OnThread[None], kw_only=True):
    include_descendants: bool = False
    descendants: list[str] | None = None
    """Those that the operator was shown. No others may go."""


class Unarchive(OnThread[None]):
    pass


class SteerThread(OnThread[None], kw_only=True):
    """Add to a turn that another client of a shared App Server runs."""

    text: str


class InterruptThread(OnThread[None]):
    pass


class Create(Operation[str], kw_only=True):
    """Make a chat that has no source, and give its key."""

    cwd: str | None = None
    model: str | None = None
    supervised: bool = False


class Refresh(Operation[None], kw_only=True):
    """Journal what has happened elsewhere: to the chats' sources, and on one chat's own thread."""

    kind = "query"
    chat_key: str | None = None


class ListModels(Operation[Models], kw_only=True):
    """Say what a chat's Codex offers or, with no chat, what a new one's does."""

    kind = "query"
    chat_key: str | None = None
    supervised: bool = False


class Complete(OnChat[list[Completion]], kw_only=True):
    """`@` asks for files, `$` for skills, and `/` for the path that was typed, if it exists."""

    kind = "query"
    sigil: Literal["@", "$", "/"]
    typed: str


class ListThreads(OnChat[list[Row]], kw_only=True):
    """Give the newest threads of a chat's own Codex home."""

    kind = "query"
    search: str = ""


class Adjust(OnChat[None], kw_only=True):
    """Change how a chat's turns run. None leaves a setting alone, and `DEFAULT` clears it."""

    by: str
    model: str | None = None
    fast: bool | None = None
    effort: str | None = None
    plan: bool | None = None
    sandbox: str | None = None
    approval_policy: str | None = None
    may_widen: bool = False


class Rebind(OnChat[None], kw_only=True):
    """Move a chat to a stored thread, named by any unique part of its id, or else to a new one."""

    thread: str | None = None
    cwd: str | None = None
    model: str | None = None
    clear_history: bool = False


class Delete(OnChat[None], kw_only=True):
    only_ours: bool = False
    """Keep a thread in which anything was done outside the chat."""


class Prompt(Shape):
    text: str
    images: list[Image] = []
    action: Literal["say", "compact", "review"] = "say"
    base: str | None = None
    commit: str | None = None
    """A review is of one of these two, or else of the uncommitted changes."""


class Send(OnChat[Sent], kw_only=True):
    """Start a run. The prompt is on the host's disk when this returns."""

    run_id: str
    prompt: Prompt
    queue: bool = False


class ListQueued(OnChat[list[Queued]]):
    kind = "query"


class EditQueued(OnChat[None], kw_only=True):
    """With no text, it removes the message."""

    run_id: str
    text: str | None = None


class ResumeQueue(OnChat[None]):
    pass


class IsAway(Operation[bool]):
    kind = "query"


class CheckHook(Operation[HookStatus]):
    """Say whether the approvals of the host's terminals can reach it."""

    kind = "query"


class SetAway(Operation[None], kw_only=True):
    away: bool


class Steer(OnChat[None], kw_only=True):
    """Add to the running turn, unless a send or a steer had this key already."""

    text: str
    images: list[Image] = []
    key: str | None = None


class Interrupt(OnChat[str | None], kw_only=True):
    """Stop the chat's run, and give its id if there was one."""

    run_id: str | None = None


class InterruptAll(Operation[None]):
    pass


class Release(OnChat[Released]):
    """See that a chat's thread is free for another Codex, and say how to open it there."""


class InvokeTool(Operation[JsonObject], kw_only=True):
    name: str
    args: JsonObject
    chat_key: str | None = None


class Decide(OnRequest, kw_only=True):
    decision: Decision


class Answer(OnRequest, kw_only=True):
    """With no answers, it declines."""

    answers: dict[str, list[str]] | None = None


OPERATIONS: tuple[type[Operation[Any]], ...] = (
    *(Branch, Discard, ListDescendants, Archive, Unarchive, SteerThread, InterruptThread),
    *(Create, Refresh, ListModels, ListThreads, Adjust, Rebind, Delete),
    *(Send, Steer, Interrupt, InterruptAll, Release, InvokeTool, Decide, Answer),
    *(DiscardChat, Complete, ListQueued, EditQueued, ResumeQueue, IsAway, SetAway, CheckHook),
)


@cache
def command_of(operation: type[Operation[Any]]) -> str:
    """Give the name under which a node offers an operation."""
    return control_command(re.sub(r"(?<!^)(?=[A-Z])", "-", operation.__name__).lower())


@cache
def result_of(operation: Any) -> Any:
    (result,) = get_args(operation.__orig_bases__[0])
    return result
