"""The preview of a move, and the operations of which a gateway makes one."""

from typing import Annotated, TypeAlias

from msgspec import Meta

from pilothouse.protocol.catalog import LOCAL_HOST_ID, MovedFrom
from pilothouse.protocol.chat import Branched, HistoryKind
from pilothouse.protocol.methods.base import Folder, OnHost, Request, method, operation
from pilothouse.protocol.moves import (
    LARGEST_CHUNK,
    Commits,
    Departure,
    Landing,
    MovePreview,
    Parcel,
    PartName,
    Size,
)
from pilothouse.protocol.scopes import Scope
from pilothouse.protocol.shape import Id, Shape

MoveId: TypeAlias = Annotated[str, Meta(pattern=r"^[0-9a-f]{32}\Z")]
Chunk: TypeAlias = Annotated[bytes, Meta(max_length=LARGEST_CHUNK)]


@method("sessions.move.preview", Scope.WRITE, audit={"move-session": "Continued a session"})
class PreviewMove(Request[MovePreview]):
    """Say what `sessions.catalog.continue` or `chat.branch` would take to `toHostId`.

    Name either a thread or a chat. It refuses as the move would, and changes nothing.
    """

    to_host_id: Id
    host_id: Id = LOCAL_HOST_ID
    thread_id: Id | None = None
    source_home_id: Id | None = None
    at_turn: Id | None = None
    session_key: Id | None = None
    before_run_id: Id | None = None
    history: HistoryKind | None = None
    cwd: Folder | None = None
    provider: Id | None = None
    model: Id | None = None


class Start(Shape):
    """What a moved branch starts from: a thread, or else a chat."""

    history: HistoryKind
    thread_id: str | None = None
    home_id: str | None = None
    at_turn: str | None = None
    chat_key: str | None = None
    before_turn_id: str | None = None
    before_message_id: str | None = None


class Terms(Shape):
    """What the operator has named for the destination."""

    cwd: str | None = None
    provider: str | None = None
    model: str | None = None


@operation("query")
class DescribeMove(OnHost[Departure]):
    """Say what would leave."""

    start: Start


@operation("query")
class PlanMove(OnHost[Landing]):
    """Say where it would arrive, or refuse if it could not."""

    departure: Departure
    terms: Terms


@operation()
class PackMove(OnHost[Parcel]):
    """Write the parcel, without the commits that the destination knows."""

    id: MoveId
    start: Start
    known_commits: Commits


@operation()
class ExpectParcel(OnHost[None]):
    """Make room for a parcel, or refuse."""

    id: MoveId
    parcel: Parcel
    clone: str


@operation("query")
class ReadParcel(OnHost[Chunk]):
    id: MoveId
    part: PartName
    offset: Size
    size: Annotated[int, Meta(ge=1, le=LARGEST_CHUNK)]


@operation()
class WriteParcel(OnHost[None]):
    id: MoveId
    part: PartName
    offset: Size
    chunk: Chunk


@operation()
class UnpackMove(OnHost[Branched]):
    """Check the parcel, and make of it a whole branch or nothing."""

    id: MoveId
    parcel: Parcel
    terms: Terms
    moved_from: MovedFrom


@operation()
class DropParcel(OnHost[None]):
    id: MoveId
