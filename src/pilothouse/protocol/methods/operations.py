"""All that a host can be asked to do. One that is a method too can be called as it stands."""

from typing import Literal

from msgspec import field

from pilothouse.protocol import audit
from pilothouse.protocol.audit import GRANT_USED, Audited
from pilothouse.protocol.catalog import Descendant, Reply, Row
from pilothouse.protocol.chat import (
    Background,
    Branched,
    Completion,
    HistoryKind,
    Image,
    Models,
    Prompt,
    Queued,
    Released,
    Sent,
)
from pilothouse.protocol.methods.base import (
    PLACING_A_WORKTREE,
    Folder,
    OnChat,
    OnHost,
    OnThread,
    Operation,
    SomeText,
    method,
    operation,
)
from pilothouse.protocol.requests import Decision, HookStatus
from pilothouse.protocol.scopes import Scope
from pilothouse.protocol.shape import Id, JsonObject

DEFAULT = "default"


@method("sessions.catalog.continue", Scope.WRITE)
@operation(audit={"branch": "Continued a session"})
class Branch(OnThread[Branched]):
    """Give a thread's chat, and make one if it has none.

    Its chat is the last used of the branches that have the whole thread, and the `history`,
    `model` and `provider` that are named. If that chat's folder is gone, it moves to `cwd`.
    `fresh`, `atTurn` (a whole turn id) and `worktree` each make a new branch, whose `history` is
    `full` unless it is `messages`. With `worktree`, `cwd` is where to make that, and
    `withChanges` copies the uncommitted changes there. `provider` answers `PROVIDER_DIFFERS`.

    With `toHostId` a new branch is made on that machine, where `cwd` names the clone.
    """

    cwd: Folder | None = None
    fresh: bool = False
    at_turn: Id | None = None
    worktree: bool = False
    provider: Id | None = None
    model: Id | None = None
    history: HistoryKind | None = None
    with_changes: bool = False
    to_host_id: Id | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.at_turn = self.at_turn and self.at_turn.strip().lower()

    def why_admin(self) -> str | None:
        return PLACING_A_WORKTREE if self.worktree and self.cwd else None

    def audited(self) -> Audited:
        return Audited("branch", _terms_of(self))

    def starts_work(self) -> bool:
        return True


@operation(audit={"branch-chat": "Branched a chat"})
class ForkChat(OnChat[Branched]):
    """Make a chat from another, with all of its turns or with those before one."""

    before_turn_id: str | None = None
    before_message_id: str | None = None
    """Where the gateway's copy of the chat's messages ends."""
    history: HistoryKind = "full"
    model: str | None = None
    provider: str | None = None
    cwd: str | None = None
    worktree: bool = False
    with_changes: bool = False

    def audited(self) -> Audited:
        return Audited("branch-chat", _terms_of(self))

    def starts_work(self) -> bool:
        return True


def _terms_of(branch: Branch | ForkChat) -> str:
    model = branch.model and f"with the model {branch.model}"
    provider = branch.provider and f"on the provider {branch.provider}"
    return ", ".join(filter(None, ["in a new worktree" * branch.worktree, model, provider]))


@method("sessions.catalog.discard", Scope.WRITE)
@operation(audit={"discard": "Deleted a chat"})
class Discard(OnThread[None]):
    """Drop a thread's newest branch, or the one named, if it is pending or has lost its thread."""

    chat_key: Id | None = field(name="sessionKey", default=None)


@method("sessions.discard", Scope.WRITE)
@operation(audit={"discard": "Deleted a chat"})
class DiscardChat(OnChat[None]):
    """Drop a supervised chat, if it is pending or has lost its thread."""

    chat_key: Id = field(name="key")


@method("sessions.catalog.descendants", Scope.WRITE, under="descendants")
@operation("query")
class ListDescendants(OnThread[list[Descendant]]):
    """Give the threads that an archive of this one would take along."""


@operation(audit={"archive": "Archived a session"})
class Archive(OnThread[None]):
    """Archive a thread. No descendants may go with it but those named, if any are."""

    include_descendants: bool = False
    descendants: list[str] | None = None
    revision: str | None = None
    """A preview gave it. If the thread has another by now, it is refused."""

    def audited(self) -> Audited:
        return Audited("archive", "with its descendants" * self.include_descendants)


@method("sessions.catalog.unarchive", Scope.WRITE)
@operation(audit={"unarchive": "Restored an archived session"})
class Unarchive(OnThread[None]):
    """Restore an archived thread, with its archived descendants."""


@method("sessions.catalog.steer", Scope.WRITE)
@operation(audit={"steer": "Steered a turn"})
class SteerThread(OnThread[None]):
    """Add to a turn that another client of a shared App Server runs."""

    text: SomeText = field(name="message")


@method("sessions.catalog.interrupt", Scope.WRITE)
@operation(audit={"interrupt": "Stopped a turn"})
class InterruptThread(OnThread[None]):
    """Stop a turn that another client of a shared App Server runs."""

    def only_stops(self) -> bool:
        return True


@method("sessions.catalog.reply", Scope.WRITE, also_needs=Scope.APPROVALS)
@operation(audit={"reply": "Replied to a session"})
class SendReply(OnThread[None]):
    """Give a message to the other Codex that holds a thread, which runs it under its own policy."""

    text: SomeText = field(name="message")
    key: Id = field(name="idempotencyKey")

    def starts_work(self) -> bool:
        return True


@method("sessions.catalog.replies", Scope.WRITE, under="replies")
@operation("query")
class ListReplies(OnThread[list[Reply]]):
    """Give the newest replies to a thread, oldest first."""


@method("sessions.catalog.reply.withdraw", Scope.WRITE, also_needs=Scope.APPROVALS)
@operation(audit={"withdraw": "Withdrew a reply"})
class WithdrawReply(OnThread[None]):
    """Take back a reply that waits, or dismiss one that was returned."""

    id: Id

    def only_stops(self) -> bool:
        return True


@operation(audit={"create": "Started a chat"})
class Create(OnHost[str]):
    """Make a chat that has no source, and give its key."""

    cwd: str | None = None
    model: str | None = None
    supervised: bool = False
    source_home_id: str | None = None
    worktree: bool = False
    """It works in a new worktree of the repository at `cwd`."""
    with_changes: bool = False

    def audited(self) -> Audited:
        return Audited("create", "in a new worktree" * self.worktree)

    def starts_work(self) -> bool:
        return True


@operation("query")
class Refresh(OnHost[None]):
    """Journal what has happened elsewhere: to the chats' sources, and on one chat's own thread."""

    chat_key: str | None = None


@operation("query")
class ListModels(OnHost[Models]):
    """Say what a chat's Codex offers or, with no chat, what a new one's does."""

    chat_key: str | None = None
    supervised: bool = False
    source_home_id: str | None = None


@operation("query")
class Complete(OnChat[list[Completion]]):
    """`@` asks for files, `$` for skills, and `/` for the path that was typed, if it exists."""

    sigil: Literal["@", "$", "/"]
    typed: str


@operation("query")
class ListThreads(OnChat[list[Row]]):
    """Give the newest threads of a chat's own home."""

    search: str = ""


@operation(audit={"permissions": "Set a chat's permissions to"})
class Adjust(OnChat[None]):
    """Change how a chat's turns run. A field that is absent stays, and `default` clears one."""

    by: str
    model: str | None = None
    fast: bool | None = None
    effort: str | None = None
    plan: bool | None = None
    sandbox: str | None = None
    approval_policy: str | None = None
    may_widen: bool = False

    def audited(self) -> Audited | None:
        policy = " ".join(filter(None, [self.sandbox, self.approval_policy]))
        return Audited("permissions", policy) if policy else None


@operation(audit={"rebind": "Moved a chat to another Codex session", "reset": "Reset a chat"})
class Rebind(OnChat[None]):
    """Move a chat to a stored thread, named by any unique part of its id, or else to a new one."""

    thread: str | None = None
    cwd: str | None = None
    model: str | None = None
    clear_history: bool = False

    def audited(self) -> Audited:
        return Audited("reset" if self.clear_history else "rebind")


@operation(audit={"move": "Moved a chat to another folder"})
class Relocate(OnChat[None]):
    """Have a chat take its next turns in another folder."""

    cwd: str


@operation(audit={"delete": "Deleted a chat"})
class Delete(OnChat[None]):
    """Delete an ordinary chat. `onlyOurs` keeps a thread that has work from outside the chat."""

    only_ours: bool = False


@operation(audit={"takeback": "Took a chat back"})
class Send(OnChat[Sent]):
    """Start a run. The prompt is on the host's disk when this returns."""

    run_id: str
    prompt: Prompt
    queue: bool = False

    def audited(self) -> None:
        """Only a send to a chat that was handed back is recorded, which the gateway sees to."""

    def starts_work(self) -> bool:
        return True


@method("chat.queue.list", Scope.WRITE, under="queued")
@operation("query")
class ListQueued(OnChat[list[Queued]]):
    """Give the messages that wait. One that is `steering` cannot be edited or removed."""


@operation()
class EditQueued(OnChat[None]):
    """Change a message that waits or, with no text, remove it."""

    run_id: str
    text: str | None = None


@method("chat.queue.resume", Scope.WRITE)
@operation()
class ResumeQueue(OnChat[None]):
    """Let a paused queue go on."""

    def starts_work(self) -> bool:
        return True


@operation("query")
class IsAway(OnHost[bool]):
    """Say whether the host's operator is away."""


@operation("query")
class CheckHook(OnHost[HookStatus]):
    """Say whether the approvals of the host's terminals can reach it."""


@method("away.set", Scope.APPROVALS)
@operation(audit={"away": "Turned Away"})
class SetAway(OnHost[None]):
    """Have the approvals of a host's terminals come here, or hand those that wait back."""

    away: bool

    def audited(self) -> Audited:
        return Audited("away", "on" if self.away else "off")

    def only_stops(self) -> bool:
        return not self.away


@operation(audit={"steer": "Steered a turn"})
class Steer(OnChat[None]):
    """Add to the running turn, unless a send or a steer had this key already."""

    text: str
    images: list[Image] = []
    key: str | None = None

    def starts_work(self) -> bool:
        return True


@operation(audit={"interrupt": "Stopped a turn"})
class Interrupt(OnChat[str | None]):
    """Stop the chat's run, and give its id if there was one."""

    run_id: str | None = None

    def only_stops(self) -> bool:
        return True


@operation()
class InterruptAll(OnHost[None]):
    """Stop every run and all background work, and turn Away off."""


@method("chat.background.list", Scope.WRITE, under="background")
@operation("query")
class ListBackground(OnChat[list[Background]]):
    """Give the commands, sub-agents and goal that are alive in a chat."""


@method("chat.background.stop", Scope.WRITE, under="background")
@operation(audit={"stop-background": "Stopped background work"})
class StopBackground(OnChat[list[Background]]):
    """End a command, stop a sub-agent or pause a goal, and give what is left."""

    id: Id

    def only_stops(self) -> bool:
        return True


@method("chat.release", Scope.WRITE)
@operation(audit={"handoff": "Handed a chat back"})
class Release(OnChat[Released]):
    """Free a chat's thread for another Codex, and say how to open it there.

    That ends its background work, which `chat.background.list` gives beforehand.
    """


@method("tools.invoke", Scope.WRITE)
@operation(audit={"fork": "Forked a session", "rename": "Renamed a session"})
class InvokeTool(Operation[JsonObject]):
    """Call one of the tools for agents, on the host of the chat that is named.

    The tool's refusal is the call's.
    """

    name: Id
    args: JsonObject = {}
    chat_key: Id | None = field(name="sessionKey", default=None)

    def audited(self) -> Audited | None:
        return audit.of_tool(self.name, self.args)

    def starts_work(self) -> bool:
        return True


class OnRequest(Operation[None], kw_only=True):
    request_id: str
    by: str


@operation(
    "answer",
    audit={
        "approval allow-once": "Allowed once",
        "approval allow-always": "Allowed always in this chat",
        f"approval {GRANT_USED}": 'Allowed again, by an earlier "always"',
        "approval deny": "Denied",
    },
)
class Decide(OnRequest):
    """Answer an approval."""

    decision: Decision

    def audited(self) -> Audited:
        return Audited("approval", self.decision)

    def starts_work(self) -> bool:
        return self.decision != "deny"

    def only_stops(self) -> bool:
        return self.decision == "deny"


@operation(
    "answer",
    audit={"question answered": "Answered a question", "question declined": "Declined a question"},
)
class Answer(OnRequest):
    """Answer a question or, with no answers, decline it."""

    answers: dict[str, list[str]] | None = None

    def audited(self) -> Audited:
        return Audited("question", "declined" if self.answers is None else "answered")

    def only_stops(self) -> bool:
        return self.answers is None


MAKES_A_CHAT = Branch | ForkChat | Create


def key_in(result: object) -> str:
    """Give the key of the chat that one of those made."""
    return result.session_key if isinstance(result, Branched) else str(result)
