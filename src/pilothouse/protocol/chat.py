"""The shapes of chats and their events. Times are epoch milliseconds."""

import time
from collections.abc import Iterable
from typing import Literal, TypeAlias

from pilothouse.protocol.catalog import Ending, MovedFrom, MovedTo, Project
from pilothouse.protocol.items import ItemView
from pilothouse.protocol.shape import JsonObject, Shape

Role: TypeAlias = Literal["user", "assistant", "tool", "system"]
HistoryKind: TypeAlias = Literal["full", "messages"]

KEY_DIGITS = 16  # A chat's key ends with so many random ones.
MOST_HELD = 64  # So many of a host's chats can have a turn or background work.


def now_ms() -> int:
    return time.time_ns() // 1_000_000


class Content(Shape):
    """Its `type` is `text`, or `image` for one whose bytes `chat.image` gives."""

    type: str
    text: str | None = None
    mime_type: str | None = None
    image_id: str | None = None


class Image(Shape):
    mime_type: str
    content: bytes


class Prompt(Shape):
    text: str
    images: list[Image] = []
    action: Literal["say", "compact", "review", "follow"] = "say"
    """To `follow` is to make a run of a turn that the agent has started by itself."""
    base: str | None = None
    commit: str | None = None
    """A review is of one of these two, or else of the uncommitted changes."""


class Message(Shape):
    """Part of a chat. A `tool` message is work in between, with a `view` of its raw `item`."""

    id: str
    role: Role
    content: list[Content]
    timestamp: int
    run_id: str | None = None
    item: JsonObject | None = None
    view: ItemView | None = None
    mirrored: bool = False
    streaming: bool = False
    thread_id: str | None = None
    turn_id: str | None = None
    """Where Codex keeps it."""
    void: Literal["unsent", "undone"] | None = None
    """The model does not know it: it never arrived, or its turn was undone."""

    @property
    def text(self) -> str:
        return "".join(part.text or "" for part in self.content)


def text_content(text: str) -> list[Content]:
    return [Content("text", text)]


class History(Shape):
    """Messages, oldest first. They include the effect of every event up to `seq`."""

    session_key: str
    messages: list[Message]
    has_more: bool
    seq: int
    next_offset: int | None = None
    run_id: str | None = None


class TokenUse(Shape):
    input: int
    cached_input: int
    output: int
    total: int
    context: int
    context_window: int | None = None


class ChatFacts(Shape, kw_only=True):
    """What the host that runs a chat says of it."""

    state: str
    """It is `pending` or `committed`."""
    model_locked: bool
    sandbox: str
    approval_policy: str
    cwd: str
    source_thread_id: str | None = None
    source_catalog_id: str | None = None
    """It is there if the source is another agent's than Codex."""
    history: HistoryKind | None = None
    """What its model has of the source."""
    source_turn_id: str | None = None
    """The last of the source's turns that it has."""
    parent_key: str | None = None
    """The chat that it was branched from."""
    moved_from: MovedFrom | None = None
    """Its source is then a copy, which no list shows."""
    variant: str | None = None
    """What tells it from other branches. It ends the `display_name`, unless there is a `label`."""
    in_worktree: bool = False
    project: Project | None = None
    source_home_id: str | None = None
    """The home that a supervised chat runs in."""
    home_removed: bool = False
    thread_id: str | None = None
    model: str | None = None
    model_provider: str | None = None
    newer_than_branch: bool = False
    widened: bool = False
    """Its sandbox or its approvals were made wider than the configuration's."""
    fast: bool | None = None
    effort: str | None = None
    plan: bool = False
    handed_back: bool = False
    queued: int = 0
    queue_paused: bool = False
    background: int = 0
    """How many commands, sub-agents and goals are alive in it."""

    @property
    def original_id(self) -> str | None:
        """The thread that people know it as a branch of, which is never a copy."""
        return self.moved_from.thread_id if self.moved_from else self.source_thread_id


class Chat(ChatFacts, kw_only=True):
    key: str
    host_id: str
    display_name: str
    updated_at: int
    tokens: TokenUse
    label: str | None = None
    hidden: bool = False
    run_id: str | None = None
    ending: Ending | None = None
    comparison_id: str | None = None
    """It is one of the ways in which a prompt was tried."""
    moved_to: list[MovedTo] = []
    """Only `sessions.get` gives them, the last used first."""
    host_label: str = ""
    unreachable: str | None = None
    """Why it can only be read for now: `NODE_OFFLINE`, `HOST_READ_ONLY` or, if its home was
    removed, `CONNECTION_MISMATCH`.

    That may change with `node.changed`.
    """


class Chats(Shape):
    sessions: list[Chat]
    has_more: bool


class Branched(Shape):
    session_key: str
    cwd: str
    notices: list[str]


class Background(Shape):
    """Work that outlives a turn. A sub-agent's `id` is that of its thread."""

    id: str
    kind: Literal["command", "agent", "goal"]
    label: str


def in_words(background: Iterable[Background]) -> str:
    nouns = {"command": "command", "agent": "sub-agent", "goal": "goal"}
    return ", ".join(f"the {nouns[work.kind]} “{work.label}”" for work in background)


class Released(Shape):
    thread_id: str
    command: str
    cwd: str
    host_label: str
    ended: list[Background] = []


class Model(Shape):
    id: str
    label: str
    description: str = ""
    is_default: bool = False
    efforts: list[str] = []


class Models(Shape):
    """What a Codex home offers a chat. It has `login_command` while it needs a login."""

    models: list[Model]
    codex_version: str
    home: str
    default_cwd: str
    login_command: str | None = None


class SlashCommand(Shape):
    """In a locked chat it works `always`, `never`, or as a `query` with no arguments."""

    name: str
    arguments: str
    help: str
    scope: str
    when_locked: Literal["always", "query", "never"]
    choices: list[str] = []


class Queued(Shape):
    run_id: str
    message: str
    images: int = 0
    steering: bool = False
    """It was given to the running turn, which has yet to take it."""


class Completion(Shape):
    """`text` takes the place of what was typed, with its `@` or `$`."""

    text: str
    label: str
    detail: str = ""


class Notification(Shape):
    """`tag` is the same wherever one event is told of, and `path` is its place in the page.

    With `is_request`, the tag is the id of an approval or a question.
    """

    tag: str
    title: str
    body: str
    path: str
    is_request: bool = False


class Sent(Shape):
    """`finished` tells the sender of a repeat that no more events will come for its run."""

    run_id: str
    status: Literal["started", "in_flight", "queued"]
    finished: bool = False


class Aborted(Shape):
    ok: bool
    aborted: bool
    run_ids: list[str]


class RunUpdate(Shape):
    """The `chat` event: a run started, replied some more, or ended.

    The state `status` may have `tokens`, `delta` has `message_id` and `delta_text`, `final` has
    `message`, and `error` has `error_message` and `reason`. `aborted` has no more.

    The answer to a slash `command` is a `final` of its own, and is not kept in the history.
    """

    run_id: str
    session_key: str
    seq: int
    state: Literal["status", "delta", "final", "aborted", "error"]
    message_id: str | None = None
    delta_text: str | None = None
    message: Message | None = None
    tokens: TokenUse | None = None
    error_message: str | None = None
    reason: str | None = None
    command: str | None = None
    opened_key: str | None = None
    goes_on: bool = False
    """The run has ended, but the chat has a goal, for which another follows."""

    @property
    def ends_run(self) -> bool:
        return self.state in ("final", "aborted", "error")


class ItemUpdate(Shape):
    """The `chat.item` event: a message to add or replace, or more text for a `tool` message."""

    session_key: str
    seq: int
    message_id: str
    run_id: str | None = None
    message: Message | None = None
    delta_text: str | None = None
