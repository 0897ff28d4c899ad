"""Operations that make a chat."""

from pilothouse.protocol.audit import Audited
from pilothouse.protocol.chat import (
    Branched,
    HistoryKind,
)
from pilothouse.protocol.methods.base import (
    PLACING_A_WORKTREE,
    Folder,
    OnChat,
    OnHost,
    OnThread,
    method,
    operation,
)
from pilothouse.protocol.scopes import Scope
from pilothouse.protocol.shape import Id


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


MAKES_A_CHAT = Branch | ForkChat | Create


def key_in(result: object) -> str:
    """Give the key of the chat that such an operation made."""
    return result.session_key if isinstance(result, Branched) else str(result)
