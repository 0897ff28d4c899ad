"""The shapes of changes to files. Paths start at the top of the repository."""

from typing import Literal, TypeAlias

from pilothouse.protocol.shape import MIB, Shape
from pilothouse.text import one_safe_line

LARGEST_FILE = 20 * MIB
MOST_FILES_LISTED = 5000
LINES_A_PAGE = 1000
LONGEST_LINE = 5000

FileStatus: TypeAlias = Literal["added", "modified", "deleted", "renamed"]
FileMode: TypeAlias = Literal["file", "executable", "link", "repository"]
LineKind: TypeAlias = Literal["hunk", "context", "added", "removed", "note"]
Omission: TypeAlias = Literal["large", "repository", "unreadable", "ignored"]

_SIGNS = {"hunk": "", "context": " ", "added": "+", "removed": "-", "note": "\\ "}
_WHY = {
    "large": f"which has over {LARGEST_FILE // MIB} MiB",
    "repository": "which is a repository of its own",
    "unreadable": "which cannot be read",
    "ignored": "which was there before, but ignored",
}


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

    @property
    def described(self) -> str:
        name = f"{self.old_path} → {self.path}" if self.old_path else self.path
        size = "binary" if self.binary else f"+{self.added} -{self.removed}"
        mode = " → ".join(filter(None, [self.old_mode, self.mode]))
        return one_safe_line(f"{self.status:<8}  {name}  {size}  {mode}".rstrip())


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

    @property
    def caveats(self) -> list[str]:
        """Say all that the list lacks, or that may mislead."""
        more = [f"{self.more:,} more files changed."] * bool(self.more)
        left = (
            one_safe_line(f"Left out: {each.path}, {_WHY[each.why]}.") for each in self.left_out
        )
        return [*self.notices, *more, *left]


class DiffLine(Shape):
    """`old` and `new` are its numbers on each side. Its `text` keeps a carriage return."""

    kind: LineKind
    text: str
    old: int | None = None
    new: int | None = None

    @property
    def unified(self) -> str:
        return _SIGNS[self.kind] + self.text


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
