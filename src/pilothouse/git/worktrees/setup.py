"""Giving a new worktree what a checkout lacks: changes, listed files and submodules."""

import asyncio
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from pilothouse.git import command, repository
from pilothouse.git.command import GitError, joined
from pilothouse.git.paths import named
from pilothouse.git.repository import Repository
from pilothouse.git.status import ABSENT, GITLINK, changes_in, gitlinks_in
from pilothouse.git.worktrees.copying import Copier, delete, share_objects
from pilothouse.git.worktrees.note import Note, times_of

_LIST = ".worktreeinclude"


class Setup:
    def __init__(self, origin: Repository, secrets: Sequence[Path], *, with_changes: bool) -> None:
        self._origin = origin
        self._with_changes = with_changes
        self._copier = Copier(secrets)
        self._changed: set[Path] = set()
        self._listed: list[Path] = []
        self._submodules: list[Path] = []
        self._unfiltered: list[Path] = []

    async def fill(self, source: Repository, target: Repository, note: Note) -> None:
        """`target` is a fresh checkout. It is given `note`, with the changes that it then has."""
        await self._bring_changes(source, target)
        listed = await self._bring_listed(source, target)
        self._listed += listed
        times = await asyncio.to_thread(
            times_of, target.root, (p.relative_to(source.root) for p in listed)
        )
        unfiltered = await target.needing_filters(
            "HEAD", (await target.ask("ls-files", "-z")).fields
        )
        self._unfiltered += [source.root / os.fsdecode(path) for path in unfiltered]
        for path, commit in (await gitlinks_in(target)).items():
            await self._bring_submodule(source, target, path, commit)
        changes = await changes_in(target)
        carried = await asyncio.to_thread(lambda: {c.id: c.content(target.root) for c in changes})
        await asyncio.to_thread(replace(note, carried=carried, listed=times).write, target)

    def fate_of_changes(self) -> Iterator[str]:
        root, left_behind = self._origin.root, self._copier.left_behind
        if came := sorted(self._changed.difference(*left_behind.values())):
            fate = "came along" if self._with_changes else "stayed behind"
            yield f"Uncommitted changes {fate}: {named(came, root)}."
        elif self._with_changes and not self._changed:
            yield "There were no uncommitted changes to bring."

    def notices(self) -> Iterator[str]:
        root, left_behind = self._origin.root, self._copier.left_behind
        if self._listed:
            yield f"Copied, as {_LIST} asks: {named(self._listed, root)}."
        if self._submodules:
            yield f"Submodules came from your own copies: {named(self._submodules, root)}."
        for why, paths in left_behind.items():
            yield f"Left behind, {why}: {named(paths, root)}."
        if self._unfiltered:
            files = named(self._unfiltered, root)
            yield f"As Git stores them, since their filter was not run: {files}."

    async def _bring_changes(self, source: Repository, target: Repository) -> None:
        changes = await changes_in(source)
        self._changed |= {source.root / os.fsdecode(each.path) for each in changes}
        if not self._with_changes:
            return
        if staged := [line for each in changes if (line := each.staged)]:
            await target.git("update-index", "-z", "--index-info", stdin=joined(staged))
        await asyncio.to_thread(delete, target.root, [c.path for c in changes if c.mode == ABSENT])
        files = [each.path for each in changes if each.mode not in (ABSENT, GITLINK)]
        await asyncio.to_thread(self._copier.copy, source.root, target.root, files)

    async def _bring_listed(self, source: Repository, target: Repository) -> list[Path]:
        if (file := source.root / _LIST).is_symlink():
            self._copier.left_behind["with all that it lists, for being a link"].append(file)
        elif file.is_file():
            untracked = "ls-files", "-z", "--others"
            listed = await source.ask(*untracked, "--ignored", f"--exclude-from={_LIST}")
            not_ignored = await source.ask(*untracked, "--exclude-standard")
            files = sorted(
                {*listed.fields} - {*not_ignored.fields}, key=lambda p: (p.count(b"/"), p)
            )
            return await asyncio.to_thread(self._copier.copy, source.root, target.root, files)
        return []

    async def _bring_submodule(
        self, parent: Repository, target: Repository, path: str, commit: str
    ) -> None:
        folder, git_dir = target.root / path, target.git_dir / "modules" / path
        source = await self._own_copy(parent.root / path)
        if source and self._with_changes:
            commit = await source.commit_of("HEAD") or commit
        if await asyncio.to_thread(_is_free, folder):
            if source and (made := await _clone(source, folder, git_dir, commit)):
                self._submodules.append(source.root)
                await self.fill(source, made, Note(commit))
                return
            await asyncio.to_thread(_empty, folder, git_dir)
        why = "as a submodule that your own copy cannot supply (`git submodule update --init` can)"
        self._copier.left_behind[why].append(parent.root / path)

    async def _own_copy(self, folder: Path) -> Repository | None:
        """A link, or a `.git` file, could lead to any repository on the machine."""
        try:
            found = await repository.find(folder)
        except GitError:
            return None
        inside = self._origin.root, self._origin.common_dir
        is_own = (
            found and found.root == folder and any(map(found.common_dir.is_relative_to, inside))
        )
        return found if is_own else None


async def _clone(source: Repository, folder: Path, git_dir: Path, commit: str) -> Repository | None:
    """`git clone` would run a program in `source`. Its Git directory is out of a turn's reach."""
    git_dir.parent.mkdir(parents=True, exist_ok=True)
    options = f"--object-format={source.object_format}", f"--separate-git-dir={git_dir}"
    await command.run(
        git_dir.parent, ["init", "--template=", *options, str(folder)], settings={}, variables={}
    )
    await asyncio.to_thread(share_objects, source.common_dir, git_dir)
    made = await repository.require(folder)
    if url := (await source.configuration()).get("remote.origin.url"):
        await made.ask("remote", "add", "--", "origin", url)
    return None if (await made.git("switch", "--detach", commit, check=False)).status else made


def _is_free(folder: Path) -> bool:
    is_empty = not os.path.lexists(folder) or (folder.is_dir() and not any(folder.iterdir()))
    return is_empty and folder.resolve() == folder


def _empty(folder: Path, git_dir: Path) -> None:
    for each in (folder, git_dir):
        shutil.rmtree(each, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
