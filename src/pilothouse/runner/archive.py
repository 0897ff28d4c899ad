"""Archiving a source, and undoing that."""

import time
from collections.abc import Collection

from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.appserver.errors import CodexError
from pilothouse.agents.codex.appserver.native import Thread
from pilothouse.agents.codex.driver.connection import Connection
from pilothouse.agents.codex.home import summaries, threads
from pilothouse.agents.codex.home.activity import ActivityMonitor
from pilothouse.agents.codex.home.indexer import Indexer
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.catalog import Descendant
from pilothouse.runner.context import Harness
from pilothouse.runner.refusals import refusal
from pilothouse.store.host.archives import UndoLog

MAX_DESCENDANT_PAGES = 100  # Past 10,000 sub-agents, refuse instead of guessing.
UNDO_SECONDS = 600


class Archiver:
    def __init__(
        self, harness: Harness, indexer: Indexer, activity: ActivityMonitor, undo_log: UndoLog
    ) -> None:
        self._activity = activity
        self._harness = harness
        self._indexer = indexer
        self._undo_log = undo_log

    async def descendants(self, thread_id: str) -> list[Descendant]:
        found = await _descendants(await self._harness.supervision.connect(), thread_id)
        prompt_titles = self._harness.config.current.codex.session_catalog.prompt_titles
        return [Descendant(t.id, summaries.summarize(t).shown_title(prompt_titles)) for t in found]

    async def archive(
        self,
        connection: Connection,
        thread_id: str,
        *,
        agreed: Collection[str] | None,
        any_kind: bool = False,
    ) -> None:
        """`agreed` are the descendants that may go too. None agrees to any."""
        async with self._harness.lock(thread_id):
            codex = await connection.connect()
            descendants = await self.check(codex, thread_id, any_kind=any_kind)
            if agreed is not None and not set(descendants) <= set(agreed):
                raise _has_descendants(descendants)
            try:
                await codex.archive(thread_id)
            except CodexError as error:
                if error.thread_is_held:
                    raise refusal(Reason.OPEN_ELSEWHERE) from error
                await threads.require_in_place(codex, thread_id)
                raise threads.not_found() if error.thread_is_gone else error from None
            if connection is self._harness.supervision:
                await self._indexer.forget(thread_id)
                await self._undo_log.add(thread_id, descendants, time.time() + UNDO_SECONDS)

    async def restore(self, connection: Connection, thread_id: str) -> Thread:
        """Restore any archived thread, however long ago it went."""
        async with self._harness.lock(thread_id):
            if (thread := await _restored(await connection.connect(), thread_id)) is None:
                raise RefusedError(Reason.NOT_FOUND, "That thread is not archived.")
            if connection is self._harness.supervision and summaries.is_source(thread):
                await self._indexer.restore(thread)
            await self._undo_log.remove(thread_id)
            return thread

    async def unarchive(self, thread_id: str) -> None:
        async with self._harness.lock(thread_id):
            descendants = (await self._undo_log.undoable()).get(thread_id)
            if descendants is None:
                raise RefusedError(
                    Reason.UNDO_EXPIRED,
                    "Only an archive made here in the last ten minutes can be undone. "
                    "Use `codex unarchive` for any other.",
                )
            codex = await self._harness.supervision.connect()
            for descendant in descendants:
                await _restored(codex, descendant)
            if (thread := await _restored(codex, thread_id)) is None:
                raise RefusedError(
                    Reason.NOT_FOUND, "This thread was restored or deleted in Codex meanwhile."
                )
            await self._indexer.restore(thread)
            await self._undo_log.remove(thread_id)

    async def check(self, codex: Codex, thread_id: str, *, any_kind: bool) -> list[str]:
        """Give the ids of the descendants that would go too, or raise why nothing may."""
        bindings = self._harness.bindings
        if bindings.runs_on(thread_id):
            raise refusal(Reason.BINDING_ACTIVE)
        thread = await (threads.read_thread if any_kind else threads.read_source)(codex, thread_id)
        status = summaries.status_of(thread.status)
        if reason := summaries.archive_block(status, bindings.of_source(thread_id)):
            raise refusal(reason)
        is_catalogs = codex is self._harness.supervision.server.current and status == "notLoaded"
        if is_catalogs and (holder := await self._activity.holder_now(codex, thread_id)):
            raise RefusedError(
                Reason.OPEN_ELSEWHERE,
                f"This thread is open in another Codex (pid {holder.pid}). "
                "Close it there, then archive again.",
            )
        descendants = await _descendants(codex, thread_id)
        ids = [descendant.id for descendant in descendants]
        if any(map(bindings.runs_on, ids)):
            raise refusal(Reason.BINDING_ACTIVE)
        if any(summaries.status_of(descendant.status) == "active" for descendant in descendants):
            raise RefusedError(
                Reason.THREAD_ACTIVE,
                "A sub-agent of this thread is running. Wait for it to end, then try again.",
            )
        return ids


def _has_descendants(ids: list[str]) -> RefusedError:
    return RefusedError(
        Reason.HAS_DESCENDANTS,
        f"Codex would also archive the {len(ids)} thread(s) that this one spawned "
        f"({', '.join(ids[:5])}{', …' * (len(ids) > 5)}). "
        "To allow that, use `pilothouse codex archive --include-descendants`.",
        {"descendants": ids},
    )


async def _restored(codex: Codex, thread_id: str) -> Thread | None:
    try:
        return await codex.unarchive(thread_id)
    except CodexError as error:
        if error.says("no archived rollout"):
            return None
        raise


async def _descendants(codex: Codex, thread_id: str) -> list[Thread]:
    found: dict[str, Thread] = {}
    cursor, cursors = None, set[str]()
    for _ in range(MAX_DESCENDANT_PAGES):
        try:
            page = await codex.list_threads(cursor, ancestor=thread_id)
        except RefusedError as error:
            raise _unverified() from error
        for thread in page.data:
            if thread.id == thread_id or thread.id in found:
                raise _unverified()
            found[thread.id] = thread
        if (cursor := page.next_cursor) is None:
            return list(found.values())
        if cursor in cursors:
            break
        cursors.add(cursor)
    raise _unverified()


def _unverified() -> RefusedError:
    return RefusedError(
        Reason.DESCENDANTS_UNVERIFIED,
        "Codex did not give a full list of the threads that this one spawned, so nothing was "
        "archived. Try again, or archive it in Codex.",
    )
