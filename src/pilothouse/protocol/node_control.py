"""What crosses a node's link for control, besides the operations themselves."""

from contextlib import suppress
from typing import Annotated, Generic, TypeVar

import msgspec
from msgspec import Meta

from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.journal import Entry, HostEvent, RunEnded, Unreadable, notice
from pilothouse.protocol.nodes import control_command
from pilothouse.protocol.shape import JsonObject, Shape
from pilothouse.protocol.structure import is_too_deep

T = TypeVar("T")

LEASE = control_command("lease")
JOURNAL_EVENT = "pilothouse.journal"
MOST_BATCHES_IN_FLIGHT = 24  # A connection has 64 calls at once, and answers need room too.
_UNREAD = "This gateway could not read all that the machine sent. Upgrade Pilothouse here."


class Lease(Shape):
    """The gateway takes control over this link, and has every entry up to `after_seq`."""

    after_seq: Annotated[int, Meta(ge=0, le=2**53)]


class Leased(Shape):
    epoch: int


class Order(Shape, Generic[T]):
    epoch: int
    operation: T


class Refusal(Shape):
    reason: str
    message: str
    details: JsonObject = {}


class Outcome(Shape, Generic[T]):
    """The journal has all that came of the operation up to `seq`."""

    seq: int
    result: T | None = None
    refusal: Refusal | None = None


class Batch(Shape):
    epoch: int
    after_seq: int
    entries: Annotated[list[Entry], Meta(min_length=1, max_length=1000)]


def read_batch(payload: object) -> Batch:
    """An event that we cannot read is passed over. Refused, it would only be sent again."""
    if isinstance(payload, dict) and isinstance(entries := payload.get("entries"), list):
        payload = payload | {"entries": list(map(_readable, entries))}
    try:
        return msgspec.convert(payload, Batch)
    except msgspec.ValidationError:
        raise RefusedError(Reason.BAD_PARAMS, "That is no batch of a journal.") from None


def _readable(entry: object) -> object:
    with suppress(msgspec.ValidationError, RecursionError):
        if not is_too_deep(msgspec.json.encode(entry)):
            return msgspec.convert(entry, Entry)
    return entry | {"event": _stand_in(entry.get("event"))} if isinstance(entry, dict) else entry


def _stand_in(sent: object) -> HostEvent:
    match sent:  # Nobody should be left waiting for what did happen.
        case {"type": "RunEnded", "runId": str(run_id)}:
            return RunEnded(run_id, "error", _UNREAD, Reason.NODE_INVOKE_FAILED)
        case {"type": "RequestOpened" | "MessagePut"}:
            return notice(_UNREAD, once=True)
    return Unreadable()
