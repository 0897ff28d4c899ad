"""What crosses a node's link for control, besides the operations themselves."""

import re
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, Generic, TypeVar

import msgspec
from msgspec import Meta

from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.catalog import LOCAL_HOST_ID
from pilothouse.protocol.journal import Entry, HostEvent, RunEnded, Unreadable, notice
from pilothouse.protocol.methods.base import OnThread, Operation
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


class Order(Shape):
    """An operation's fields go by their attributes' names, and those that only route it do not."""

    epoch: int
    operation: JsonObject

    @classmethod
    def of(cls, operation: Operation[Any], epoch: int) -> "Order":
        given, names = msgspec.to_builtins(operation), link_names(type(operation))
        return cls(epoch, {names[name]: value for name, value in given.items() if name in names})

    def read(self, kind: type[Operation[Any]]) -> Operation[Any]:
        names = {on_link: name for name, on_link in link_names(kind).items()}
        fields = {names.get(name, name): value for name, value in self.operation.items()}
        here = {"hostId": LOCAL_HOST_ID} if issubclass(kind, OnThread) else {}
        try:
            operation: Operation[Any] = msgspec.convert(fields | here, kind)
        except msgspec.ValidationError as error:
            raise RefusedError(Reason.BAD_PARAMS, f"Bad parameters: {str(error)[:200]}") from None
        return operation


@cache
def link_names(kind: type[Operation[Any]]) -> dict[str, str]:
    return {
        field.encode_name: re.sub("_(.)", lambda letter: letter[1].upper(), field.name)
        for field in msgspec.structs.fields(kind)
        if field.name not in ("catalog_id", "host_id")
    }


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
