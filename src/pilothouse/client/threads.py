"""The calls on threads."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager
from datetime import date
from typing import TypedDict, TypeVar

import msgspec

from pilothouse.client.base import Connected, key_of, only
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.catalog import (
    CATALOG_ID,
    LOCAL_HOST_ID,
    CatalogId,
    Descendant,
    ExportFormat,
    ExportPart,
    Host,
    Match,
    Reply,
    Row,
    SubAgent,
    Transcript,
    Why,
)
from pilothouse.protocol.chat import HistoryKind
from pilothouse.protocol.events import Progress
from pilothouse.protocol.ids import is_whole
from pilothouse.protocol.methods import catalog as m
from pilothouse.protocol.methods import operations as op
from pilothouse.protocol.methods.gateway import ListNodes
from pilothouse.protocol.search import Grouping, Hit, TokenReport

T = TypeVar("T")


class _Locator(TypedDict):
    host_id: str
    thread_id: str
    source_home_id: str | None


class ThreadCalls(Connected):
    async def list_threads(
        self,
        *,
        search: str | None = None,
        cwd: str | None = None,
        limit: int = 50,
        host_id: str | None = None,
        cursor: str | None = None,
        running: bool = False,
        catalog_id: CatalogId = CATALOG_ID,
        on_host: Callable[[Host], None] | None = None,
    ) -> list[Host]:
        """Give each host's newest threads, and give `on_host` each host as soon as it answers.

        A host's `next_cursor` goes with its `host_id`. With `catalog_id="claude"` they are the
        sessions of Claude Code, which every call that reads a thread takes too.
        """
        request = m.ListRows(
            search, cwd, running=running, limit_per_host=limit, catalog_id=catalog_id
        )
        catalogs = await self._ask_hosts(request, host_id, cursor, on_host)
        return [host for catalog in catalogs for host in catalog.hosts]

    async def search_threads(
        self,
        query: str,
        *,
        limit: int = 50,
        host_id: str | None = None,
        cursor: str | None = None,
        on_host: Callable[[Host], None] | None = None,
    ) -> list[Host]:
        """Search all that was said and done in sessions. Each row has its best `hits`."""
        return await self._ask_hosts(m.Find(query, limit_per_host=limit), host_id, cursor, on_host)

    async def list_matches(
        self, thread: str, query: str, *, host_id: str = LOCAL_HOST_ID, home_id: str | None = None
    ) -> list[Hit]:
        """Give the items of a session and of its sub-agents that match a query, oldest first."""
        return await self._ask(
            m.ListMatches(query, **await self._locator(thread, host_id, home_id))
        )

    async def report_tokens(
        self,
        by: Grouping = "day",
        *,
        since: date | None = None,
        until: date | None = None,
        time_zone: str | None = None,
    ) -> TokenReport:
        """Count the tokens of all hosts, from one day to another in a time zone."""
        return await self._ask(m.ReportTokens(by, since, until, time_zone))

    @asynccontextmanager
    async def changed_hosts(self) -> AsyncIterator[AsyncIterator[str]]:
        """Collect the id of each host whose rows change, from the moment that this is entered."""
        async with self.events(rows=True) as events:
            yield (it["hostId"] async for name, it in events if name == "sessions.catalog.changed")

    async def export_thread(
        self,
        thread: str,
        *,
        host_id: str = LOCAL_HOST_ID,
        home_id: str | None = None,
        as_format: ExportFormat = "markdown",
        archived: bool = False,
    ) -> AsyncIterator[ExportPart]:
        """Give a whole transcript in parts, whose texts make one file."""
        request = m.Export(
            as_format, archived=archived, **await self._locator(thread, host_id, home_id)
        )
        while True:
            yield (part := await self._ask(request))
            if not part.next_cursor:
                return
            request.cursor = part.next_cursor

    async def why_unlisted(
        self, thread: str, *, host_id: str = LOCAL_HOST_ID, home_id: str | None = None
    ) -> Why:
        """Say why a thread is not listed."""
        request = m.WhyUnlisted(host_id=host_id, thread_id=thread, source_home_id=home_id)
        return await self._ask(request)

    async def watch_thread(
        self,
        thread: str,
        *,
        host_id: str = LOCAL_HOST_ID,
        home_id: str | None = None,
        watching: bool = True,
    ) -> None:
        """Ask for a notification when a running session finishes, or raise `NO_ACTIVE_RUN`."""
        await self._ask(m.Watch(watching, **await self._locator(thread, host_id, home_id)))

    async def list_watches(self) -> list[Match]:
        """Give the threads that are watched."""
        return await self._ask(m.ListWatches())

    async def resolve_thread(self, thread: str, *, host_id: str = LOCAL_HOST_ID) -> str:
        """Give the whole id of the one thread whose id starts or ends so."""
        thread = thread.strip().lower()
        if is_whole(thread):
            return thread
        found = await self._ask(m.Resolve(thread, host_id)) if thread else []
        ids = [match.thread_id for match in found]
        hint = "See `pilothouse sessions` for the IDs. For a chat, use `pilothouse chats`."
        return only(ids, "session", thread, hint)

    async def locate_thread(self, thread: str, *, home_id: str | None = None) -> tuple[str, str]:
        """Give a thread's host and whole id, looking on this machine first and then on all."""
        try:
            return LOCAL_HOST_ID, (await self.get_thread(thread, home_id=home_id)).thread_id
        except RefusedError as error:
            if error.reason == Reason.AMBIGUOUS_ID:
                raise
            found = await self._ask(m.Resolve(thread)) if thread.strip() else []
        places = {f"{f.thread_id} on {f.host_id}": (f.host_id, f.thread_id) for f in found}
        if places:
            return places[only(list(places), "session", thread, "")]
        try:  # Reading it here then tells why not, or reads one that is not listed.
            return LOCAL_HOST_ID, await self.resolve_thread(thread)
        except RefusedError as error:
            away = [n.display_name for n in await self._ask(ListNodes()) if not n.connected]
            if error.reason != Reason.NOT_FOUND or not away:
                raise
        raise RefusedError(  # The lists may still show it, so they are no help.
            Reason.NOT_FOUND,
            f"No session matches {thread!r}. It may be on a machine that is offline: "
            f"{', '.join(away)}.",
        )

    async def get_thread(
        self, thread: str, *, host_id: str = LOCAL_HOST_ID, home_id: str | None = None
    ) -> Row:
        """Give a listed thread's row as it is now."""
        return await self._ask(m.GetRow(**await self._locator(thread, host_id, home_id)))

    async def read_thread(
        self,
        thread: str,
        *,
        host_id: str = LOCAL_HOST_ID,
        home_id: str | None = None,
        limit: int = 50,
        cursor: str | None = None,
        item_id: str | None = None,
        match: str | None = None,
        through_turn: str | None = None,
        archived: bool = False,
        at: Hit | None = None,
    ) -> Transcript:
        """Give a page of a transcript, `at` a hit, or with `item_id` that one item unclipped."""
        place = (at.item_id or None, at.turn_id) if at else (None, None)
        locator = await self._locator(thread, host_id, home_id)
        return await self._ask(
            m.Read(limit, cursor, item_id, match, through_turn, archived, *place, **locator)
        )

    async def list_sub_agents(
        self, thread: str, *, host_id: str = LOCAL_HOST_ID, home_id: str | None = None
    ) -> list[SubAgent]:
        """Give a thread's sub-agents at every depth, oldest first."""
        return await self._ask(m.ListSubAgents(**await self._locator(thread, host_id, home_id)))

    async def continue_thread(
        self,
        thread: str,
        *,
        host_id: str = LOCAL_HOST_ID,
        home_id: str | None = None,
        cwd: str | os.PathLike[str] | None = None,
        fresh: bool = False,
        at_turn: str | None = None,
        worktree: bool = False,
        with_changes: bool = False,
        provider: str | None = None,
        model: str | None = None,
        history: HistoryKind | None = None,
        to_host_id: str | None = None,
        on_notice: Callable[[str], object] | None = None,
    ) -> str:
        """Give the key of the thread's chat, branching it first if it has none or `fresh`.

        If Codex would send the history to another model provider than the thread's own, this
        raises `PROVIDER_DIFFERS`. Call it again with one of that error's `details["providers"]`.
        After `FULL_HISTORY_UNAVAILABLE`, `history="messages"` works.

        With `to_host_id` a new branch is made on that machine, however long that takes. There
        `cwd` names the clone, which answers `CLONE_NEEDED`.
        """
        locator, folder = await self._locator(thread, host_id, home_id), os.fspath(cwd or "")
        branch = op.Branch(
            folder or None,
            fresh,
            at_turn,
            worktree,
            provider,
            model,
            history,
            with_changes,
            to_host_id,
            **locator,
        )
        return key_of(await self._ask(branch, patiently=bool(to_host_id)), on_notice)

    async def discard_branch(
        self, thread: str, *, host_id: str = LOCAL_HOST_ID, home_id: str | None = None
    ) -> None:
        """Drop a thread's newest branch, if it has not started or has lost its own thread."""
        await self._ask(op.Discard(**await self._locator(thread, host_id, home_id)))

    async def list_descendants(
        self, thread: str, *, host_id: str = LOCAL_HOST_ID, home_id: str | None = None
    ) -> list[Descendant]:
        """Give the threads that this one spawned, which an archive would take along."""
        return await self._ask(op.ListDescendants(**await self._locator(thread, host_id, home_id)))

    async def archive_thread(
        self,
        thread: str,
        *,
        confirm_no_other_runner: bool,
        host_id: str = LOCAL_HOST_ID,
        home_id: str | None = None,
        include_descendants: bool = False,
        descendants: Collection[str] | None = None,
    ) -> None:
        """Archive a thread, and with it the spawned threads whose ids are in `descendants`.

        If it has any other, this raises `HAS_DESCENDANTS` and archives nothing.
        `include_descendants` without `descendants` takes whichever it has.
        """
        agreed = None if descendants is None else list(descendants)
        locator = await self._locator(thread, host_id, home_id)
        await self._ask(
            m.ArchiveThread(confirm_no_other_runner, include_descendants, agreed, **locator)
        )

    async def unarchive_thread(
        self, thread: str, *, host_id: str = LOCAL_HOST_ID, home_id: str | None = None
    ) -> None:
        """Restore an archived thread, with its archived sub-agents."""
        try:
            thread = await self.resolve_thread(thread, host_id=host_id)
        except RefusedError as error:
            if error.reason != Reason.NOT_FOUND:
                raise
            thread = (await self.why_unlisted(thread, host_id=host_id, home_id=home_id)).thread_id
        await self._ask(op.Unarchive(**await self._locator(thread, host_id, home_id)))

    async def steer_thread(
        self, thread: str, message: str, *, host_id: str = LOCAL_HOST_ID, home_id: str | None = None
    ) -> None:
        """Add to the turn that another client of a shared App Server runs."""
        await self._ask(op.SteerThread(message, **await self._locator(thread, host_id, home_id)))

    async def interrupt_thread(
        self, thread: str, *, host_id: str = LOCAL_HOST_ID, home_id: str | None = None
    ) -> None:
        """Stop the turn that another client of a shared App Server runs."""
        await self._ask(op.InterruptThread(**await self._locator(thread, host_id, home_id)))

    async def reply_to_thread(
        self,
        thread: str,
        message: str,
        *,
        host_id: str = LOCAL_HOST_ID,
        home_id: str | None = None,
        idempotency_key: str | None = None,
    ) -> str:
        """Give a message to the Codex that has a thread open, or raise `NOT_OPEN`. Give its id."""
        key, locator = (
            idempotency_key or os.urandom(16).hex(),
            await self._locator(thread, host_id, home_id),
        )
        await self._ask(op.SendReply(message, key, **locator))
        return key

    async def list_replies(
        self, thread: str, *, host_id: str = LOCAL_HOST_ID, home_id: str | None = None
    ) -> list[Reply]:
        """Give the newest replies to a thread, oldest first, with what became of each."""
        return await self._ask(op.ListReplies(**await self._locator(thread, host_id, home_id)))

    async def withdraw_reply(
        self,
        thread: str,
        reply_id: str,
        *,
        host_id: str = LOCAL_HOST_ID,
        home_id: str | None = None,
    ) -> None:
        """Take a reply back, or raise `ALREADY_TAKEN`."""
        await self._ask(op.WithdrawReply(reply_id, **await self._locator(thread, host_id, home_id)))

    async def _ask_hosts(
        self,
        request: m.OfHosts[T],
        host_id: str | None,
        cursor: str | None,
        on_host: Callable[[Host], None] | None,
    ) -> T:
        if host_id:
            request.host_ids, request.cursors = [host_id], {host_id: cursor} if cursor else None
        elif cursor:
            raise RefusedError(Reason.BAD_PARAMS, "A cursor belongs to one machine. Name that too.")
        request.progress_id = os.urandom(8).hex() if on_host else None
        with self._link.listening() as events:
            asking = asyncio.create_task(self._ask(request))
            asking.add_done_callback(lambda _: events.put_nowait(None))
            try:
                while event := await events.get():
                    if on_host and event.event == "sessions.catalog.host":
                        progress = msgspec.convert(event.payload, Progress)
                        if progress.progress_id == request.progress_id:
                            on_host(progress.catalog.hosts[0])
                return await asking
            finally:
                asking.cancel()

    async def _locator(self, thread: str, host_id: str, home_id: str | None) -> _Locator:
        thread_id = await self.resolve_thread(thread, host_id=host_id)
        return _Locator(host_id=host_id, thread_id=thread_id, source_home_id=home_id)
