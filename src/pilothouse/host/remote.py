"""What crosses a node's link for control, besides the operations themselves."""

from typing import Annotated, Generic, TypeVar

from msgspec import Meta

from pilothouse.host.events import Entry
from pilothouse.protocol.nodes import control_command
from pilothouse.protocol.shape import JsonObject, Shape

T = TypeVar("T")

LEASE = control_command("lease")
JOURNAL_EVENT = "pilothouse.journal"
MOST_BATCHES_IN_FLIGHT = 24  # A connection has 64 calls at once, and answers need room too.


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
