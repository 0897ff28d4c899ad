"""The shapes of changes to files. Paths start at the top of the repository."""

from typing import Literal, TypeAlias

from pilothouse.protocol.shape import MIB, Shape

LARGEST_FILE = 20 * MIB
MOST_FILES_LISTED = 5000
LINES_A_PAGE = 1000
LONGEST_LINE = 5000

FileStatus: TypeAlias = Literal["added", "modified", "deleted", "renamed"]
FileMode: TypeAlias = Literal["file", "executable", "link", "repository"]
LineKind: TypeAlias = Literal["hunk", "context", "added", "removed", "note"]
Omission: TypeAlias = Literal["large", "repository", "unreadable"]


class ChangedFile(Shape):
    """`added` and `removed` count lines. A `mode` is given only if it changed or is no `file`."""

    path: str
    status: FileStatus
    added: int
    removed: int
    old_path: str | None = None
    binary: bool = False
    mode: FileMode | None = None
    old_mode: FileMode | None = None


class LeftOut(Shape):
    """Something whose changes are neither shown nor undone."""

    path: str
    why: Omission


class ChangingTurn(Shape):
    """A turn that changed files, or a restore. Either can be undone by its `run_id`."""

    run_id: str
    at_ms: int
    files: int
    is_restore: bool = False
    prompt: str | None = None


class Changes(Shape):
    files: list[ChangedFile]
    root: str
    """The top of the repository, on its host."""
    more: int = 0
    """How many further files changed."""
    left_out: list[LeftOut] = []
    turns: list[ChangingTurn] = []
    """All of the chat's, oldest first."""
    notices: list[str] = []


class DiffLine(Shape):
    """`old` and `new` are its numbers on each side. Its `text` keeps a carriage return."""

    kind: LineKind
    text: str
    old: int | None = None
    new: int | None = None


class FileDiff(Shape):
    file: ChangedFile
    lines: list[DiffLine]
    next_offset: int | None = None


class Restored(Shape):
    ok: bool
    paths: list[str]
    undo_run_id: str | None = None
    """To restore to before it undoes this. There is none if no file had to change."""
    notices: list[str] = []
