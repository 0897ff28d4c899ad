"""Sorting the files of a folder into those that a snapshot takes, and those that it leaves out."""

import os
import stat
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from pilothouse.errors import Reason, RefusedError
from pilothouse.git.paths import lying_in
from pilothouse.protocol.changes import LARGEST_FILE, Omission
from pilothouse.protocol.shape import MIB

MOST_FILES = 500_000
MOST_BYTES = 4096 * MIB


@dataclass
class Survey:
    to_read: list[bytes] = field(default_factory=list)
    """Some may have been deleted."""
    to_drop: list[bytes] = field(default_factory=list)
    left_out: dict[bytes, Omission] = field(default_factory=dict)
    size: int = 0


def survey(root: Path, paths: Iterable[bytes], secrets: Sequence[Path]) -> Survey:
    """`paths` may have changed. One that ends with a slash is another repository."""
    top, found = os.fsencode(root) + b"/", Survey()
    is_secret = lying_in(secrets, root)

    @cache
    def is_behind_link(folder: bytes) -> bool:
        return bool(folder) and (os.path.islink(top + folder) or is_behind_link(_parent(folder)))  # noqa: PTH114

    for path in paths:
        if path.endswith(b"/"):
            found.left_out[path[:-1]] = "repository"
        elif is_secret(path) or is_behind_link(_parent(path)):
            found.to_drop.append(path)
        elif isinstance(verdict := _size_of(top + path), int):
            found.to_read.append(path)
            found.size += verdict
        else:
            found.to_drop.append(path)
            if verdict:
                found.left_out[path] = verdict
        if found.size > MOST_BYTES or len(found.to_read) > MOST_FILES:
            raise RefusedError(
                Reason.NO_SNAPSHOT,
                f"The folder has over {MOST_FILES:,} files or {MOST_BYTES // MIB // 1024} GiB to "
                "keep. Add what is generated to .gitignore.",
            )
    return found


def _parent(path: bytes) -> bytes:
    return path.rpartition(b"/")[0]


def _size_of(path: bytes) -> int | Omission | None:
    """Give None for what is no file."""
    try:
        facts = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return 0
    except OSError:
        return "unreadable"
    if stat.S_ISLNK(facts.st_mode):
        return 0
    if not stat.S_ISREG(facts.st_mode):
        return None
    if facts.st_size > LARGEST_FILE:
        return "large"
    return facts.st_size if os.access(path, os.R_OK) else "unreadable"
