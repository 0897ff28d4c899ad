"""Archiving a thread, and undoing that."""

import time
from collections.abc import Collection
from dataclasses import dataclass

from pilothouse.agents.home import Home
from pilothouse.agents.homes import Homes
from pilothouse.config.live import LiveConfig
from pilothouse.errors import Reason, RefusedError
from pilothouse.handlers import handler
from pilothouse.protocol.catalog import Descendant, ThreadRef
from pilothouse.protocol.methods.operations import Archive, ListDescendants, Unarchive
from pilothouse.protocol.refusals import no_such_thread, refusal
from pilothouse.runner import rows
from pilothouse.store.host.archives import UndoLog
from pilothouse.store.host.bindings import Bindings

UNDO_SECONDS = 600


@dataclass(frozen=True)
class Archiver:
    config: LiveConfig
    homes: Homes
    bindings: Bindings
    undo_log: UndoLog

    @handler
    async def descendants(self, query: ListDescendants) -> list[Descendant]:
        found = await (await self.homes.holding(query.thread)).driver.descendants(query.thread_id)
        prompt_titles = self.config.current.codex.session_catalog.prompt_titles
        return [Descendant(each.id, each.shown_title(prompt_titles)) for each in found]

    @handler
    async def archive_source(self, archive: Archive) -> None:
        agreed = archive.descendants if archive.include_descendants else ()
        await self.archive(await self.homes.holding(archive.thread), archive.thread_id, agreed)

    @handler
    async def undo(self, unarchive: Unarchive) -> None:
        async def is_undoable(home: Home, thread_id: str) -> bool:
            return (thread_id, home.id) in await self.undo_log.undoable()

        home, thread_id = (
            await self.homes.holding(unarchive.thread, is_undoable),
            unarchive.thread_id,
        )
        async with self.bindings.lock(thread_id):
            descendants = (await self.undo_log.undoable()).get(ThreadRef(thread_id, home.id))
            if descendants is None:
                raise RefusedError(
                    Reason.UNDO_EXPIRED,
                    "Only an archive made here in the last ten minutes can be undone. "
                    "Use `codex unarchive` for any other.",
                )
            for descendant in descendants:
                await home.driver.unarchive(descendant)
            await self._restore(
                home, thread_id, "This thread was restored or deleted in Codex meanwhile."
            )

    async def archive(
        self, home: Home, thread_id: str, agreed: Collection[str] | None, *, any_kind: bool = False
    ) -> None:
        """`agreed` are the descendants that may go too. None agrees to any."""
        async with self.bindings.lock(thread_id):
            descendants = await self.check(home, thread_id, any_kind=any_kind)
            if agreed is not None and not set(descendants) <= set(agreed):
                raise _has_descendants(descendants)
            await home.driver.archive(thread_id)
            if home is not self.homes.agent:
                undo_until = time.time() + UNDO_SECONDS
                await self.undo_log.add(ThreadRef(thread_id, home.id), descendants, undo_until)

    async def restore(self, home: Home, thread_id: str) -> None:
        """Restore any archived thread, however long ago it went."""
        async with self.bindings.lock(thread_id):
            await self._restore(home, thread_id, "That thread is not archived.")

    async def check(self, home: Home, thread_id: str, *, any_kind: bool) -> list[str]:
        """Give the ids of the descendants that would go too, or raise why nothing may."""
        bindings = self.bindings
        if bindings.runs_on(home.id, thread_id):
            raise refusal(Reason.BINDING_ACTIVE)
        thread = await home.thread(thread_id)
        if not (any_kind or thread.is_source):
            raise no_such_thread()
        status = thread.summary.status
        if reason := rows.archive_block(status, bindings.of_source(home.id, thread_id)):
            raise refusal(reason)
        if status == "notLoaded" and (pid := await home.holder(thread_id)):
            raise RefusedError(
                Reason.OPEN_ELSEWHERE,
                f"This thread is open in another Codex (pid {pid}). "
                "Close it there, then archive again.",
            )
        descendants = await home.driver.descendants(thread_id)
        if any(bindings.runs_on(home.id, each.id) for each in descendants):
            raise refusal(Reason.BINDING_ACTIVE)
        if any(each.status == "active" for each in descendants):
            raise RefusedError(
                Reason.THREAD_ACTIVE,
                "A sub-agent of this thread is running. Wait for it to end, then try again.",
            )
        return [each.id for each in descendants]

    async def _restore(self, home: Home, thread_id: str, if_not_archived: str) -> None:
        if not await home.driver.unarchive(thread_id):
            raise RefusedError(Reason.NOT_FOUND, if_not_archived)
        await self.undo_log.remove(ThreadRef(thread_id, home.id))


def _has_descendants(ids: list[str]) -> RefusedError:
    return RefusedError(
        Reason.HAS_DESCENDANTS,
        f"Codex would also archive the {len(ids)} thread(s) that this one spawned "
        f"({', '.join(ids[:5])}{', …' * (len(ids) > 5)}). "
        "To allow that, use `pilothouse codex archive --include-descendants`.",
        {"descendants": ids},
    )
