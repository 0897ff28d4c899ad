"""Knowing the worktrees that we made, and deleting them."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pilothouse.git import repository
from pilothouse.git.repository import Repository
from pilothouse.git.worktrees.note import BRANCH_PREFIX, OUR_BRANCH, Note, note_of

_POINTER = ".path"
"""The ending of a file in the usual folder that names a worktree which was put elsewhere."""


@dataclass(frozen=True)
class Made:
    """A worktree that we made."""

    repository: Repository
    branch: str
    note: Note

    @property
    def main(self) -> Repository:
        return main_of(self.repository)

    async def delete(self, usual_parent: Path) -> bool:
        """Delete it with whatever it holds, and say whether its branch went too."""
        await self.main.ask("worktree", "remove", "--force", "--", str(self.repository.root))
        pointer_to(usual_parent, self.branch).unlink(missing_ok=True)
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
    for name in note.bases if note else [await main_of(repository).branch()]:
        if name and await repository.commit_of(f"refs/heads/{name}"):
            return name
    return None


def main_of(linked: Repository) -> Repository:
    """Where the main worktree's place is not known, its `root` is the Git directory."""
    common = linked.common_dir
    root = common.parent if common.name == ".git" else common
    return linked if linked.git_dir == common else replace(linked, root=root, git_dir=common)


def pointer_to(usual_parent: Path, branch: str) -> Path:
    return usual_parent / (branch + _POINTER)
