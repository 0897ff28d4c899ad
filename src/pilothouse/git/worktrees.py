"""Making the worktrees of chats, knowing them again, and deleting them."""

import asyncio
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from secrets import token_hex

from pilothouse.errors import Reason, RefusedError
from pilothouse.git import repository
from pilothouse.git.command import GitError
from pilothouse.git.repository import Repository
from pilothouse.git.worktree_note import BRANCH_PREFIX, OUR_BRANCH, Note, note_of
from pilothouse.git.worktree_setup import Setup

_POINTER = ".path"
"""The ending of a file in the usual folder that names a worktree which was put elsewhere."""


@dataclass(frozen=True)
class Plan:
    """A worktree that is about to be made."""

    origin: Repository
    commit: str
    root: Path
    branch: str
    usual_parent: Path

    @property
    def cwd(self) -> Path:
        return folder if (folder := self.root / self.origin.prefix).is_dir() else self.root

    def claim(self) -> None:
        """From here on the folder is ours, so a failure calls for `undo`."""
        with _as_failure():
            self.usual_parent.mkdir(parents=True, exist_ok=True)
            if os.path.lexists(self.root):
                raise _failed(f"{self.root} is taken. Name a path that does not exist yet.")
            self.root.mkdir()

    async def make(self, secrets: Sequence[Path], *, with_changes: bool) -> list[str]:
        """Say what came along and what did not."""
        origin, setup = self.origin, Setup(self.origin, secrets, with_changes=with_changes)
        with _as_failure():
            if self.root.parent != self.usual_parent:
                _pointer(self.usual_parent, self.branch).write_bytes(os.fsencode(self.root))
            bases = (*filter(None, [await origin.branch()]), *(note_of(origin) or Note()).bases)
            note = Note(self.commit, self.branch, bases, str(origin.root))
            adding = "worktree", "add", "--no-checkout", "-b", self.branch
            await origin.ask(*adding, "--", str(self.root), self.commit)
            made = await repository.require(self.root)
            await made.git("reset", "--hard")  # Its configuration may have filters of its own.
            await setup.fill(origin, made, note)
        return list(setup.notices())

    async def undo(self) -> None:
        with suppress(GitError):
            twice = "--force", "--force"  # Git locks it while it is being made.
            await self.origin.ask("worktree", "remove", *twice, "--", str(self.root), check=False)
            await self.origin.ask("branch", "-D", self.branch, check=False)
        await asyncio.to_thread(shutil.rmtree, self.root, ignore_errors=True)
        with suppress(OSError):
            _pointer(self.usual_parent, self.branch).unlink()


async def plan(cwd: str, path: str | None, usual_parent: Path) -> Plan:
    """Plan to check out the HEAD of a folder's repository elsewhere, on a new branch."""
    with _as_failure():
        origin = await repository.require(cwd, Reason.WORKTREE_FAILED)
        commit = await origin.commit_of("HEAD")
    if (await origin.ask("config", "core.hooksPath", check=False)).text != os.devnull:
        raise _failed("A worktree needs Git 2.31 or later, since an older one would run hooks.")
    if not commit:
        raise _failed("That repository has no commit yet. Make one, or do without a worktree.")
    name, project = token_hex(4), _main(origin).root.name.removesuffix(".git")
    root = Path(path).expanduser() if path else usual_parent / f"{project}-{name}"
    if path and not (root.is_absolute() and root.parent.is_dir()):
        raise _failed(f"There is no folder {root.parent} to put it in. Give a whole path.")
    return Plan(origin, commit, root, BRANCH_PREFIX + name, usual_parent)


@dataclass(frozen=True)
class Made:
    """A worktree that we made."""

    repository: Repository
    branch: str
    note: Note

    @property
    def main(self) -> Repository:
        return _main(self.repository)

    async def delete(self, usual_parent: Path) -> bool:
        """Delete it with whatever it holds, and say whether its branch went too."""
        await self.main.ask("worktree", "remove", "--force", "--", str(self.repository.root))
        _pointer(usual_parent, self.branch).unlink(missing_ok=True)
        await self.main.ask("branch", "-D", self.branch, check=False)
        return not await self.main.commit_of(f"refs/heads/{self.branch}")


def may_be_at(root: Path) -> bool:
    return os.path.isfile(root / ".git")  # noqa: PTH113


def roots_in(usual_parent: Path) -> list[Path]:
    """Give the worktrees that are there, or that were put elsewhere."""
    found = []
    for entry in usual_parent.glob("*"):
        with suppress(OSError):
            root = Path(os.fsdecode(entry.read_bytes())) if entry.suffix == _POINTER else entry
            if may_be_at(root):
                found.append(root.resolve())
    return found


async def made_at(root: Path) -> Made | None:
    """One that has no note is known by its name, or by that of its branch."""
    found = await repository.find(root)
    if not found or found.root != root or found.git_dir == found.common_dir:
        return None
    if (note := note_of(found)) and note.branch:
        return Made(found, note.branch, note)
    for name in (await found.branch() or "", BRANCH_PREFIX + root.name[-8:]):
        if re.match(OUR_BRANCH, name) and await found.commit_of(f"refs/heads/{name}"):
            return Made(found, name, Note())
    return None


async def base_of(repository: Repository) -> str | None:
    """Give the short name of the branch that a worktree came from, if that still exists.

    Where it was another worktree's and has gone, it is the one that that came from. For a worktree
    with no note, it is the main worktree's branch.
    """
    if repository.git_dir == repository.common_dir:
        return None
    note = note_of(repository)
    for name in note.bases if note else [await _main(repository).branch()]:
        if name and await repository.commit_of(f"refs/heads/{name}"):
            return name
    return None


def _main(linked: Repository) -> Repository:
    """Where the main worktree's place is not known, its `root` is the Git directory."""
    common = linked.common_dir
    root = common.parent if common.name == ".git" else common
    return linked if linked.git_dir == common else replace(linked, root=root, git_dir=common)


def _pointer(usual_parent: Path, branch: str) -> Path:
    return usual_parent / (branch + _POINTER)


@contextmanager
def _as_failure() -> Iterator[None]:
    try:
        yield
    except (GitError, OSError) as error:
        raise _failed(f"The worktree could not be made. {error}") from error


def _failed(words: str) -> RefusedError:
    return RefusedError(Reason.WORKTREE_FAILED, words)
