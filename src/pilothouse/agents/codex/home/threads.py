"""Reading one stored thread from App Server, with its failures put into our terms."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import suppress
from typing import TypeAlias

from pilothouse.agents.codex.appserver.api import Codex, Order
from pilothouse.agents.codex.appserver.errors import (
    CodexError,
    ReplyTooLargeError,
    UnavailableError,
)
from pilothouse.agents.codex.appserver.native import Page, Thread, Turn
from pilothouse.agents.codex.home import moved, summaries
from pilothouse.errors import Reason, RefusedError
from pilothouse.host.cursors import bad_cursor
from pilothouse.protocol.catalog import Cause
from pilothouse.protocol.refusals import UNREADABLE

TURNS_PER_PAGE = 20
MOST_PAGES = 10_000  # Whoever gives more in one walk is going round in circles.
_RECENT_PAGES = 20  # An older thread can still be named by its whole id.

Fetch: TypeAlias = Callable[[str | None, Order], Awaitable[Page[Turn]]]


class UnreadableError(RefusedError):
    def __init__(self, cause: Cause) -> None:
        reason = Reason.HOME_MOVED if cause == "moved" else Reason.TRANSCRIPT_UNREADABLE
        super().__init__(reason, UNREADABLE[cause])
        self.cause = cause


def not_found() -> RefusedError:
    return RefusedError(
        Reason.NOT_FOUND,
        "No such thread is listed; it may be archived. "
        "See Sessions in the page, or `pilothouse codex sessions`.",
    )


def unreadable() -> RefusedError:
    return UnreadableError("unreadable")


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


async def read_thread(codex: Codex, thread_id: str) -> Thread:
    try:
        thread = await codex.read_thread(thread_id)
    except CodexError as error:
        raise (not_found() if error.thread_is_gone else failed_read(codex, None, error)) from error
    # Codex takes other spellings of an id too, and they would slip past our locks and bindings.
    if thread.archived or thread.id != thread_id:
        raise not_found()
    return thread


async def read_source(codex: Codex, thread_id: str) -> Thread:
    thread = await read_thread(codex, thread_id)
    if not summaries.is_source(thread):
        raise not_found()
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


async def newest_first(fetch: Fetch, cursor: str | None = None) -> AsyncIterator[Turn]:
    seen = set[str]()
    while True:
        page = await fetch(cursor, "desc")
        for turn in page.data:
            yield turn
        if (cursor := page.next_cursor) is None:
            return
        if cursor in seen or len(seen) == MOST_PAGES:
            raise unreadable()
        seen.add(cursor)


class TurnReader:
    def __init__(self) -> None:
        self._forked: set[str] = set()
        self._one_fork_at_a_time = asyncio.Lock()

    async def page(
        self,
        codex: Codex,
        thread: Thread,
        cursor: str | None = None,
        order: Order = "desc",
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
            raise unreadable()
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
            if thread_id in self._forked:
                return
            fork = await codex.fork(thread_id)
            self._forked.add(thread_id)
        with suppress(CodexError):
            await codex.unsubscribe(fork.thread.id)


def _was_rewound(thread: Thread) -> bool:
    """To undo turns Codex starts a second file, with a further id in its name."""
    return f"{thread.id}_" in (thread.path or "")


async def _fitting_page(
    codex: Codex, thread_id: str, cursor: str | None, order: Order, limit: int
) -> Page[Turn]:
    try:
        return await codex.list_turns(thread_id, limit=limit, cursor=cursor, order=order)
    except ReplyTooLargeError:
        return await codex.list_turns(thread_id, limit=1, cursor=cursor, order=order)
