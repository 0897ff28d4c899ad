"""The little that we ask of Git: worktrees, whether a revision exists, and a folder's project."""

import asyncio
import os
import secrets
import subprocess
from pathlib import Path
from typing import NamedTuple

from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol import projects
from pilothouse.protocol.catalog import Project
from pilothouse.text import one_line

_SECONDS = 300
_LONGEST_CAUSE = 800


class Worktree(NamedTuple):
    root: Path
    cwd: Path
    branch: str


async def add_worktree(cwd: str, path: str | None, usual_parent: Path) -> Worktree:
    """Check out the HEAD of a folder's repository elsewhere, on a new branch."""
    repository = await _repository(cwd, Reason.WORKTREE_FAILED)
    if not await _has_commit(cwd, "HEAD", Reason.WORKTREE_FAILED):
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
        raise _failed(f"Git could not make it: {_cause(added)}")
    branch = f"pilothouse-{name}"
    switched = await _git(str(root), "switch", "--create", branch)
    if switched.returncode:
        await _git(cwd, "worktree", "remove", "--force", "--", str(root))
        raise _failed(f"Git could not make its branch: {_cause(switched)}")
    same_folder = root / (await _git(cwd, "rev-parse", "--show-prefix")).stdout.removesuffix("\n")
    return Worktree(root, same_folder if same_folder.is_dir() else root, branch)


async def require_reviewable(cwd: str, revision: str | None) -> None:
    """Codex would spend a turn on finding out."""
    await _repository(cwd, Reason.BAD_PARAMS)
    if revision and not await _has_commit(cwd, revision, Reason.BAD_PARAMS):
        words = f"Git knows no branch or commit {one_line(revision)[:80]!r} here. Check its name."
        raise RefusedError(Reason.BAD_PARAMS, words)


async def project_of(cwd: str) -> Project | None:
    """Know a repository by its remote, else by its first commit, else by its main folder."""

    async def ask(*arguments: str) -> str:
        # With no transport, a partial clone cannot run the command that it names for fetching.
        found = await _git(cwd, *arguments, GIT_ALLOW_PROTOCOL="none")
        return "" if found.returncode else found.stdout.removesuffix("\n")

    if not (common := await ask("rev-parse", "--git-common-dir")):
        return None
    if project := projects.of_remote(await ask("remote", "get-url", "origin")):
        return project
    folder = os.path.normpath(Path(cwd, common)).removesuffix(".git").rstrip(os.sep)
    first = await ask("rev-list", "--first-parent", "--max-parents=0", "HEAD", "--")
    return projects.of_history(first, folder) if first else projects.of_folder(folder)


async def _repository(cwd: str, reason: Reason) -> Path:
    found = await _git(cwd, "rev-parse", "--show-toplevel")
    if "not a git repository (or any" in found.stderr:
        raise RefusedError(reason, f"That needs a Git repository, and {cwd} is not in one.")
    if found.returncode:
        raise _unusable(found, reason)
    return Path(found.stdout.removesuffix("\n"))


async def _has_commit(cwd: str, revision: str, reason: Reason) -> bool:
    commit = f"{revision}^{{commit}}"
    found = await _git(cwd, "rev-parse", "--verify", "--quiet", "--end-of-options", commit)
    if found.returncode and found.stderr:  # It is quiet only about a name that it does not know.
        raise _unusable(found, reason)
    return found.returncode == 0


async def _git(cwd: str, *arguments: str, **variables: str) -> subprocess.CompletedProcess[str]:
    # This runs outside any sandbox, and a turn may have written the repository's hooks.
    command = ["git", "-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false"]
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        return await asyncio.to_thread(
            subprocess.run,
            [*command, *arguments],
            cwd=cwd,
            env=env | variables | {"LANGUAGE": "en"},  # Only Git's words tell its failures apart.
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        raise _failed(f"Git did not finish in {_SECONDS} seconds. Try again.") from error
    except OSError as error:
        raise _failed(
            f"Git could not be run: {error.filename or 'git'}: {error.strerror}. "
            "See that it is installed, and that the folder can be entered."
        ) from error
    except ValueError as error:
        raise _failed(f"Git cannot be given that name: {error}. Give another.") from error


def _unusable(result: subprocess.CompletedProcess[str], reason: Reason) -> RefusedError:
    return RefusedError(reason, f"Git refuses to work in this repository: {_cause(result)}")


def _cause(result: subprocess.CompletedProcess[str]) -> str:
    """Git's own words name the cause and often the fix, after any progress that it reported."""
    return one_line(result.stderr)[-_LONGEST_CAUSE:]


def _failed(words: str) -> RefusedError:
    return RefusedError(Reason.WORKTREE_FAILED, words)
