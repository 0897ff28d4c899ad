"""The methods that try one prompt several ways, compare them and keep one."""

from typing import Annotated

from msgspec import Meta

from pilothouse.protocol.methods.base import Count, Folder, Request, SomeText, method
from pilothouse.protocol.methods.chats import Attachment, InHome
from pilothouse.protocol.scopes import Scope
from pilothouse.protocol.shape import Id
from pilothouse.protocol.tries import FEWEST_WAYS, MOST_WAYS, Comparison, WaySetting


@method(
    "tries.start",
    Scope.WRITE,
    also_needs=Scope.APPROVALS,
    audit={"try": "Tried a prompt"},
)
class StartTries(InHome[Comparison], kw_only=True):
    """Send one prompt to several new chats, each in a worktree of its own.

    They are branches of the chat `sessionKey` or of the thread `threadId`, or else new chats in
    `cwd`. A branch that names its `provider` may have a model that Codex does not list. A failure
    takes back all that was made, and a repeat of the key gives the same comparison.
    """

    message: SomeText
    ways: Annotated[list[WaySetting], Meta(min_length=FEWEST_WAYS, max_length=MOST_WAYS)]
    idempotency_key: Id
    attachments: list[Attachment] = []
    session_key: Id | None = None
    thread_id: Id | None = None
    cwd: Folder | None = None
    with_changes: bool = False
    provider: Id | None = None


@method("tries.compare", Scope.WRITE)
class CompareTries(Request[Comparison]):
    """Say how each way stands. Without `changes` no host is asked. Part of an `id` will do."""

    id: Id
    changes: bool = True


@method("tries.list", Scope.WRITE, under="comparisons")
class ListTries(Request[list[Comparison]]):
    """Give the newest comparisons, with the start of each prompt, and no replies or changes."""

    limit: Count = 100


@method(
    "tries.keep",
    Scope.WRITE,
    also_needs=Scope.APPROVALS,
    audit={"keep-way": "Compared the ways of a prompt, and kept"},
)
class KeepWay(Request[Comparison]):
    """Keep the way with this number or, with null, none.

    The others are stopped, their worktrees are removed by force, and their chats are deleted or, if
    Codex stores them, archived. A repeat does what is left.
    """

    id: Id
    way: Annotated[int, Meta(ge=1, le=MOST_WAYS)] | None
