"""The events that operators hear, each declared once."""

from typing import NamedTuple

from pilothouse.protocol.catalog import Catalog
from pilothouse.protocol.chat import ItemUpdate, Notification, RunUpdate
from pilothouse.protocol.moves import MoveProgress
from pilothouse.protocol.requests import Approval, Question, Settled, TerminalWaiting
from pilothouse.protocol.scopes import Scope
from pilothouse.protocol.shape import Shape
from pilothouse.protocol.tidy import Batch


class ChatChange(Shape):
    """`queue` and `background` each say to list that of the chat again."""

    session_key: str
    cleared: bool = False
    deleted: bool = False
    queue: bool = False
    background: bool = False


class HostChange(Shape):
    host_id: str


class ThreadChange(Shape):
    host_id: str
    thread_id: str


class AwayChange(Shape):
    host_id: str
    away: bool


class TriesChange(Shape):
    id: str


class Progress(Shape):
    progress_id: str
    agent_id: str
    catalog: Catalog


class Nothing(Shape):
    pass


class Event(NamedTuple):
    scope: Scope
    payload: type[Shape]
    meaning: str


EVENTS = {
    "away.changed": Event(Scope.APPROVALS, AwayChange, "Away was turned on or off."),
    "chat": Event(Scope.WRITE, RunUpdate, "A run started, replied some more, or ended."),
    "chat.item": Event(Scope.WRITE, ItemUpdate, "A message was added or changed."),
    "device.changed": Event(Scope.PAIRING, Nothing, "List the devices again."),
    "node.changed": Event(Scope.READ, Nothing, "List the nodes again."),
    "notification": Event(
        Scope.WRITE, Notification, "A request waits, a turn has ended, or a watched thread has."
    ),
    "plugin.approval.requested": Event(Scope.APPROVALS, Approval, "An approval waits."),
    "plugin.approval.resolved": Event(Scope.APPROVALS, Settled, "An approval no longer waits."),
    "question.requested": Event(Scope.APPROVALS, Question, "A question waits."),
    "question.resolved": Event(Scope.APPROVALS, Settled, "A question no longer waits."),
    "sessions.catalog.changed": Event(Scope.WRITE, HostChange, "List that host again."),
    "sessions.catalog.host": Event(
        Scope.WRITE, Progress, "One host has answered a call that had a `progressId`."
    ),
    "sessions.catalog.replies.changed": Event(
        Scope.WRITE, ThreadChange, "List that thread's replies again."
    ),
    "sessions.catalog.watches.changed": Event(Scope.WRITE, Nothing, "List the watches again."),
    "sessions.changed": Event(Scope.READ, ChatChange, "A chat was made, changed or deleted."),
    "sessions.move.progress": Event(
        Scope.WRITE, MoveProgress, "A move that this connection asked for has got further."
    ),
    "sessions.overview.changed": Event(Scope.WRITE, Nothing, "Ask for the overview again."),
    "terminal.waiting": Event(
        Scope.WRITE, TerminalWaiting, "A session has waited 3 s at its own terminal's prompt."
    ),
    "tidy.changed": Event(Scope.WRITE, Batch, "A batch has started, got further or ended."),
    "tries.changed": Event(Scope.WRITE, TriesChange, "A comparison was made, or cleared away."),
}
