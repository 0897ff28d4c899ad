"""Listing and removing this machine's worktrees."""

import asyncio
import os
import time
from collections.abc import Callable, Collection
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from pilothouse.errors import Reason, RefusedError
from pilothouse.git.command import GitError, shown
from pilothouse.git.worktrees.made import Made, base_of, made_at, may_be_at, roots_in
from pilothouse.git.worktrees.work import has_last_copy, keep, work_in
from pilothouse.handlers import handler
from pilothouse.protocol.catalog import LOCAL_HOST_ID
from pilothouse.protocol.journal import notice
from pilothouse.protocol.methods.worktrees import InspectWorktrees, RemoveWorktree
from pilothouse.protocol.worktrees import RemovedWorktree, Worktree
from pilothouse.runner.policy import Rules
from pilothouse.runner.runs import Runs
from pilothouse.store.host.binding import Binding
from pilothouse.store.host.bindings import Bindings
from pilothouse.tasks import Tasks

MEASURING_SECONDS = 15
_INSPECTED_AT_ONCE = 4
_HOLDS = {"uncommitted": "uncommitted changes", "unmerged": "commits that are not merged"}
_GONE = (
    "This chat's worktree was deleted. You can still read the chat. To go on with it, move it to "
    "another folder."
)


@dataclass(frozen=True)
class WorktreeManager:
    bindings: Bindings
    runs: Runs
    rules: Callable[[], Rules]
    tasks: Tasks

    @handler
    async def inspect(self, _: InspectWorktrees) -> list[Worktree]:
        deadline, turns = (
            time.monotonic() + MEASURING_SECONDS,
            asyncio.Semaphore(_INSPECTED_AT_ONCE),
        )

        async def described(root: Path, chats: list[Binding]) -> Worktree | None:
            async with turns:
                return await self._described(root, chats, deadline)

        found = await asyncio.gather(*(described(*each) for each in (await self._all()).items()))
        return [each for each in found if each]

    @handler
    async def remove(self, asked: RemoveWorktree) -> RemovedWorktree:
        root = Path(asked.path)
        with suppress(OSError, RuntimeError):
            root = await asyncio.to_thread(lambda: root.expanduser().resolve())
        if root not in await self._all():
            raise _unknown(root)
        return await asyncio.shield(self.tasks.spawn(self._remove(root, force=asked.force)))

    async def clear_away(self, gone: Collection[Binding]) -> None:
        """Remove the worktrees of deleted chats, but none that holds work or has another chat."""
        for root, chats in (await self._with_chats(gone)).items():
            if chats and not (await self._all()).get(root):
                with suppress(RefusedError):
                    await asyncio.shield(self.tasks.spawn(self._remove(root, force=False)))

    async def _all(self) -> dict[Path, list[Binding]]:
        return await self._with_chats(self.bindings.all())

    async def _with_chats(self, chats: Collection[Binding]) -> dict[Path, list[Binding]]:
        return await asyncio.to_thread(_by_root, chats, self.rules().state.worktrees)

    async def _described(
        self, root: Path, chats: list[Binding], deadline: float
    ) -> Worktree | None:
        row = Worktree(LOCAL_HOST_ID, shown(os.fsencode(root)), "", 0, "uncommitted")
        try:
            if not (made := await made_at(root)):
                return None
            row.branch, row.base = made.branch, await base_of(made.repository)
            row.state = (await work_in(made)).state
        except (GitError, OSError) as error:
            row.problem = _unreadable(error)
        if chats:
            row.session_key = max(chats, key=lambda chat: chat.used_at).chat_key
            row.busy = self._is_busy(chats)
        row.bytes, row.is_larger = await asyncio.to_thread(_size_of, root, deadline)
        return row

    async def _remove(self, root: Path, *, force: bool) -> RemovedWorktree:
        async with self.bindings.lock(str(root)), AsyncExitStack() as locks:
            chats = (await self._all()).get(root, [])
            for key in sorted(chat.chat_key for chat in chats):  # So that no turn starts.
                await locks.enter_async_context(self.bindings.lock(key))
            if self._is_busy(chats):
                words = "A chat is at work in that worktree. Wait for it, or stop it."
                raise RefusedError(Reason.RUN_IN_PROGRESS, words)
            try:
                made = await made_at(root)
            except GitError as error:
                raise GitError(_unreadable(error)) from error
            if not made:
                raise _unknown(root)
            try:
                removed = await self._delete(made, force=force)
            except OSError as error:
                raise GitError(f"The worktree could not be deleted: {error}.") from error
            for chat in chats:
                with suppress(RefusedError):  # It has just been deleted, or the disk is full.
                    words = " ".join([_GONE, *removed.notices])
                    await self.bindings.update(chat.chat_key, notice(words))
            self.bindings.revision += 1  # A session no longer opens such a chat.
            return removed

    async def _delete(self, made: Made, *, force: bool) -> RemovedWorktree:
        if (made.repository.git_dir / "locked").exists():
            raise GitError("Git was told to keep that worktree. Run `git worktree unlock .` in it.")
        rules, work = self.rules(), await work_in(made)
        if (holds := _HOLDS.get(work.state)) and not force:
            raise RefusedError(
                Reason.WORKTREE_HAS_WORK,
                f"That worktree holds {holds}. Commit and merge its work, or delete it by force, "
                "which keeps a snapshot.",
                {"state": work.state},
            )
        removed = RemovedWorktree(ok=True)
        if holds or await has_last_copy(made, work):
            removed = await keep(made, work, rules.secrets())
        if not await made.delete(rules.state.worktrees):
            removed.notices.append(f"Its branch {made.branch} is in use elsewhere, so that stays.")
        return removed

    def _is_busy(self, chats: list[Binding]) -> bool:
        return any(self.runs.is_busy(chat.chat_key) for chat in chats)


def _by_root(chats: Collection[Binding], usual_parent: Path) -> dict[Path, list[Binding]]:
    """Give each folder that may be one of our worktrees, with the chats that work in it."""
    folders = [(chat, Path(os.path.realpath(chat.cwd))) for chat in chats]
    above = {each for chat, at in folders if chat.in_worktree for each in (at, *at.parents)}
    roots = {*roots_in(usual_parent), *filter(may_be_at, above)}
    found: dict[Path, list[Binding]] = {root: [] for root in sorted(roots)}
    for chat, folder in folders:
        for root in roots & {folder, *folder.parents}:
            found[root].append(chat)
    return found


def _size_of(root: Path, deadline: float) -> tuple[int, bool]:
    """Say too whether the time ran out."""
    size = 0
    for folder, _, names in os.walk(root):
        if time.monotonic() > deadline:
            return size, True
        for name in names:
            with suppress(OSError):
                size += os.lstat(f"{folder}/{name}").st_size
    return size, False


def _unreadable(error: Exception) -> str:
    fix = "If its repository has moved, run `git worktree repair` there. Else delete it by hand."
    return f"{str(error).rstrip('.')}. {fix}"


def _unknown(root: Path) -> RefusedError:
    words = f"Pilothouse has no worktree at {root}. `pilothouse worktrees list` shows those it has."
    return RefusedError(Reason.NOT_FOUND, words)
