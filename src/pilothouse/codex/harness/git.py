"""The little that we ask of Git: a worktree for a branch, and whether a revision exists."""

import asyncio
import os
import secrets
import subprocess
from pathlib import Path
from typing import NamedTuple

from pilothouse.errors import Reason, RefusedError
from pilothouse.text import one_line

_SECONDS = 300


class Worktree(NamedTuple):
    root: Path
    cwd: Path
    branch: str


async def add_worktree(cwd: str, path: str | None, usual_parent: Path) -> Worktree:
    """Check out the HEAD of a folder's repository elsewhere, on a new branch."""
    repository = await _repository(cwd, Reason.WORKTREE_FAILED)
    if not await _has_commit(cwd, "HEAD"):
        raise _failed(
            "That repository has no commit yet. Make one, or continue without a worktree."
        )
    name = secrets.token_hex(4)
    root = Path(path).expanduser() if path else usual_parent / f"{repository.name}-{name}"
    if os.path.lexists(root):
        raise _failed(f"{root} is taken. Name a path that does not exist yet.")
    if path and not (root.is_absolute() and root.parent.is_dir()):
        raise _failed(f"There is no folder {root.parent} to put it in. Give a whole path.")
    # It is detached at first, since Git would keep the branch of a worktree that it failed to make.
    added = await _git(cwd, "worktree", "add", "--detach", "--", str(root), "HEAD")
    if added.returncode:
        raise _failed(f"Git could not make it: {one_line(added.stderr)[-300:]}")
    branch = f"pilothouse-{name}"
    switched = await _git(str(root), "switch", "--create", branch)
    if switched.returncode:
        await _git(cwd, "worktree", "remove", "--force", "--", str(root))
        raise _failed(f"Git could not make its branch: {one_line(switched.stderr)[-300:]}")
    same_folder = root / (await _git(cwd, "rev-parse", "--show-prefix")).stdout.removesuffix("\n")
    return Worktree(root, same_folder if same_folder.is_dir() else root, branch)


async def require_reviewable(cwd: str, revision: str | None) -> None:
    """Codex would spend a turn on finding out."""
    await _repository(cwd, Reason.BAD_PARAMS)
    if revision and not await _has_commit(cwd, revision):
        words = f"Git knows no branch or commit {one_line(revision)[:80]!r} here. Check its name."
        raise RefusedError(Reason.BAD_PARAMS, words)


async def _repository(cwd: str, reason: Reason) -> Path:
    found = await _git(cwd, "rev-parse", "--show-toplevel")
    if found.returncode:
        raise RefusedError(reason, f"That needs a Git repository, and {cwd} is not in one.")
    return Path(found.stdout.removesuffix("\n"))


async def _has_commit(cwd: str, revision: str) -> bool:
    found = await _git(cwd, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    return found.returncode == 0


async def _git(cwd: str, *arguments: str) -> subprocess.CompletedProcess[str]:
    # This runs outside any sandbox, and a turn may have written the repository's hooks.
    command = ["git", "-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false"]
    try:
        return await asyncio.to_thread(
            subprocess.run,
            [*command, *arguments],
            cwd=cwd,
            env={name: value for name, value in os.environ.items() if not name.startswith("GIT_")},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_SECONDS,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise _failed("Git could not be run, or did not finish. Check that `git` works.") from error


def _failed(words: str) -> RefusedError:
    return RefusedError(Reason.WORKTREE_FAILED, words)
