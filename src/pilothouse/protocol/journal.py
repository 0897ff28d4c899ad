"""What a runner host writes in its journal. All that the gateway knows of a chat is made of it."""

import uuid
from typing import Literal, TypeAlias

from pilothouse.protocol.chat import ChatFacts, Image, Message, Role, TokenUse, now_ms, text_content
from pilothouse.protocol.requests import Approval, Question
from pilothouse.protocol.shape import Shape

INTERRUPTED = "This turn was interrupted."
LONGEST_NOTICE = 2000


class Inheritance(Shape):
    """A chat's titles, and its messages up to one, or up to a turn, whichever comes first."""

    chat_key: str
    has_messages: bool
    before_message_id: str | None = None
    before_turn_id: str | None = None


class ChatOpened(Shape, tag=True):
    """`prompt_title` is transcript text, and `title` stands in for whoever may not see that."""

    title: str
    facts: ChatFacts
    messages: list[Message]
    prompt_title: str | None = None
    inherits: Inheritance | None = None


class ChatChanged(Shape, tag=True):
    facts: ChatFacts


class ChatDiscarded(Shape, tag=True):
    pass


class ChatCleared(Shape, tag=True):
    pass


class ChatUsed(Shape, tag=True):
    """Someone changed the chat, which retention counts as a use."""


class QueueChanged(Shape, tag=True):
    pass


class BackgroundChanged(Shape, tag=True):
    pass


class RepliesChanged(Shape, tag=True):
    thread_id: str


class AwayChanged(Shape, tag=True):
    away: bool


class TerminalWaits(Shape, tag=True):
    """A session asks for an approval in its own terminal. `place` is its name or its folder."""

    thread_id: str
    place: str
    home_id: str | None = None


class ChatTitled(Shape, tag=True):
    prompt_title: str


class RunStarted(Shape, tag=True):
    run_id: str


class MessagePut(Shape, tag=True):
    """Adds a message, or replaces the one with its id. A `system` one is only added."""

    message: Message
    images: dict[str, Image] = {}
    if_new: bool = False
    """Then any kind is only added."""
    has_other_id: bool = False
    """If the chat has it already, it is known only by its turn, its role and its text."""


class PromptTaken(Shape, tag=True):
    """The model has a message of the user's."""

    message_id: str
    thread_id: str
    turn_id: str


class TurnsUndone(Shape, tag=True):
    """Of the turns whose ids sort `after` one, the thread now has only the `kept`."""

    thread_id: str
    after: str
    kept: list[str]
    after_ms: int | None = None
    """The same point in time, for messages that name no turn."""


class TextAppended(Shape, tag=True):
    run_id: str
    message_id: str
    role: Role
    text: str


class TokensUsed(Shape, tag=True):
    run_id: str
    tokens: TokenUse


class RequestOpened(Shape, tag=True):
    request: Approval | Question


class RequestSettled(Shape, tag=True):
    request_id: str
    decision: str
    by: str


class RunEnded(Shape, tag=True):
    run_id: str
    state: Literal["final", "aborted", "error"]
    error_message: str | None = None
    reason: str | None = None
    answer: str | None = None
    """What a run that has no reply of its own, such as a compaction, came to."""
    goes_on: bool = False


class HostRestarted(Shape, tag=True):
    """No request that was opened before this can be answered any more."""

    forgot_runs: bool = False


class ToolUsed(Shape, tag=True):
    """A model acted on a thread. It is told twice: before, and then with its `outcome`."""

    id: str
    action: str
    detail: str
    thread_id: str | None = None
    outcome: str | None = None


class GrantUsed(Shape, tag=True):
    """Nobody was asked, since the same thing had been allowed in this chat for good."""

    subject: str
    cwd: str | None = None


class Unreadable(Shape, tag=True):
    """Keeps the place of an event that this release cannot read, such as a newer node's."""


HostEvent: TypeAlias = (
    ChatOpened
    | ChatChanged
    | ChatDiscarded
    | ChatCleared
    | ChatUsed
    | ChatTitled
    | QueueChanged
    | BackgroundChanged
    | RepliesChanged
    | AwayChanged
    | TerminalWaits
    | RunStarted
    | MessagePut
    | PromptTaken
    | TurnsUndone
    | TextAppended
    | TokensUsed
    | RequestOpened
    | RequestSettled
    | RunEnded
    | HostRestarted
    | ToolUsed
    | GrantUsed
    | Unreadable
)


class Entry(Shape):
    """What is about the host, and not one of its chats, has an empty `chat_key`."""

    seq: int
    chat_key: str
    at_ms: int
    event: HostEvent


def is_milestone(event: HostEvent) -> bool:
    """Up to such an event the gateway stores a node's journal durably, and the node forgets it."""
    return isinstance(event, RunEnded | RequestSettled | Unreadable)  # That may be one.


def prompt_id(key: str) -> str:
    """Give the id of the message that was sent, or steered, with an idempotency key."""
    return f"{key}:prompt"


def ending_id(run_id: str) -> str:
    return f"{run_id}:ending"


def notice(
    text: str, run_id: str | None = None, *, once: bool = False, message_id: str | None = None
) -> MessagePut:
    """Make a system message. With `once`, a chat that has these words already ignores it."""
    made_up = uuid.uuid5(uuid.NAMESPACE_OID, text) if once else uuid.uuid4()
    content = text_content(text)
    return MessagePut(Message(message_id or made_up.hex, "system", content, now_ms(), run_id))
