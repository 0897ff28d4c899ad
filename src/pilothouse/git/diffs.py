"""Reading Git's diffs. No I/O."""

import io
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TypeAlias

from pilothouse.errors import Reason, RefusedError
from pilothouse.git.command import shown
from pilothouse.protocol.changes import (
    LINES_A_PAGE,
    LONGEST_LINE,
    ChangedFile,
    DiffLine,
    FileDiff,
    FileMode,
    FileStatus,
)

PLAIN = "--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=dirty"
COUNTED = *PLAIN, "--raw", "--numstat", "--find-renames", "--no-abbrev", "-z"
PATCH = *PLAIN, "--patch", "--find-renames", "--unified=3"

_MODES: dict[str, FileMode] = {"100755": "executable", "120000": "link", "160000": "repository"}
_STATUSES: dict[str, FileStatus] = {"A": "added", "D": "deleted", "R": "renamed"}
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")


class Version(NamedTuple):
    mode: str
    blob: str


class Edit(NamedTuple):
    """None is a file that does not exist."""

    old: Version | None
    new: Version | None


Edits: TypeAlias = dict[bytes, Edit]


class Counted(NamedTuple):
    file: ChangedFile
    paths: list[bytes]
    """The file's own and, before that, the one that it was renamed from."""


def edits_in(fields: Sequence[bytes]) -> Edits:
    """Read `--raw -z` with no renames."""
    return {path: _edit(raw) for raw, path in zip(fields[::2], fields[1::2], strict=True)}


def combined(series: Iterable[Edits]) -> Edits:
    """Give each file as it was before its first edit, and after its last."""
    total = Edits()
    for edits in series:
        for path, edit in edits.items():
            total[path] = Edit(total.get(path, edit).old, edit.new)
    return total


def counted_in(fields: Iterable[bytes]) -> list[Counted]:
    """Read the output of `COUNTED`, which has all raw records before the counts."""
    rest, records, found = iter(fields), dict[bytes, tuple[bytes, list[bytes]]](), []
    for field in rest:
        if field.startswith(b":"):
            paths = list(islice(rest, 2 if b" R" in field else 1))
            records[paths[-1]] = field, paths
            continue
        added, removed, path = field.split(b"\t", 2)
        raw, paths = records[path or list(islice(rest, 2))[-1]]
        found.append(Counted(_file(raw, paths, added, removed), paths))
    return found


def named(files: Iterable[Counted], path: str) -> Counted:
    for each in files:
        if path in (each.file.path, each.file.old_path):
            return each
    raise not_among_changes(path)


def not_among_changes(path: str) -> RefusedError:
    words = f"{path[:200]!r} is not among those changes. Name a file as their list does."
    return RefusedError(Reason.NOT_FOUND, words)


class _Start(NamedTuple):
    offset: int = 0
    byte: int = 0
    old: int = 0
    new: int = 0


class Patch:
    """It notes places to start from, so that a page does not parse all those before it again."""

    def __init__(self, text: bytes = b"") -> None:
        self._text = text
        self._starts = [_Start()]

    def page(self, file: ChangedFile, offset: int) -> FileDiff:
        start = self._starts[bisect_right(self._starts, offset, key=lambda each: each.offset) - 1]
        skipped = offset - start.offset
        lines = list(islice(self._lines(start), skipped, skipped + LINES_A_PAGE + 1))
        onward = offset + LINES_A_PAGE if len(lines) > LINES_A_PAGE else None
        return FileDiff(file, lines[:LINES_A_PAGE], onward)

    def _lines(self, start: _Start) -> Iterator[DiffLine]:
        offset, _, old, new = start
        for byte, raw in _hunks(self._text, start.byte):
            if offset >= self._starts[-1].offset + LINES_A_PAGE:
                self._starts.append(_Start(offset, byte, old, new))
            line = raw.removesuffix(b"\n").decode(errors="backslashreplace")
            sign, text = line[:1], line[1 : LONGEST_LINE + 1]
            if hunk := _HUNK.match(line):
                old, new = (int(number) - 1 for number in hunk.groups())
                yield DiffLine("hunk", sign + text)
            elif sign == "+":
                yield DiffLine("added", text, new=(new := new + 1))
            elif sign == "-":
                yield DiffLine("removed", text, old=(old := old + 1))
            elif sign == "\\":
                yield DiffLine("note", text.strip())
            else:
                yield DiffLine("context", text, old := old + 1, new := new + 1)
            if (clipped := len(line) - 1 - LONGEST_LINE) > 0:
                yield DiffLine("note", f"That line has {clipped:,} more characters.")
            offset += 1 + (clipped > 0)


def _edit(raw: bytes) -> Edit:
    old_mode, new_mode, old_blob, new_blob, _ = raw[1:].decode().split()
    sides = Version(old_mode, old_blob), Version(new_mode, new_blob)
    return Edit(*(side if int(side.mode) else None for side in sides))


def _file(raw: bytes, paths: list[bytes], added: bytes, removed: bytes) -> ChangedFile:
    status = _STATUSES.get(raw.split()[-1][:1].decode(), "modified")
    old, new = (side and _MODES.get(side.mode, "file") for side in _edit(raw))
    is_binary, has_new_mode = added == b"-", bool(old and new) and old != new
    return ChangedFile(
        path=shown(paths[-1]),
        status=status,
        added=0 if is_binary else int(added),
        removed=0 if is_binary else int(removed),
        old_path=shown(paths[0]) if status == "renamed" else None,
        binary=is_binary,
        mode=(new or old) if has_new_mode or (new or old) != "file" else None,
        old_mode=old if has_new_mode else None,
    )


def _hunks(patch: bytes, start: int) -> Iterator[tuple[int, bytes]]:
    """A file that became a link has two patches. One that became a folder is followed by others."""
    lines, is_in_hunks = io.BytesIO(patch), bool(start)
    header = lines.readline()
    lines.seek(start or len(header))
    for line in lines:
        if line.startswith(b"diff "):
            if line != header:
                return
            is_in_hunks = False
        elif is_in_hunks := is_in_hunks or line.startswith(b"@@"):
            yield lines.tell() - len(line), line
