"""What we note in the Git directory of a worktree that we made, and of each of its submodules."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated
from urllib.parse import quote, unquote_to_bytes

import msgspec
from msgspec import Meta

from pilothouse.git.repository import Repository
from pilothouse.state import write_atomically

BRANCH_PREFIX = "pilothouse-"
OUR_BRANCH = rf"^{BRANCH_PREFIX}[0-9a-f]{{8}}\Z"
_FILE = "pilothouse.json"


class Note(msgspec.Struct, frozen=True, omit_defaults=True):
    commit: Annotated[str, Meta(pattern=r"^[0-9a-f]{40,64}\Z")] | None = None
    """Where it started."""
    branch: Annotated[str, Meta(pattern=OUR_BRANCH)] | None = None
    bases: tuple[str, ...] = ()
    """The branch that it came from and, if that is one of ours, the bases of that."""
    origin: str | None = None
    """The worktree that it was made of."""
    carried: dict[str, str] = {}
    """The content of each uncommitted change that it started with, by the change's `id`."""
    listed: dict[str, int] = {}
    """The time of each ignored file that was copied there, by its quoted path."""

    def edited(self, root: Path) -> list[Path]:
        """Give the `listed` files that were written since, which Git does not see."""
        files = {root / os.fsdecode(unquote_to_bytes(p)): at for p, at in self.listed.items()}
        return [
            file
            for file, at in files.items()
            if os.path.lexists(file)
            and file.lstat().st_mtime_ns != at
            and file.parent.resolve() == file.parent
        ]

    def write(self, repository: Repository) -> None:
        write_atomically(repository.git_dir / _FILE, msgspec.json.encode(self))


def times_of(root: Path, paths: Iterable[Path]) -> dict[str, int]:
    return {quote(os.fsencode(path)): (root / path).lstat().st_mtime_ns for path in paths}


def note_of(repository: Repository) -> Note | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode((repository.git_dir / _FILE).read_bytes(), type=Note)
    return None
