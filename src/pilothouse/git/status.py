"""The state of a user's worktree: what differs from its last commit, and what is under way."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pilothouse.errors import Reason, RefusedError
from pilothouse.git.diffs import Version
from pilothouse.git.repository import Repository

ABSENT, GITLINK = b"000000", b"160000"
_FIELDS_BEFORE_PATH = {b"1": 8, b"u": 10, b"?": 1}
_UNDER_WAY = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick or revert",
}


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


class Pending(NamedTuple):
    """A file that is not committed as it is."""

    committed: Version | None = None
    exists: bool = True
    is_tracked: bool = True
    is_staged: bool = False
    has_third_version: bool = False
    """The index holds one that is neither the last commit's nor the file's."""
    is_unmerged: bool = False


async def changes_in(repository: Repository, folder: str = "") -> list[Change]:
    options = "--porcelain=v2", "-z", "-uall", "--no-renames", "--ignore-submodules=dirty"
    lines = (await repository.git("status", *options, "--", folder or ".")).fields
    split = (line.split(b" ", n) for line in lines if (n := _FIELDS_BEFORE_PATH.get(line[:1])))
    return [Change(tuple(facts), path) for *facts, path in split]


async def pending(repository: Repository, folder: str = "") -> dict[bytes, Pending]:
    """Give the changes by file. After `git rm --cached`, one file has two."""
    found = dict[bytes, Pending]()
    for change in await changes_in(repository, folder):
        (kind, *facts), path = change
        if kind == b"1":
            (staged, unstaged), _, mode, _, _, blob, _ = facts
            found[path] = Pending(
                committed=Version(mode.decode(), blob.decode()) if mode != ABSENT else None,
                exists=change.mode != ABSENT,
                is_staged=staged not in b".",
                has_third_version=staged not in b".D" and unstaged not in b".",
            )
        elif kind == b"u":
            found[path] = Pending(exists=change.mode != ABSENT, is_unmerged=True)
        elif not path.endswith(b"/"):
            found[path] = found.get(path, Pending())._replace(exists=True, is_tracked=False)
    return found


async def gitlinks_in(repository: Repository) -> dict[str, str]:
    """Give each submodule's commit by its path, without `.gitmodules`, which a turn can write."""
    entries = (await repository.ask("ls-files", "-z", "--stage")).fields
    split = (os.fsdecode(each).split("\t", 1) for each in entries if each.startswith(GITLINK))
    return {path: facts.split()[1] for facts, path in split}


def under_way(repository: Repository) -> str | None:
    names = (what for name, what in _UNDER_WAY.items() if (repository.git_dir / name).exists())
    return next(names, None)


def require_nothing_under_way(repository: Repository) -> None:
    if what := under_way(repository):
        words = f"A {what} is in progress in {repository.root}. Finish or abort it first."
        raise RefusedError(Reason.GIT_BUSY, words)
