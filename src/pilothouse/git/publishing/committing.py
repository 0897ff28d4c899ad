"""Committing some files as the user would, and nothing else that they have staged."""

import asyncio
import re
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager
from os import fsdecode
from pathlib import Path

from pilothouse.errors import Reason, RefusedError
from pilothouse.git.command import PATHS_FROM_INPUT, joined
from pilothouse.git.paths import clashing, refusal
from pilothouse.git.publishing.programs import run_as_user
from pilothouse.git.repository import Repository
from pilothouse.git.status import Pending

_MARKER = re.compile(rb"(<{7,}|>{7,})( |\r?$)")


async def require_safe(
    repository: Repository,
    files: Mapping[bytes, Pending],
    chosen: Collection[bytes],
    *,
    concludes_merge: bool,
) -> None:
    unmerged = [path for path, file in files.items() if file.is_unmerged]
    staged = [path for path, file in files.items() if file.is_staged]
    if concludes_merge:
        # In a file that has been staged, only this merge's own marker counts.
        its_own = re.compile(f">{{7,}} {await repository.commit_of('MERGE_HEAD')}".encode())
        sought = dict.fromkeys(staged, its_own) | dict.fromkeys(unmerged, _MARKER)
        if marked := await asyncio.to_thread(_with_markers, repository.root, sought):
            words = "There are still conflict markers in {files}. Have them resolved first."
            raise refusal(Reason.MERGE_CONFLICT, words, marked)
        return
    if unmerged:
        words = "Git has unresolved conflicts in {files}. Resolve and stage them first."
        raise refusal(Reason.GIT_BUSY, words, unmerged)

    def would_be_lost(path: bytes) -> bool:
        file = files[path]
        is_removal = not (file.exists and file.is_tracked)  # As after `git rm --cached`.
        is_kept = is_removal and (repository.root / fsdecode(path)).is_file()
        return file.has_third_version or is_kept or path not in chosen

    if lost := list(filter(would_be_lost, clashing(staged, chosen))):
        words = (
            "You have staged another version of {files}, which this commit would lose. "
            "Commit or unstage that first, or leave it out."
        )
        raise refusal(Reason.CHANGES_IN_THE_WAY, words, lost)


async def commit(
    repository: Repository, chosen: Mapping[bytes, Pending], message: str, *, concludes_merge: bool
) -> str:
    """One run of Git moves both the branch and the index, so a kill of ours cannot part them."""
    before = await repository.commit_of("HEAD")
    # A variable that made all paths literal would reach the hooks.
    paths = [b":(literal)" + path for path in chosen]
    how = ["--include" if concludes_merge else "--only", *PATHS_FROM_INPUT] if paths else []
    async with _announced(repository, [path for path, f in chosen.items() if not f.is_tracked]):
        try:
            await run_as_user(
                repository, "commit", "--quiet", f"--message={message}", *how, stdin=joined(paths)
            )
        except RefusedError:
            if not await _has_committed(repository, before, message):
                raise
    if paths:  # After `--only`, the index lacks what a hook has reformatted.
        await repository.git(
            "reset", "--quiet", *PATHS_FROM_INPUT, stdin=joined([*chosen]), check=False
        )
    return str(await repository.commit_of("HEAD"))


async def _has_committed(repository: Repository, before: str | None, message: str) -> bool:
    """Git may have run out of time in a hook that comes after the commit."""
    if await repository.commit_of("HEAD") == before:
        return False
    made = await repository.ask("log", "-1", "--format=%B", "HEAD", "--")
    return message.splitlines()[0] in made.text


@asynccontextmanager
async def _announced(repository: Repository, new: list[bytes]) -> AsyncIterator[None]:
    """Git commits only files that the index names. After a failure, it forgets them again."""

    async def entries() -> set[bytes]:
        return set((await repository.ask("ls-files", "-z", "--stage")).fields)

    if not new:
        yield
        return
    before, head = await entries(), await repository.commit_of("HEAD")
    await repository.git("add", "--intent-to-add", *PATHS_FROM_INPUT, stdin=joined(new))
    displaced = before - await entries()  # A file may have taken the place of a folder.
    try:
        yield
    except BaseException:
        if await repository.commit_of("HEAD") != head:  # We were stopped in a later hook.
            raise
        updating = "update-index", "-z"
        await repository.git(*updating, "--force-remove", "--stdin", stdin=joined(new), check=False)
        await repository.git(*updating, "--index-info", stdin=joined([*displaced]), check=False)
        raise


def _with_markers(root: Path, sought: Mapping[bytes, re.Pattern[bytes]]) -> list[bytes]:
    def has_one(file: Path, marker: re.Pattern[bytes]) -> bool:
        if file.is_symlink() or not file.is_file():
            return False
        with file.open("rb") as lines:
            return any(map(marker.match, lines))

    return [path for path, marker in sought.items() if has_one(root / fsdecode(path), marker)]
