"""Making a worktree, so that a failure leaves nothing behind."""

import asyncio
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from secrets import token_hex

from pilothouse.errors import Reason, RefusedError
from pilothouse.git import repository, transfer
from pilothouse.git.command import GitError
from pilothouse.git.repository import Repository
from pilothouse.git.worktrees.made import main_of, pointer_to
from pilothouse.git.worktrees.note import BRANCH_PREFIX, Note, note_of
from pilothouse.git.worktrees.setup import Setup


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

    @property
    def in_words(self) -> str:
        return f"This chat works in a new Git worktree, {self.root}, on the branch {self.branch}."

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
            bases = (*filter(None, [await origin.branch()]), *(note_of(origin) or Note()).bases)
            await self._check_out(setup, Note(self.commit, self.branch, bases, str(origin.root)))
        return [*setup.fate_of_changes(), *setup.notices()]

    async def make_of_moved(
        self, secrets: Sequence[Path], tip: str, branches: Sequence[str]
    ) -> list[str]:
        """All that came from another machine counts as its work, since no branch here has that."""
        origin, setup = self.origin, Setup(self.origin, secrets, with_changes=False)
        with _as_failure():
            bases = (*branches, *filter(None, [await origin.branch()]))
            made = await self._check_out(setup, Note(None, self.branch, bases, str(origin.root)))
            await transfer.restore_changes(made, tip)
        return list(setup.notices())

    async def _check_out(self, setup: Setup, note: Note) -> Repository:
        if self.root.parent != self.usual_parent:
            pointer_to(self.usual_parent, self.branch).write_bytes(os.fsencode(self.root))
        adding = "worktree", "add", "--no-checkout", "-b", self.branch
        await self.origin.ask(*adding, "--", str(self.root), self.commit)
        made = await repository.require(self.root)
        await made.git("reset", "--hard")  # Its configuration may have filters of its own.
        await setup.fill(self.origin, made, note)
        return made

    async def undo(self) -> None:
        with suppress(GitError):
            twice = "--force", "--force"  # Git locks it while it is being made.
            await self.origin.ask("worktree", "remove", *twice, "--", str(self.root), check=False)
            await self.origin.ask("branch", "-D", self.branch, check=False)
        await asyncio.to_thread(shutil.rmtree, self.root, ignore_errors=True)
        with suppress(OSError):
            pointer_to(self.usual_parent, self.branch).unlink()


async def plan(cwd: str, path: str | None, usual_parent: Path, commit: str | None = None) -> Plan:
    """Plan to check out a commit of a folder's repository, or its HEAD, on a new branch."""
    with _as_failure():
        origin = await repository.require(cwd, Reason.WORKTREE_FAILED)
        commit = commit or await origin.commit_of("HEAD")
    if not commit:
        raise _failed("That repository has no commit yet. Make one, or do without a worktree.")
    name, project = token_hex(4), main_of(origin).root.name.removesuffix(".git")
    root = Path(path).expanduser() if path else usual_parent / f"{project}-{name}"
    if path and not (root.is_absolute() and root.parent.is_dir()):
        raise _failed(f"There is no folder {root.parent} to put it in. Give a whole path.")
    return Plan(origin, commit, root, BRANCH_PREFIX + name, usual_parent)


@contextmanager
def _as_failure() -> Iterator[None]:
    try:
        yield
    except (GitError, OSError) as error:
        raise _failed(f"The worktree could not be made. {error}") from error


def _failed(words: str) -> RefusedError:
    return RefusedError(Reason.WORKTREE_FAILED, words)
