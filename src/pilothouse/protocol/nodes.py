"""The commands that a node offers, and the shapes of nodes. Times are epoch milliseconds."""

from collections.abc import Callable, Coroutine, Iterable
from enum import StrEnum
from typing import Annotated, Any, TypeAlias, TypeVar

import msgspec

from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.shape import Shape

T = TypeVar("T")
Tell: TypeAlias = Callable[[str, object], Coroutine[Any, Any, None]]

CAPABILITY = "codex-app-server-threads"
CHANGED_EVENT = "pilothouse.catalog.changed"


class Command(StrEnum):
    """The read-only commands. The first two are OpenClaw's, and all that its nodes have."""

    LIST = "codex.appServer.threads.list.v1"
    TURNS = "codex.appServer.thread.turns.list.v1"
    LIST_V2 = "pilothouse.threads.list.v2"
    """It heeds `project` and all later fields, which an older node would drop."""
    PROJECTS = "pilothouse.projects.v1"
    GET = "pilothouse.thread.get.v1"
    READ = "pilothouse.transcript.read.v1"
    READ_V2 = "pilothouse.transcript.read.v2"
    """It heeds `throughTurnId`, `archived` and all later fields, which an older node would drop."""
    AGENTS = "pilothouse.thread.agents.v1"
    RESOLVE = "pilothouse.threads.resolve.v1"
    FIND = "pilothouse.threads.find.v1"
    FIND_V2 = "pilothouse.threads.find.v2"
    """It takes a query, where the first takes one exact text."""
    MATCHES = "pilothouse.thread.matches.v1"
    EXPORT = "pilothouse.transcript.export.v1"
    WHY = "pilothouse.thread.why.v1"
    USAGE = "pilothouse.usage.v1"
    TOKENS = "pilothouse.tokens.v1"
    STATUS = "pilothouse.status.v1"
    FOLLOW = "pilothouse.catalog.watch.v1"


class ClaudeCommand(StrEnum):
    """OpenClaw's, for the sessions of Claude Code. A node that offers them has opted in."""

    LIST = "anthropic.claude.sessions.list.v1"
    READ = "anthropic.claude.sessions.read.v1"


READING_COMMANDS = frozenset[str]([*Command, *ClaudeCommand])
"""An invitation approves these. Which of them a node offers is its own choice."""

_LISTING = "List its Codex sessions: their titles, folders and Git branches"
_READING = "Read those sessions' whole transcripts"
_SEARCHING = "Search and read all of its sessions, archived ones too, if it opts in to that"
_ABILITIES: dict[str, str] = dict.fromkeys(Command, _LISTING) | {
    Command.TURNS: _READING,
    Command.READ: _READING,
    Command.READ_V2: _READING,
    Command.AGENTS: _READING,
    Command.FIND: _READING,
    Command.LIST_V2: _SEARCHING,
    Command.FIND_V2: _SEARCHING,
    Command.MATCHES: _SEARCHING,
    Command.USAGE: "See how much of its account's usage limits is used",
    Command.TOKENS: "See how many tokens its sessions took, if it opts in to search",
    Command.EXPORT: _READING,
}
_ABILITIES |= dict.fromkeys(ClaudeCommand, "List and read its sessions of Claude Code")


_CONTROL = "pilothouse.control."
_CONTROLLING = (
    "Control it: continue and archive its sessions, start chats there, and approve the commands "
    "that they run"
)


def control_command(name: str) -> str:
    return f"{_CONTROL}{name}.v1"


def is_control(command: str) -> bool:
    return command.startswith(_CONTROL)


def approvable(offered: Iterable[str]) -> list[str]:
    """An OpenClaw node also offers `system.run` and more, which we never approve or call."""
    return sorted({c for c in offered if c in _ABILITIES or c.startswith("pilothouse.")})


def in_plain_words(commands: Iterable[str]) -> list[str]:
    unknown = "Run a command that this gateway does not know: {}"
    return sorted(
        {_CONTROLLING if is_control(c) else _ABILITIES.get(c, unknown.format(c)) for c in commands}
    )


def parsed(params_json: str, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(params_json, type=shape)
    except (msgspec.DecodeError, RecursionError) as error:
        raise RefusedError(Reason.BAD_PARAMS, f"Bad parameters: {str(error)[:200]}") from None


class Node(Shape):
    """`commands` are those that it both offers and has been approved for."""

    node_id: str
    host_id: str
    display_name: str
    platform: str
    version: str
    paired: bool
    connected: bool
    commands: list[str]
    last_seen_at: int
    codex_version: str | None = None
    control: bool = False


class PairRequest(Shape):
    request_id: str
    node_id: str
    display_name: str
    caps: list[str]
    commands: list[str]
    abilities: list[str]

    @property
    def offers_control(self) -> bool:
        return any(map(is_control, self.commands))


class PairRequests(Shape):
    """`declined` are the offers of control that no longer wait, but can still be approved."""

    pending: list[PairRequest]
    declined: list[PairRequest] = []


class NodeInvitation(Shape):
    code: str
    command: str
    expires_at: int
    warning: str | None = None


class Invocation(Shape):
    id: str
    node_id: str
    command: str
    timeout_ms: int | None = None
    idempotency_key: str | None = None
    params_json: str | None = msgspec.field(name="paramsJSON", default=None)


class InvocationError(Shape):
    code: str | None = None
    message: str | None = None


class InvocationResult(Shape):
    id: Annotated[str, msgspec.Meta(max_length=256)]
    node_id: str
    ok: bool
    payload: Any = None
    payload_json: str | None = msgspec.field(name="payloadJSON", default=None)
    error: InvocationError | None = None


class NodeStatus(Shape):
    codex_version: str | None = None
