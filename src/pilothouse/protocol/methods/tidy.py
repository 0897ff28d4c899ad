"""Seeing what takes the disk, and archiving or restoring many sessions at once."""

from typing import Annotated

from msgspec import Meta, field

from pilothouse.protocol.methods.base import Count, OnHost, Request, method, operation
from pilothouse.protocol.scopes import Scope
from pilothouse.protocol.shape import Id
from pilothouse.protocol.tidy import (
    MOST_IN_A_BATCH,
    Batch,
    BatchAction,
    Disk,
    HostDisk,
    Place,
    Rule,
    Step,
)

_Limit = Annotated[int, Meta(ge=1, le=MOST_IN_A_BATCH)]
_Places = Annotated[list[Place], Meta(min_length=1, max_length=MOST_IN_A_BATCH)]


@operation("query")
class Measure(OnHost[HostDisk]):
    """Give the host's totals, and the largest of its listed or its archived threads that fit."""

    rule: Rule
    archived: bool
    limit: _Limit


@operation("query")
class Rehearse(OnHost[list[Step]]):
    """Say, for each place in order, what an archive or a restore would do, or why it would not."""

    action: BatchAction
    places: _Places


@method("tidy.disk", Scope.WRITE)
class MeasureDisk(Request[Disk]):
    """Say what takes the disk, and give the largest listed or `archived` sessions that fit."""

    rule: Rule = field(default_factory=Rule)
    archived: bool = False
    limit: _Limit = 100


@method("tidy.preview", Scope.WRITE)
class PreviewBatch(Request[Batch]):
    """Make a batch of some `places`, or of all that a `rule` fits, and change nothing.

    A rule archives no pinned session.
    """

    action: BatchAction = "archive"
    places: _Places | None = None
    rule: Rule | None = None

    def __post_init__(self) -> None:
        if (self.places is None) == (self.rule is None):
            raise ValueError("Give either `places` or `rule`")


@method(
    "tidy.start",
    Scope.WRITE,
    audit={"archive-chat": "Archived a chat", "unarchive-chat": "Restored an archived chat"},
)
class StartBatch(Request[Batch]):
    """Carry out a preview, but for any session that was used since. It goes on without the caller.

    To archive needs `confirmNoOtherRunner`. A repeat starts nothing more.
    """

    id: Id
    confirm_no_other_runner: bool = False


@method("tidy.stop", Scope.WRITE)
class StopBatch(Request[Batch]):
    """End a batch after the sessions that it is at."""

    id: Id


@method("tidy.undo", Scope.WRITE)
class UndoBatch(Request[Batch]):
    """Stop a batch, and start one that takes back what it did.

    To undo a restore is to archive, which needs `confirmNoOtherRunner`.
    """

    id: Id
    confirm_no_other_runner: bool = False


@method("tidy.get", Scope.WRITE)
class GetBatch(Request[Batch]):
    """Give a batch with its steps."""

    id: Id


@method("tidy.list", Scope.WRITE, under="batches")
class ListBatches(Request[list[Batch]]):
    """Give the newest batches. A single archive is a batch of one."""

    limit: Count = 20
