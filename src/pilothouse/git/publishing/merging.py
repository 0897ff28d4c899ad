"""Merging a worktree's branch into the one that it came from, or the other way. No program runs."""

import asyncio
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from pilothouse.errors import Reason, RefusedError
from pilothouse.git import diffs, status
from pilothouse.git.command import GitError, Result, require_version
from pilothouse.git.paths import clashing, folders_of, refusal
from pilothouse.git.repository import Repository, require
from pilothouse.git.worktrees.made import base_of

_BEGUN_BY_US = "refs/worktree/pilothouse/merging"
_CAREFULLY = "--quiet", "--strategy=ort", "--no-autostash", "--no-overwrite-ignore"


@dataclass(frozen=True)
class Branches:
    """A worktree's own and its base, with the commits that they were at."""

    repository: Repository
    name: str
    tip: str
    base: str
    base_tip: str

    @classmethod
    async def of(cls, repository: Repository) -> Self:
        await require_version(2, 38, "A merge")
        if status.under_way(repository) != "merge":
            status.require_nothing_under_way(repository)
        name, base = await repository.branch(), await base_of(repository)
        if not (name and base and (tip := await repository.commit_of("HEAD"))) or name == base:
            raise RefusedError(
                Reason.NOTHING_TO_DO,
                "This chat is not in a worktree that came from another branch, so there is "
                "nothing to merge it into. Commit or push its work instead.",
            )
        if not (base_tip := await repository.commit_of(f"refs/heads/{base}")):
            words = f"The branch {base}, which this worktree came from, is gone. Push instead."
            raise RefusedError(Reason.NOT_FOUND, words)
        return cls(repository, name, tip, base, base_tip)

    async def ahead(self) -> int:
        return await self._count(self.base_tip, self.tip)

    async def merge(self) -> str:
        """The result is worked out apart from any files, so a refusal changes nothing."""
        result = self.tip
        if await self._count(self.tip, self.base_tip):
            tree, conflicts = await self._merged_tree(self.base_tip, self.tip)
            if conflicts is not None:
                words = (
                    f"This chat's commits conflict with {self.base}, in {{files}}. "
                    "Nothing was changed. The chat can be asked to resolve that."
                )
                raise refusal(Reason.MERGE_CONFLICT, words, conflicts)
            message = f"Merge branch '{self.name}' into {self.base}"
            parents = "-p", self.base_tip, "-p", self.tip
            result = (await self.repository.ask("commit-tree", tree, *parents, "-m", message)).text
        if checkout := await self.checkout():
            await _require_room(checkout, self.base_tip, result, may_be_staged=True)
            if (done := await _merge(checkout, "--ff-only", result)).status:
                words = f"Git could not bring the merge into {checkout.root}: {done.cause}"
                is_in_the_way = re.search("overwritten|would lose", done.cause)
                raise RefusedError(
                    Reason.CHANGES_IN_THE_WAY if is_in_the_way else Reason.GIT_FAILED, words
                )
        else:
            moving = f"refs/heads/{self.base}", result, self.base_tip
            await self.repository.ask("update-ref", "-m", f"merge {self.name}", *moving)
        return result

    async def bring_base_in(self) -> None:
        """Leave what conflicts in the worktree's files, with markers, for a commit to conclude."""
        here = self.repository
        tree, conflicts = await self._merged_tree(self.tip, self.base_tip)
        if conflicts is None:
            words = f"Nothing conflicts with {self.base}. The chat can be merged as it is."
            raise RefusedError(Reason.NOTHING_TO_DO, words)
        await _require_room(here, self.tip, tree, may_be_staged=False)
        await here.ask("update-ref", _BEGUN_BY_US, self.base_tip)
        done = await _merge(here, "--no-ff", "--no-commit", "--no-rerere-autoupdate", self.base_tip)
        if not await is_ours_under_way(here):
            raise GitError(f"Git could not begin the merge: {done.cause}")

    async def checkout(self) -> Repository | None:
        """Give the worktree that has the base checked out. Refuse if Git is at work on that."""
        ref, shared = os.fsencode(f"refs/heads/{self.base}"), self.repository.common_dir
        for note in [
            *shared.glob("rebase-*/head-name"),
            *shared.glob("worktrees/*/rebase-*/head-name"),
        ]:
            with suppress(OSError):
                if note.is_file() and note.read_bytes().strip() == ref:
                    words = f"A rebase of {self.base} is in progress. Finish or abort it first."
                    raise RefusedError(Reason.GIT_BUSY, words)
        listed = await self.repository.ask("worktree", "list", "--porcelain", "-z")
        for entry in listed.out.split(b"\0\0"):
            facts = dict(field.partition(b" ")[::2] for field in entry.split(b"\0"))
            if facts.get(b"branch") == ref and b"prunable" not in facts:
                found = await require(os.fsdecode(facts[b"worktree"]))
                if found.common_dir != shared or await found.branch() != self.base:
                    raise GitError(f"{found.root} is no longer the worktree of {self.base}.")
                status.require_nothing_under_way(found)
                return found
        return None

    async def _count(self, without: str, of: str) -> int:
        return int(
            (await self.repository.ask("rev-list", "--count", f"{without}..{of}", "--")).text
        )

    async def _merged_tree(self, ours: str, theirs: str) -> tuple[str, list[bytes] | None]:
        """Give the files that conflict too, or None. Some conflicts are of no one file."""
        asked = "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs
        found = await self.repository.git(*asked, check=False)
        if found.status > 1 or not found.fields:
            raise GitError(f"Git could not work out the merge: {found.cause}")
        tree, *conflicts = found.fields
        return tree.decode(), conflicts if found.status else None


async def is_ours_under_way(repository: Repository) -> bool:
    """Say whether `bring_base_in` began a merge that has not been concluded."""
    return status.under_way(repository) == "merge" and (
        await repository.commit_of("MERGE_HEAD") == await repository.commit_of(_BEGUN_BY_US)
    )


async def _require_room(checkout: Repository, old: str, new: str, *, may_be_staged: bool) -> None:
    """Git itself would overwrite some ignored files, and write others without their filter."""
    compared = await checkout.ask("diff-tree", "-r", "-z", "--raw", "--no-renames", old, new)
    edits, files = diffs.edits_in(compared.fields), await status.pending(checkout)
    listing = "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
    ignored = [path.rstrip(b"/") for path in (await checkout.ask(*listing)).fields]
    in_the_way = {
        *clashing(files, edits),
        *(path for path, file in files.items() if file.is_staged and not may_be_staged),
        *await asyncio.to_thread(_taken, checkout, clashing(edits, ignored), edits),
    }
    if in_the_way:
        words = (
            f"Your changes to {{files}} in {checkout.root} are in the way. Nothing was changed. "
            "Commit, stash or move them first."
        )
        raise refusal(Reason.CHANGES_IN_THE_WAY, words, in_the_way)
    if filtered := await checkout.needing_filters(new, list(edits)):
        words = (
            "Git needs one of your filters to write {files}, and a merge here runs no program. "
            "Nothing was changed. Merge in a terminal."
        )
        raise refusal(Reason.GIT_FAILED, words, filtered)


def _taken(checkout: Repository, paths: list[bytes], edits: diffs.Edits) -> list[bytes]:
    """Give the new files whose place something has, or whose folder's place a file has."""

    def is_taken(path: bytes) -> bool:
        place, *folders = (checkout.root / os.fsdecode(p) for p in (path, *folders_of(path)))
        return os.path.lexists(place) or any(f.is_symlink() or f.is_file() for f in folders)

    return [path for path in paths if not edits[path].old and is_taken(path)]


async def _merge(checkout: Repository, *arguments: str) -> Result:
    """Not even our own stop may leave the files half written."""
    merging = asyncio.create_task(checkout.git("merge", *_CAREFULLY, *arguments, check=False))
    try:
        return await asyncio.shield(merging)
    finally:
        await asyncio.wait([merging])
