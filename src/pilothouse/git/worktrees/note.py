"""What we note in the Git directory of a worktree that we made, and of each of its submodules."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, NamedTuple
from urllib.parse import quote, unquote_to_bytes

import msgspec
from msgspec import Meta

from pilothouse.git.repository import Repository
from pilothouse.state import write_atomically

BRANCH_PREFIX = "pilothouse-"
OUR_BRANCH = rf"^{BRANCH_PREFIX}[0-9a-f]{{8}}\Z"
GITLINK = b"160000"
_FILE = "pilothouse.json"
_FIELDS_BEFORE_PATH = {b"1": 8, b"u": 10, b"?": 1}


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


class Change(NamedTuple):
    """A line of `git status --porcelain=v2`. Another repository's path ends with a slash."""

    facts: tuple[bytes, ...]
    path: bytes

    @property
    def id(self) -> str:
        return hashlib.sha256(b" ".join((*self.facts, self.path))).hexdigest()

    @property
    def mode(self) -> bytes | None:
        """Give that of a tracked file, as it is in the folder."""
        return None if self.facts[0] == b"?" else self.facts[5 + (self.facts[0] == b"u")]

    @property
    def staged(self) -> bytes | None:
        """Give a line for `git update-index --index-info`."""
        if self.facts[0] != b"1" or self.facts[1].startswith(b"."):
            return None
        return b"%s %s\t%s" % (self.facts[4], self.facts[7], self.path)

    def content(self, root: Path) -> str:
        """Give a digest of what the folder has there."""
        file = root / os.fsdecode(self.path)
        with suppress(OSError):
            if file.is_symlink():
                return hashlib.sha256(os.fsencode(file.readlink())).hexdigest()
            if file.is_file():
                with file.open("rb") as opened:
                    return hashlib.file_digest(opened, "sha256").hexdigest()
        return ""


async def changes_in(repository: Repository) -> list[Change]:
    all_of_them = "--untracked-files=all", "--ignore-submodules=dirty", "--no-renames"
    lines = (await repository.git("status", "--porcelain=v2", "-z", *all_of_them)).fields
    split = (line.split(b" ", n) for line in lines if (n := _FIELDS_BEFORE_PATH.get(line[:1])))
    return [Change(tuple(facts), path) for *facts, path in split]


async def gitlinks_in(repository: Repository) -> dict[str, str]:
    """Give each submodule's commit by its path, without `.gitmodules`, which a turn can write."""
    entries = (await repository.ask("ls-files", "-z", "--stage")).fields
    split = (os.fsdecode(each).split("\t", 1) for each in entries if each.startswith(GITLINK))
    return {path: facts.split()[1] for facts, path in split}
