"""The methods on chats, and on what waits in them, that the gateway serves."""

from typing import Annotated, Literal, TypeVar

from msgspec import UNSET, Meta, UnsetType

from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.catalog import LOCAL_HOST_ID
from pilothouse.protocol.chat import (
    Aborted,
    Branched,
    Chat,
    Chats,
    Completion,
    History,
    HistoryKind,
    Image,
    Models,
    Prompt,
    Sent,
    SlashCommand,
)
from pilothouse.protocol.images import checked
from pilothouse.protocol.methods.base import (
    PLACING_A_WORKTREE,
    Count,
    Folder,
    Offset,
    Request,
    Search,
    SomeText,
    method,
)
from pilothouse.protocol.requests import Approval, Decision, Question
from pilothouse.protocol.scopes import Scope
from pilothouse.protocol.shape import Id, Shape

T = TypeVar("T")


class ByKey(Request[T]):
    key: Id


class InChat(Request[T]):
    session_key: Id


class InHome(Request[T], kw_only=True):
    host_id: Id = LOCAL_HOST_ID
    home: Literal["agent", "user"] = "agent"
    source_home_id: Id | None = None


class Attachment(Shape):
    """A PNG, JPEG, GIF or WebP image. Its content decides which, and not its `mimeType`."""

    mime_type: str
    content: bytes


class WithPrompt(InChat[T], kw_only=True):
    message: Annotated[str, Meta(max_length=1_000_000)]  # Codex takes little more.
    attachments: list[Attachment] = []

    def prompt(self) -> Prompt:
        if not (self.attachments or self.message.strip()):
            raise RefusedError(Reason.BAD_PARAMS, "The message is empty. Write something to send.")
        return Prompt(self.message, checked([each.content for each in self.attachments]))


@method("sessions.list", Scope.READ)
class ListChats(Request[Chats]):
    """Give a page of the chats, the last used first.

    With `hostId` and `sourceThreadId`, they are the branches of that thread, on any machine.
    """

    limit: Count = 100
    offset: Offset = 0
    search: Search = ""
    include_hidden: bool = False
    host_id: Id | None = None
    source_thread_id: Id | None = None


@method("sessions.get", Scope.READ)
class GetChat(ByKey[Chat]):
    """Give the one chat whose key, or the id at its end, starts or ends so."""


@method("sessions.create", Scope.WRITE, under="key")
class CreateChat(InHome[str]):
    """Make a chat. One in a user's home is supervised, and `sourceHomeId` says in which.

    With `worktree` it works in a new worktree of the repository at `cwd`, to which `withChanges`
    copies the uncommitted changes.
    """

    cwd: Folder | None = None
    model: Id | None = None
    worktree: bool = False
    with_changes: bool = False


@method("sessions.patch", Scope.WRITE)
class PatchChat(ByKey[None]):
    """Change a chat. A null `label`, `model` or `effort` gives it the default again.

    With `cwd` it keeps its turns, and takes the next ones in that folder.
    """

    label: Search | UnsetType | None = UNSET
    hidden: bool | None = None
    model: Search | UnsetType | None = UNSET
    effort: Search | UnsetType | None = UNSET
    plan: bool | None = None
    cwd: Folder | None = None


@method("chat.branch", Scope.WRITE)
class BranchChat(InChat[Branched]):
    """Make a new chat from this one: from all of it, or from what came before a run.

    It keeps the chat's model and provider unless others are named. A chat that has a worktree
    gives its branch another, unless `cwd` is given. `withChanges` copies the uncommitted changes
    to the new one. With `toHostId` the branch is made on that machine, where `cwd` names the clone.
    """

    before_run_id: Id | None = None
    history: HistoryKind = "full"
    model: Id | None = None
    provider: Id | None = None
    cwd: Folder | None = None
    worktree: bool = False
    with_changes: bool = False
    to_host_id: Id | None = None

    def why_admin(self) -> str | None:
        return PLACING_A_WORKTREE if self.worktree and self.cwd else None


@method("sessions.reset", Scope.WRITE)
class ResetChat(ByKey[None]):
    """Clear an ordinary chat, and have its next message start a new thread."""


@method("sessions.delete", Scope.WRITE)
class DeleteChat(ByKey[None]):
    """Delete an ordinary chat."""


@method("models.list", Scope.WRITE)
class GetModels(InHome[Models]):
    """Say what a chat's Codex offers or, with no `sessionKey`, what a new chat's does.

    The `user` home needs supervision.
    """

    session_key: Id | None = None


@method("commands.list", Scope.WRITE, under="commands")
class ListCommands(Request[list[SlashCommand]]):
    """Give the slash commands."""


@method("chat.send", Scope.WRITE)
class SendMessage(WithPrompt[Sent]):
    """Start a turn, or give a slash command. With `queue` it waits for the running turn.

    A repeat of its key gives `in_flight`, and `finished` if that run is over.
    """

    idempotency_key: Id
    queue: bool = False


@method("chat.steer", Scope.WRITE)
class SteerChat(WithPrompt[None]):
    """Add to the running turn. It waits in the queue until the turn takes it.

    It shares its keys with `chat.send`.
    """

    idempotency_key: Id | None = None


@method("chat.abort", Scope.WRITE)
class Abort(InChat[Aborted]):
    """Stop the chat's turn, or only the run that is named."""

    run_id: Id | None = None


@method("chat.complete", Scope.WRITE, under="completions")
class CompleteText(InChat[list[Completion]]):
    """Complete `@` and part of a file's name, or `$` and part of a skill's."""

    text: Annotated[str, Meta(max_length=500, pattern=r"^[@$]")]


@method("chat.queue.edit", Scope.WRITE)
class EditQueuedMessage(InChat[None]):
    """Change the text of a message that waits."""

    run_id: Id
    message: SomeText


@method("chat.queue.remove", Scope.WRITE)
class RemoveQueuedMessage(InChat[None]):
    """Remove a message that waits. Its idempotency key stays spent."""

    run_id: Id


@method("chat.history", Scope.WRITE)
class GetHistory(InChat[History]):
    """Give a chat's messages, oldest first. `offset` counts from the newest."""

    limit: Count = 250
    offset: Offset = 0


@method("chat.image", Scope.WRITE)
class GetImage(InChat[Image]):
    """Give an image that was attached to a message."""

    image_id: Id


@method("plugin.approval.list", Scope.APPROVALS)
class ListApprovals(Request[list[Approval]]):
    """Give the approvals that wait, on every host."""


@method("plugin.approval.resolve", Scope.APPROVALS)
class ResolveApproval(Request[None]):
    """Answer an approval. The first answer wins."""

    id: Id
    decision: Decision


@method("question.list", Scope.APPROVALS, under="questions")
class ListQuestions(Request[list[Question]]):
    """Give the questions that wait, on every host."""


@method("question.resolve", Scope.APPROVALS)
class ResolveQuestion(Request[None]):
    """Give either `answers`, by the id of each field, or `decline`."""

    id: Id
    answers: dict[Id, list[Annotated[str, Meta(max_length=100_000)]]] | None = None
    decline: bool = False
