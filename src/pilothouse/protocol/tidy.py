"""The shapes of what takes the disk, and of archiving many sessions. Times are epoch ms."""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta

from pilothouse.errors import RefusedError
from pilothouse.protocol.catalog import DEFAULT_HOME_ID, LOCAL_HOST_ID, HostError, Project
from pilothouse.protocol.shape import Id, Shape

MOST_IN_A_BATCH = 2000

Amount: TypeAlias = Annotated[int, Meta(ge=0, le=2**50)]
BatchAction: TypeAlias = Literal["archive", "restore"]
StepState: TypeAlias = Literal["waiting", "unsure", "done", "skipped", "undone"]


class Place(Shape, kw_only=True):
    """A thread's `thread_id` and `host_id` or, if there is none, a chat's `session_key`."""

    host_id: Id = LOCAL_HOST_ID
    thread_id: Id | None = None
    source_home_id: Id | None = None
    session_key: Id | None = None

    def __post_init__(self) -> None:
        if thread_id := (self.thread_id or "").strip().lower():
            self.thread_id, self.session_key = thread_id, None
        elif self.thread_id or not self.session_key:
            raise ValueError("Give `threadId` or `sessionKey`")

    @property
    def identity(self) -> str:
        home_id = self.source_home_id or DEFAULT_HOME_ID
        return self.session_key or f"{self.host_id} {home_id} {self.thread_id}"


class Stored(Place, kw_only=True):
    """A session on a disk. `bytes` is the size of its files, with its sub-agents' if not a chat."""

    host_id: Id
    bytes: Amount
    host_label: str = ""
    name: str | None = None
    project: Project | None = None
    active_at: Amount = 0
    archived: bool = False
    pinned: bool = False

    @classmethod
    def at(cls, place: Place) -> "Stored":
        """Give one of which nothing more is known."""
        return cls(
            host_id=place.host_id,
            thread_id=place.thread_id,
            source_home_id=place.source_home_id,
            session_key=place.session_key,
            bytes=0,
        )


class Rule(Shape, forbid_unknown_fields=True):
    """It fits the sessions that meet all of it. `project` is a project's id."""

    project: Id | None = None
    host_id: Id | None = None
    used_before: Amount | None = None
    larger_than: Amount | None = None

    def fits(self, session: Stored) -> bool:
        return (
            self.project in (None, session.project and session.project.id)
            and (self.used_before is None or session.active_at < self.used_before)
            and (self.larger_than is None or session.bytes > self.larger_than)
        )


class Amounts(Shape):
    sessions: int
    bytes: int

    def add(self, size: int, sessions: int = 1) -> None:
        self.sessions += sessions
        self.bytes += size


class Total(Shape):
    """What the sessions of a project or of a host take."""

    id: str
    label: str
    listed: Amounts
    archived: Amounts
    other_bytes: Amount = 0
    """What a host's other threads take, such as those of `codex exec`."""
    error: HostError | None = None
    """Why a host could not be measured."""

    @classmethod
    def empty(cls, id_: str, label: str) -> "Total":
        return cls(id_, label, Amounts(0, 0), Amounts(0, 0))

    def add(self, other: "Total") -> None:
        self.listed.add(other.listed.bytes, other.listed.sessions)
        self.archived.add(other.archived.bytes, other.archived.sessions)

    def count(self, session: Stored) -> None:
        (self.archived if session.archived else self.listed).add(session.bytes)


class HostDisk(Shape):
    """One host's part of a `Disk`. Of its chats it gives only the sizes, by their keys."""

    sessions: list[Stored]
    fitting: Amounts
    projects: list[Total]
    chat_bytes: dict[str, Amount]
    other_bytes: Amount = 0
    notices: list[str] = []


class Disk(Shape):
    """`sessions` are the largest of those that fit, and `fitting` counts them all.

    The totals are of all sessions, whether they fit or not. Projects come largest first.
    """

    sessions: list[Stored]
    fitting: Amounts
    projects: list[Total]
    hosts: list[Total]
    notices: list[str]


class Step(Shape):
    """One session of a batch. It is `unsure` while it is acted on, and if the answer was lost.

    One that is `skipped` has a refusal's `reason` and `message`.
    """

    session: Stored
    state: StepState
    reason: str | None = None
    message: str | None = None
    descendants: list[str] = []
    """The sub-agents that go with it."""
    revision: str | None = None
    """It changes whenever the session is used."""

    def skip(self, error: RefusedError) -> None:
        self.state, self.reason, self.message = "skipped", error.reason, str(error)


class Batch(Shape, kw_only=True):
    """Sessions that are archived or restored together. One that has `stopped` left some waiting.

    `name` is that of its first session, and `by` is who asked for it.
    """

    id: str
    action: BatchAction
    state: Literal["preview", "running", "stopped", "ended"]
    at_ms: int
    by: str
    waiting: Amounts
    unsure: Amounts
    done: Amounts
    skipped: Amounts
    undone: Amounts
    can_undo: bool = False
    name: str | None = None
    undoes: str | None = None
    """The id of the batch whose undo this is."""
    steps: list[Step] = []
    """A list of batches, and an event, leave them out."""
    notices: list[str] = []
    """What a preview lacks, such as the sessions of a host that is offline."""

    def amounts(self, state: StepState) -> Amounts:
        found: Amounts = getattr(self, state)
        return found

    @property
    def size(self) -> int:
        parts = self.waiting, self.unsure, self.done, self.skipped, self.undone
        return sum(part.sessions for part in parts)
