"""Worktrees for chats."""

import os
import secrets
from pathlib import Path
from typing import NamedTuple

from pilothouse.errors import Reason, RefusedError
from pilothouse.git import repository
from pilothouse.git.command import GitError


class Worktree(NamedTuple):
    root: Path
    cwd: Path
    branch: str


async def add(cwd: str, path: str | None, usual_parent: Path) -> Worktree:
    """Check out the HEAD of a folder's repository elsewhere, on a new branch."""
    try:
        return await _add(cwd, path, usual_parent)
    except GitError as error:
        raise _failed(str(error)) from error


async def _add(cwd: str, path: str | None, usual_parent: Path) -> Worktree:
    origin = await repository.require(cwd, Reason.WORKTREE_FAILED)
    if not await origin.commit_of("HEAD"):
        raise _failed(
            "That repository has no commit yet. Make one, or continue without a worktree."
        )
    name = secrets.token_hex(4)
    root = Path(path).expanduser() if path else usual_parent / f"{origin.root.name}-{name}"
    if os.path.lexists(root):
        raise _failed(f"{root} is taken. Name a path that does not exist yet.")
    if path and not (root.is_absolute() and root.parent.is_dir()):
        raise _failed(f"There is no folder {root.parent} to put it in. Give a whole path.")
    # It is detached at first, since Git would keep the branch of a worktree that it failed to make.
    added = await origin.git("worktree", "add", "--detach", "--", str(root), "HEAD", check=False)
    if added.status:
        raise _failed(f"Git could not make it: {added.cause}")
    branch = f"pilothouse-{name}"
    switched = await (await repository.require(root)).git("switch", "--create", branch, check=False)
    if switched.status:
        await origin.git("worktree", "remove", "--force", "--", str(root), check=False)
        raise _failed(f"Git could not make its branch: {switched.cause}")
    same_folder = root / origin.prefix
    return Worktree(root, same_folder if same_folder.is_dir() else root, branch)


def _failed(words: str) -> RefusedError:
    return RefusedError(Reason.WORKTREE_FAILED, words)
