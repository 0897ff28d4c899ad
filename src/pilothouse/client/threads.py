"""The calls on threads."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Collection
from typing import TypeVar

import msgspec

from pilothouse.client.base import Connected, only
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.catalog import (
    CATALOG_ID,
    LOCAL_HOST_ID,
    Catalogs,
    Continued,
    Descendant,
    Descendants,
    ExportFormat,
    ExportPart,
    Host,
    Matches,
    Row,
    Transcript,
    Why,
)
from pilothouse.protocol.ids import is_whole
from pilothouse.protocol.shape import Shape

T = TypeVar("T")


class _Found(Shape):
    hosts: list[Host]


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
        on_host: Callable[[Host], None] | None = None,
    ) -> list[Host]:
        """Give each host's newest threads, and give `on_host` each host as soon as it answers.

        A host's `next_cursor` goes with its `host_id`.
        """
        params = _paging(limit, host_id, cursor)
        params |= {"search": search, "cwd": cwd, "running": running or None}
        listed = await self._ask_hosts(Catalogs, "sessions.catalog.list", params, on_host)
        return [host for catalog in listed.catalogs for host in catalog.hosts]

    async def search_threads(
        self,
        query: str,
        *,
        limit: int = 50,
        host_id: str | None = None,
        cursor: str | None = None,
        on_host: Callable[[Host], None] | None = None,
    ) -> list[Host]:
        """Search inside conversations. Each row has a `snippet`."""
        params = _paging(limit, host_id, cursor) | {"query": query}
        return (await self._ask_hosts(_Found, "sessions.catalog.find", params, on_host)).hosts

    async def export_thread(
        self, thread: str, *, host_id: str = LOCAL_HOST_ID, as_format: ExportFormat = "markdown"
    ) -> AsyncIterator[ExportPart]:
        """Give a whole transcript in parts, whose texts make one file."""
        params, cursor = await self._locator(thread, host_id), None
        while True:
            part = await self._call(
                ExportPart, "sessions.catalog.export", **params, format=as_format, cursor=cursor
            )
            yield part
            if not (cursor := part.next_cursor):
                return

    async def why_unlisted(self, thread: str, *, host_id: str = LOCAL_HOST_ID) -> Why:
        return await self._call(Why, "sessions.catalog.why", hostId=host_id, threadId=thread)

    async def watch_thread(
        self, thread: str, *, host_id: str = LOCAL_HOST_ID, watching: bool = True
    ) -> None:
        """Ask for a notification when a running session finishes."""
        params = await self._locator(thread, host_id)
        await self._call(object, "sessions.catalog.watch", **params, watching=watching)

    async def resolve_thread(self, thread: str, *, host_id: str = LOCAL_HOST_ID) -> str:
        """Give the whole id of the one thread whose id starts or ends so."""
        thread = thread.strip().lower()
        if is_whole(thread):
            return thread
        found = await self._call(
            Matches, "sessions.catalog.resolve", catalogId=CATALOG_ID, id=thread, hostId=host_id
        )
        ids = [match.thread_id for match in found.matches]
        return only(
            ids,
            "thread",
            thread,
            "Give an ID as `pilothouse codex sessions` shows it, or the start of a whole id.",
        )

    async def locate_thread(self, thread: str) -> tuple[str, str]:
        """Give a thread's host and whole id, looking on this machine first and then on all."""
        try:
            return LOCAL_HOST_ID, (await self.get_thread(thread)).thread_id
        except RefusedError as error:
            if error.reason == Reason.AMBIGUOUS_ID:
                raise
            found = await self._call(Matches, "sessions.catalog.resolve", id=thread)
        places = {f"{m.thread_id} on {m.host_id}": (m.host_id, m.thread_id) for m in found.matches}
        if not places:  # Reading it here then tells why not, or reads one that is not listed.
            return LOCAL_HOST_ID, await self.resolve_thread(thread)
        return places[only(list(places), "thread", thread, "")]

    async def get_thread(self, thread: str, *, host_id: str = LOCAL_HOST_ID) -> Row:
        return await self._call(Row, "sessions.catalog.get", **await self._locator(thread, host_id))

    async def read_thread(
        self,
        thread: str,
        *,
        host_id: str = LOCAL_HOST_ID,
        limit: int = 50,
        cursor: str | None = None,
        item_id: str | None = None,
        match: str | None = None,
    ) -> Transcript:
        """Give a page of a transcript or, with `item_id`, that one item unclipped."""
        params = await self._locator(thread, host_id)
        return await self._call(
            Transcript,
            "sessions.catalog.read",
            **params,
            limit=limit,
            cursor=cursor,
            itemId=item_id,
            match=match,
        )

    async def continue_thread(
        self,
        thread: str,
        *,
        host_id: str = LOCAL_HOST_ID,
        cwd: str | os.PathLike[str] | None = None,
        fresh: bool = False,
        at_turn: str | None = None,
        worktree: bool = False,
        provider: str | None = None,
    ) -> str:
        """Give the key of the thread's chat, branching it first if it has none or `fresh`.

        If Codex would send the history to another model provider than the thread's own, this
        raises `PROVIDER_DIFFERS`. Call it again with one of that error's `details["providers"]`.
        """
        continued = await self._call(
            Continued,
            "sessions.catalog.continue",
            **await self._locator(thread, host_id),
            cwd=os.fspath(cwd) if cwd else None,
            fresh=fresh or None,
            atTurn=at_turn,
            worktree=worktree or None,
            provider=provider,
        )
        return continued.session_key

    async def discard_branch(self, thread: str, *, host_id: str = LOCAL_HOST_ID) -> None:
        """Drop a thread's newest branch, if it has not started or has lost its own thread."""
        params = await self._locator(thread, host_id)
        await self._call(object, "sessions.catalog.discard", **params)

    async def list_descendants(
        self, thread: str, *, host_id: str = LOCAL_HOST_ID
    ) -> list[Descendant]:
        """Give the threads that this one spawned, which an archive would take along."""
        params = await self._locator(thread, host_id)
        return (await self._call(Descendants, "sessions.catalog.descendants", **params)).descendants

    async def archive_thread(
        self,
        thread: str,
        *,
        confirm_no_other_runner: bool,
        host_id: str = LOCAL_HOST_ID,
        include_descendants: bool = False,
        descendants: Collection[str] | None = None,
    ) -> None:
        """Archive a thread, and with it the spawned threads whose ids are in `descendants`.

        If it has any other, this raises `HAS_DESCENDANTS` and archives nothing.
        `include_descendants` without `descendants` takes whichever it has.
        """
        await self._call(
            object,
            "sessions.catalog.archive",
            **await self._locator(thread, host_id),
            confirmNoOtherRunner=confirm_no_other_runner,
            includeDescendants=include_descendants or None,
            descendants=None if descendants is None else list(descendants),
        )

    async def unarchive_thread(self, thread: str, *, host_id: str = LOCAL_HOST_ID) -> None:
        """Undo an archive that was made through the gateway in the last ten minutes."""
        await self._call(
            object, "sessions.catalog.unarchive", **await self._locator(thread, host_id)
        )

    async def steer_thread(
        self, thread: str, message: str, *, host_id: str = LOCAL_HOST_ID
    ) -> None:
        """Add to the turn that another client of a shared App Server runs."""
        params = await self._locator(thread, host_id)
        await self._call(object, "sessions.catalog.steer", **params, message=message)

    async def interrupt_thread(self, thread: str, *, host_id: str = LOCAL_HOST_ID) -> None:
        await self._call(
            object, "sessions.catalog.interrupt", **await self._locator(thread, host_id)
        )

    async def _ask_hosts(
        self,
        result: type[T],
        method: str,
        params: dict[str, object],
        on_host: Callable[[Host], None] | None,
    ) -> T:
        progress_id = os.urandom(8).hex() if on_host else None
        with self._link.listening() as events:
            asking = asyncio.create_task(
                self._call(result, method, **params, progressId=progress_id)
            )
            asking.add_done_callback(lambda _: events.put_nowait(None))
            try:
                while event := await events.get():
                    is_progress = event.event == "sessions.catalog.host"
                    if on_host and is_progress and event.payload["progressId"] == progress_id:
                        on_host(msgspec.convert(event.payload["catalog"]["hosts"][0], Host))
                return await asking
            finally:
                asking.cancel()

    async def _locator(self, thread: str, host_id: str) -> dict[str, str]:
        thread_id = await self.resolve_thread(thread, host_id=host_id)
        return {"catalogId": CATALOG_ID, "hostId": host_id, "threadId": thread_id}


def _paging(limit: int, host_id: str | None, cursor: str | None) -> dict[str, object]:
    if cursor and not host_id:
        raise RefusedError(Reason.BAD_PARAMS, "A cursor belongs to one host. Name that too.")
    return {
        "catalogId": CATALOG_ID,
        "limitPerHost": limit,
        "hostIds": [host_id] if host_id else None,
        "cursors": {host_id: cursor} if cursor else None,
    }
