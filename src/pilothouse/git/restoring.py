"""Putting files back as a snapshot has them, where nobody else has changed them."""

import asyncio
import os
import stat
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from pilothouse.errors import Reason
from pilothouse.git.diffs import Edit, Edits, Version
from pilothouse.git.paths import refusal
from pilothouse.git.snapshots import Snapshot, SnapshotStore


async def plan(store: SnapshotStore, now: Snapshot, series: Sequence[Edits]) -> Edits:
    """Give the edits that undo a series, or refuse if they would undo anyone else's too."""
    present = await store.versions(now)
    wanted, expected = dict[bytes, Version | None](), dict[bytes, Version | None]()
    theirs = set[bytes]()
    for edits in series:
        for path, edit in edits.items():
            if expected.get(path, edit.old) != edit.old:  # It was changed between two turns.
                theirs.add(path)
            wanted.setdefault(path, edit.old)
            expected[path] = edit.new
    undoing = {p: Edit(present.get(p), old) for p, old in wanted.items() if present.get(p) != old}
    theirs |= {path for path, edit in undoing.items() if edit.old != expected[path]}
    theirs |= await asyncio.to_thread(_in_the_way, store.repository.root, undoing)
    if refused := theirs & undoing.keys() | wanted.keys() & now.left_out.keys():
        words = (
            "Nothing was restored, because someone else has changed {files} since. "
            "Restore the other files by themselves."
        )
        raise refusal(Reason.CHANGED_SINCE, words, refused)
    return undoing


async def carry_out(store: SnapshotStore, edits: Edits) -> set[bytes]:
    """Give the files that were spared: they only seemed new because they lost their ignore rule."""
    await store.trees_of(edits)  # Nothing may change unless all the content is there.
    rules = {path: edit for path, edit in edits.items() if path.endswith(b".gitignore")}
    spared = set[bytes]()
    if rules:
        await _write(store, rules)
        spared = await store.ignored([p for p, e in edits.items() if not e.new and p not in rules])
    await _write(store, {p: e for p, e in edits.items() if p not in rules and p not in spared})
    return spared


async def _write(store: SnapshotStore, edits: Edits) -> None:
    root = store.repository.root
    permissions = await asyncio.to_thread(_permissions, root, edits)
    await store.write_files(edits)
    await asyncio.to_thread(_keep_private, permissions)


def _in_the_way(root: Path, edits: Edits) -> set[bytes]:
    """Give the files in whose place is something that no snapshot has. Git would destroy that."""
    known = {root / os.fsdecode(path) for path, edit in edits.items() if edit.old}
    return {
        path
        for path, edit in edits.items()
        if edit.new and not edit.old and not known.issuperset(_occupants(root, path))
    }


def _occupants(root: Path, path: bytes) -> Iterator[Path]:
    place = root
    for part in PurePosixPath(os.fsdecode(path)).parts:
        if (place := place / part).is_symlink() or (place.exists() and not place.is_dir()):
            yield place
            return
    yield from (each for each in place.rglob("*") if each.is_symlink() or not each.is_dir())


def _permissions(root: Path, paths: Collection[bytes]) -> dict[Path, int]:
    found = {}
    for path in paths:
        with suppress(OSError):
            if stat.S_ISREG(mode := (file := root / os.fsdecode(path)).lstat().st_mode):
                found[file] = mode
    return found


def _keep_private(before: Mapping[Path, int]) -> None:
    """Git makes each file anew, so one that only its owner could read would be open to all."""
    for file, old_mode in before.items():
        closed = (0 if old_mode & stat.S_IRGRP else stat.S_IRWXG) | (
            0 if old_mode & stat.S_IROTH else stat.S_IRWXO
        )
        with suppress(OSError):
            if closed and stat.S_ISREG(mode := file.lstat().st_mode):
                file.chmod(stat.S_IMODE(mode) & ~closed)
