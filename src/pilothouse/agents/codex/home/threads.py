"""Reading one stored thread from App Server, with its failures put into our terms."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.appserver.errors import (
    CodexError,
    ReplyTooLargeError,
    UnavailableError,
)
from pilothouse.agents.codex.appserver.native import Page, Thread, Turn
from pilothouse.agents.codex.home import items, moved, summaries
from pilothouse.agents.home import MOST_PAGES, TURNS_PER_PAGE, SortOrder, Turns
from pilothouse.agents.index import Summary
from pilothouse.errors import RefusedError
from pilothouse.protocol.catalog import Item
from pilothouse.protocol.refusals import UnreadableError, bad_cursor, no_such_thread

_LARGEST_PAGE = 100
_RECENT_PAGES = 20  # An older thread can still be named by its whole id.
_OUTLINED_PER_PAGE = 100  # The most that Codex gives.


def failed_read(codex: Codex, thread: Thread | None, error: CodexError) -> RefusedError:
    """Blame a thread's file only when Codex found it, and could not parse it."""
    if error.is_diagnosed:
        return error
    if error.thread_is_gone or error.says("missing source rollout"):
        if moved.is_gone(codex):
            return home_is_gone()
        return UnreadableError(
            "moved" if thread and moved.old_home_of(codex, thread) else "missing"
        )
    return UnreadableError("damaged" if error.says("session metadata") else "unreadable")


def home_is_gone() -> RefusedError:
    return UnavailableError(
        "Codex's home folder was moved, renamed or deleted while Pilothouse ran. Put it back, or "
        "restart Pilothouse with CODEX_HOME set to its new place."
    )


async def require_in_place(codex: Codex, thread_id: str) -> None:
    """Codex says of a thread in a moved home just what it says of a deleted one."""
    if moved.is_gone(codex):
        raise home_is_gone()
    with suppress(CodexError):
        if moved.old_home_of(codex, await codex.read_thread(thread_id)):
            raise UnreadableError("moved")


async def read_thread(codex: Codex, thread_id: str, *, or_archived: bool = False) -> Thread:
    try:
        thread = await codex.read_thread(thread_id)
    except CodexError as error:
        raise (
            no_such_thread() if error.thread_is_gone else failed_read(codex, None, error)
        ) from error
    # Codex takes other spellings of an id too, and they would slip past our locks and bindings.
    if (thread.archived and not or_archived) or thread.id != thread_id:
        raise no_such_thread()
    return thread


async def read_source(codex: Codex, thread_id: str) -> Thread:
    thread = await read_thread(codex, thread_id)
    if not summaries.is_source(thread):
        raise no_such_thread()
    return thread


async def read_foreign(codex: Codex, thread_id: str) -> Thread:
    """Give a stored thread that another program made, whether or not it is listed."""
    thread = await read_thread(codex, thread_id)
    if thread.ephemeral or summaries.is_ours(thread):
        raise no_such_thread()
    return thread


async def recent(
    codex: Codex, *, archived: bool = False, kinds: Sequence[str] | None = None
) -> AsyncIterator[Thread]:
    """Give the newest threads that no index has."""
    cursor = None
    for _ in range(_RECENT_PAGES):
        page = await codex.list_threads(cursor, archived=archived, kinds=kinds)
        for thread in page.data:
            yield thread
        if not (cursor := page.next_cursor):
            return


class TurnReader:
    def __init__(self) -> None:
        self._forked: set[tuple[str, str]] = set()
        self._one_fork_at_a_time = asyncio.Lock()

    async def page(
        self,
        codex: Codex,
        thread: Thread,
        cursor: str | None = None,
        order: SortOrder = "desc",
        limit: int = TURNS_PER_PAGE,
    ) -> Page[Turn]:
        try:
            page = await _fitting_page(codex, thread.id, cursor, order, limit)
            if cursor or page.data:
                return page
            if thread.history_mode == "paginated":
                await self._materialize(codex, thread.id)
            page = await _fitting_page(codex, thread.id, cursor, order, limit)
        except CodexError as error:
            if error.says("invalid cursor"):
                raise bad_cursor() from error
            raise failed_read(codex, thread, error) from error
        if thread.preview and not (page.data or _was_rewound(thread)):  # It had a prompt once.
            raise UnreadableError("unreadable")
        return page

    async def require_readable(self, codex: Codex, thread: Thread) -> bool:
        """Say whether a thread has turns, at less cost than that of a page."""
        with suppress(CodexError):
            if (await codex.list_turns(thread.id, limit=1, items=False)).data:
                return True
        return bool((await self.page(codex, thread, limit=1)).data)

    async def _materialize(self, codex: Codex, thread_id: str) -> None:
        """A paginated rollout from another home shows no turns until it has been forked."""
        async with self._one_fork_at_a_time:
            if (codex.identity, thread_id) in self._forked:
                return
            fork = await codex.fork(thread_id)
            self._forked.add((codex.identity, thread_id))
        with suppress(CodexError):
            await codex.unsubscribe(fork.thread.id)


@dataclass(frozen=True)
class CodexThread:
    codex: Codex
    native: Thread
    reader: TurnReader

    @property
    def summary(self) -> Summary:
        return summaries.summarize(self.native)

    @property
    def is_source(self) -> bool:
        return summaries.is_source(self.native)

    @property
    def best_page_size(self) -> int:
        """Codex parses all of a legacy thread for each page, and leaves its commands out."""
        return TURNS_PER_PAGE if self.native.history_mode == "paginated" else _LARGEST_PAGE

    @property
    def parent_id(self) -> str | None:
        return self.native.parent_thread_id

    async def turns(
        self, cursor: str | None, order: SortOrder, limit: int = TURNS_PER_PAGE
    ) -> Turns:
        return items.turns_of(await self.reader.page(self.codex, self.native, cursor, order, limit))

    async def items(self, cursor: str | None, limit: int) -> tuple[list[Item], str | None]:
        """One turn may be huge, so a thread that can be paged by items is."""
        codex, thread = self.codex, self.native
        if cursor is None:
            await self.reader.require_readable(codex, thread)
        try:
            if thread.history_mode == "paginated":
                page = await codex.list_items(thread.id, limit=limit, cursor=cursor)
                return [items.whole(e.item, e.turn_id) for e in page.data], page.next_cursor
            turns = await codex.list_turns(thread.id, limit=limit, cursor=cursor, order="asc")
        except CodexError as error:
            raise failed_read(codex, thread, error) from error
        return [items.whole(raw, t.id) for t in turns.data for raw in t.items], turns.next_cursor

    async def cursor_near(self, text: str) -> str | None:
        with suppress(CodexError):
            if self.native.history_mode == "paginated":
                occurrence = await self.codex.first_occurrence(self.native.id, text)
                return occurrence.turn_cursor if occurrence else None
        return None

    async def cursor_at(self, turn_id: str) -> str | None:
        await self.reader.require_readable(self.codex, self.native)
        try:
            return await _cursor_at(self.codex, self.native.id, turn_id)
        except CodexError as error:
            raise failed_read(self.codex, self.native, error) from error


async def _cursor_at(codex: Codex, thread_id: str, turn_id: str) -> str | None:
    outline, cursor = partial(codex.list_turns, thread_id, items=False), None
    for _ in range(MOST_PAGES):
        page = await outline(limit=_OUTLINED_PER_PAGE, cursor=cursor)
        ids = [turn.id for turn in page.data]
        if turn_id in ids:
            # Cursors are opaque, so have Codex end a page just before that turn.
            start, newer = page.backwards_cursor, ids.index(turn_id)
            return (await outline(limit=newer, cursor=start)).next_cursor if newer else start
        if page.next_cursor in (None, cursor):
            break
        cursor = page.next_cursor
    return None


def _was_rewound(thread: Thread) -> bool:
    """To undo turns Codex starts a second file, with a further id in its name."""
    return f"{thread.id}_" in (thread.path or "")


async def _fitting_page(
    codex: Codex, thread_id: str, cursor: str | None, order: SortOrder, limit: int
) -> Page[Turn]:
    try:
        return await codex.list_turns(thread_id, limit=limit, cursor=cursor, order=order)
    except ReplyTooLargeError:
        return await codex.list_turns(thread_id, limit=1, cursor=cursor, order=order)
