"""What would be lost with a worktree, and keeping that."""

import asyncio
import os
import shlex
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pilothouse.git import command, repository
from pilothouse.git.command import GitError
from pilothouse.git.paths import named
from pilothouse.git.repository import Repository
from pilothouse.git.stashing import Stasher
from pilothouse.git.status import GITLINK, Change, changes_in, gitlinks_in
from pilothouse.git.survey import survey
from pilothouse.git.worktrees.made import Made, base_of
from pilothouse.git.worktrees.note import BRANCH_PREFIX, Note, note_of
from pilothouse.protocol.worktrees import RemovedWorktree, WorktreeState


@dataclass
class Work:
    """What a worktree, or one of its submodules, holds."""

    repository: Repository
    changes: list[Change]
    uncommitted: bool
    """Changes that it started with do not count while they are as they were."""
    unmerged: bool
    has_moved: bool
    submodules: list["Work"] = field(default_factory=list)
    strays: list[Path] = field(default_factory=list)
    """What Git does not see: edited copies of ignored files, and files in place of a submodule."""

    @property
    def state(self) -> WorktreeState:
        below = {each.state for each in self.submodules}
        if self.uncommitted or self.strays or "uncommitted" in below:
            return "uncommitted"
        if self.unmerged or "unmerged" in below:
            return "unmerged"
        return "merged" if self.has_moved else "clean"

    @property
    def is_empty(self) -> bool:
        """Say whether it has nothing beyond its commits, not even what it started with."""
        own = self.changes or self.strays or self.unmerged
        return not own and all(each.is_empty for each in self.submodules)


async def work_in(made: Made) -> Work:
    """A commit is merged once its base has it, or any branch that is not one of ours."""
    here, safe = made.repository, []
    if base := await base_of(here):
        upstream = await here.ask("for-each-ref", "--format=%(upstream)", f"refs/heads/{base}")
        safe += [f"refs/heads/{base}", *upstream.text.split()]
    excluded = filter(None, [f"{BRANCH_PREFIX}*", await here.branch()])
    safe += [*(f"--exclude={name}" for name in excluded), "--branches"]
    return await _work_in(here, made.note, ["HEAD", f"refs/heads/{made.branch}"], safe)


async def _work_in(here: Repository, note: Note, tips: list[str], safe: list[str]) -> Work:
    def differs(change: Change) -> bool:
        return change.id not in note.carried or note.carried[change.id] != change.content(here.root)

    changes, start = await changes_in(here), filter(None, [note.commit])
    ahead = await here.ask(
        "rev-list", "-1", "--ignore-missing", *tips, "--not", *safe, *start, "--"
    )
    has_moved = note.commit not in (None, await here.commit_of("HEAD"))
    uncommitted = await asyncio.to_thread(any, map(differs, changes))
    work = Work(here, changes, uncommitted, bool(ahead.out), has_moved)
    work.strays += await asyncio.to_thread(note.edited, here.root)
    for folder in (here.root / path for path in await gitlinks_in(here)):
        if await asyncio.to_thread(_has_files, folder):
            found = None
            with suppress(GitError):
                found = await repository.find(folder)
            if found and found.root == folder:  # Its commits go with it, unless they were pushed.
                its = note_of(found) or Note()
                work.submodules.append(await _work_in(found, its, ["--all"], ["--remotes"]))
            else:
                work.strays.append(folder)
    return work


async def has_last_copy(made: Made, work: Work) -> bool:
    """Say whether commits or changes that it started with are now nowhere else."""
    others = f"--exclude=refs/heads/{made.branch}", "--glob=refs/*"
    tips = "--ignore-missing", "HEAD", f"refs/heads/{made.branch}"
    alone = await made.repository.ask("rev-list", "-1", *tips, "--not", *others, "--")
    origin = Path(made.note.origin or made.main.root)
    return bool(alone.out) or not await _is_still_in(work, origin)


async def _is_still_in(work: Work, origin: Path) -> bool:
    def is_alike() -> bool:
        return all(c.content(work.repository.root) == c.content(origin) for c in work.changes)

    for each in work.submodules:
        below = each.repository.root.relative_to(work.repository.root)
        if not await _is_still_in(each, origin / below):
            return False
    return await asyncio.to_thread(is_alike)


async def keep(made: Made, work: Work, secrets: Sequence[Path]) -> RemovedWorktree:
    """Commit all under a ref of ours. What a commit cannot hold moves to a folder beside it."""
    root = made.repository.root
    files = [each.path for each in work.changes if each.mode != GITLINK]
    found = await asyncio.to_thread(survey, root, files, secrets)
    commit = await _commit(made, found.to_read, found.to_drop)
    name = f"{made.branch.removeprefix(BRANCH_PREFIX)}-{commit[:7]}"
    await made.repository.ask("update-ref", ref := f"refs/pilothouse/kept/{name}", commit)
    back = shlex.join(["git", "-C", str(made.main.root), "branch", f"kept-{name}", ref])
    notices = [f"Its work is kept as a commit. To get that back as a branch: `{back}`"]
    submodules = [each for each in work.submodules if not each.is_empty]
    for submodule in submodules:
        await _embed(submodule, made.repository.git_dir)
    loose = [root / os.fsdecode(path) for path in found.left_out] + work.strays
    loose += [each.repository.root for each in submodules]
    loose += [each for each in secrets if each.is_relative_to(root)]
    if loose:
        beside = root.with_name(f"{root.name}-kept-{commit[:7]}")
        await asyncio.to_thread(_move, loose, root, beside)
        notices.append(f"What a commit cannot hold was moved to {beside}: {named(loose, root)}.")
    return RemovedWorktree(ok=True, kept_as=ref, notices=notices)


async def _commit(made: Made, to_read: list[bytes], to_drop: list[bytes]) -> str:
    """Its parents are HEAD, the worktree's branch and, if that differs, what was staged."""
    here = made.repository
    tips = [await here.commit_of(each) for each in ("HEAD", f"refs/heads/{made.branch}")]
    parents = [tip for tip in dict.fromkeys(tips) if tip]
    with tempfile.TemporaryDirectory(prefix="pilothouse-") as scratch:
        stasher = Stasher(here, Path(scratch, "index"))
        await stasher.copy_index()
        staged, tree = await stasher.trees(to_read, to_drop)
        if staged not in ("", tree, await stasher.git("rev-parse", "HEAD^{tree}", check=False)):
            parents.append(await stasher.commit(staged, "What was staged", *parents))
        return await stasher.commit(tree, f"Kept from the worktree {here.root}", *parents)


async def _embed(submodule: Work, doomed: Path) -> None:
    """Put a submodule's Git directory in its folder, so that it outlives the worktree's."""
    for each in submodule.submodules:
        await _embed(each, doomed)
    root, git_dir = submodule.repository.root, submodule.repository.git_dir
    if git_dir.is_relative_to(doomed):
        (root / ".git").unlink()
        await asyncio.to_thread(shutil.move, git_dir, root / ".git")
        unset = "config", "--file", str(root / ".git/config"), "--unset", "core.worktree"
        await command.run(Path(root.anchor), unset, settings={}, variables={}, check=False)


def _has_files(folder: Path) -> bool:
    return folder.resolve() == folder and folder.is_dir() and any(folder.iterdir())


def _move(paths: Sequence[Path], root: Path, beside: Path) -> None:
    for path in filter(os.path.lexists, paths):
        (target := beside / path.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
        path.rename(target)
