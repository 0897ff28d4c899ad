"""The shapes of a move: a branch that is made on another machine than its source's.

What one machine says of a move goes to another, so every field has a limit.
"""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta

from pilothouse.protocol.catalog import Project
from pilothouse.protocol.shape import KIB, MIB, Id, Shape

MOST_BYTES = 4096 * MIB  # Of a history, and of the commits that travel.
LARGEST_CHUNK = 512 * KIB
NEWEST_COMMITS = 500

Commit: TypeAlias = Annotated[str, Meta(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})\Z")]
Commits: TypeAlias = Annotated[list[Commit], Meta(max_length=2 * NEWEST_COMMITS)]
Digest: TypeAlias = Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]
Size: TypeAlias = Annotated[int, Meta(ge=0, le=2**53)]
Words: TypeAlias = Annotated[str, Meta(max_length=4096, pattern=r"^[^\0]*\Z")]
Sentences: TypeAlias = Annotated[list[Words], Meta(max_length=20)]
PartName: TypeAlias = Literal["history", "code"]


class Code(Shape):
    """A folder's repository."""

    project: Project
    prefix: Words
    """The folder, below the top of the repository."""
    branches: Sentences
    """Those that its work may be merged into, the likeliest first."""
    commits: Annotated[list[Commit], Meta(min_length=1, max_length=2 * NEWEST_COMMITS)]
    """HEAD and the newest of its ancestors, and then a sample of the older ones."""
    changed_files: Size
    checkout_bytes: Size


class StoredHistory(Shape):
    """A stored thread, as its agent describes it."""

    provider: Id
    model: Id | None
    version: Id
    """The oldest version of the agent that is sure to read all of it."""
    bytes: Size


class Departure(Shape, kw_only=True):
    """What is to leave a machine."""

    thread_id: Id
    home_id: Id
    title: Words
    prompt_title: Words | None
    cwd: Words
    history: StoredHistory
    last_turn_id: Id | None
    before_turn_id: Id | None
    is_full: bool
    omissions: Sentences
    lacks_tools: bool = True
    keeps_model: bool = False
    effort: Id | None = None
    code: Code | None = None
    staying: Sentences = []
    """What does not travel."""


class Landing(Shape):
    """Where a machine would put it."""

    cwd: Words
    """The clone that would get a worktree or, with no code, the folder to work in."""
    known_commits: Commits = []


class Part(Shape):
    bytes: Annotated[int, Meta(ge=0, le=MOST_BYTES)]
    sha256: Digest


class Parcel(Shape):
    """The files that travel."""

    departure: Departure
    parts: dict[PartName, Part]
    tip: Commit | None = None
    """It has the folder's files. Its parent has what was staged, and the parent of that is HEAD."""

    @property
    def bytes(self) -> int:
        return sum(part.bytes for part in self.parts.values())


class MovePreview(Shape):
    """What a move would take, and where to."""

    host_label: str
    cwd: str
    """The clone that gets a new worktree or, with no `project`, the folder to work in."""
    history_bytes: int
    travels: list[str]
    stays: list[str]
    project: Project | None = None
    commits: int = 0
    """How many the destination lacks, counted up to 500."""
    changed_files: int = 0


class MoveProgress(Shape):
    """`id` is that of the thread that moves, or the key of the chat."""

    id: str
    to_host_id: str
    stage: Literal["packing", "sending", "unpacking"]
    sent: int = 0
    total: int = 0
