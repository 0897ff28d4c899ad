"""Reading one stored thread from App Server, with its failures put into our terms."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from pathlib import Path

from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.appserver.errors import (
    CodexError,
    ReplyTooLargeError,
    UnavailableError,
)
from pilothouse.agents.codex.appserver.native import Page, Thread, Turn
from pilothouse.agents.codex.home import moved, summaries
from pilothouse.agents.codex.home.legacy import LegacyFiles
from pilothouse.agents.codex.rollouts import files, lineage
from pilothouse.agents.home import TURNS_PER_PAGE, SortOrder
from pilothouse.errors import RefusedError
from pilothouse.protocol.refusals import UnreadableError, bad_cursor, no_such_thread

_RECENT_PAGES = 20  # An older thread can still be named by its whole id.
_INDEXED_BYTES_A_SECOND = 2_000_000  # Codex does ten times that on an idle machine.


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
        self.legacy = LegacyFiles()
        self._has_inherited: dict[tuple[str, str], bool] = {}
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
        await self.inherit(codex, thread)
        try:
            page = await _fitting_page(codex, thread.id, cursor, order, limit)
            if cursor or page.data:
                return page
            if thread.history_mode == "paginated":
                await self._materialize(codex, thread.id, bytes_of(thread))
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
        await self.inherit(codex, thread)
        with suppress(CodexError):
            if (await codex.list_turns(thread.id, limit=1, items=False)).data:
                return True
        return bool((await self.page(codex, thread, limit=1)).data)

    async def inherit(self, codex: Codex, thread: Thread) -> bool:
        """Have Codex take in the files that a copied thread goes on from. Say if it has them all.

        It will not take an archived source, nor a thread's own file from before an undo.
        """
        if not may_inherit(thread):
            return True
        if (key := (codex.identity, thread.id)) not in self._has_inherited:
            try:
                self._has_inherited[key] = await self._take_in_bases(codex, thread)
            except (OSError, CodexError):
                return True  # Nothing is known to be missing, and the read will name any fault.
        return self._has_inherited[key]

    async def _take_in_bases(self, codex: Codex, thread: Thread) -> bool:
        async def has(turn_id: str) -> bool:
            return bool((await codex.list_items(thread.id, turn_id, limit=1)).data)

        rollout_id = files.name_of(thread.path or "").rollout_id
        bases = await asyncio.to_thread(lineage.first_turns, str(codex.home), rollout_id)
        if all([await has(turn_id) for _, turn_id in bases]):
            return True
        for thread_id in dict.fromkeys([thread.id, *(base_id for base_id, _ in bases)]):
            with suppress(CodexError):
                await self._materialize(codex, thread_id)
        return all([await has(turn_id) for _, turn_id in bases])

    async def _materialize(self, codex: Codex, thread_id: str, size: int = 0) -> None:
        """A paginated rollout from another home shows no turns until it has been forked."""
        async with self._one_fork_at_a_time:
            if (codex.identity, thread_id) in self._forked:
                return
            fork = await codex.fork(thread_id, more_seconds=size // _INDEXED_BYTES_A_SECOND)
            self._forked.add((codex.identity, thread_id))
        with suppress(CodexError):
            await codex.unsubscribe(fork.thread.id)


async def newest_turns(codex: Codex, thread_id: str) -> Page[Turn] | None:
    """Give None for all but the plain case. A `TurnReader` mends or explains the others."""
    with suppress(CodexError):
        if (page := await _fitting_page(codex, thread_id, None, "desc", TURNS_PER_PAGE)).data:
            return page
    return None


def may_inherit(thread: Thread) -> bool:
    goes_on_from_a_file = bool(thread.forked_from_id) or _was_rewound(thread)
    return thread.history_mode == "paginated" and goes_on_from_a_file


def bytes_of(thread: Thread) -> int:
    with suppress(OSError):  # It may be packed, or on another machine.
        return Path(thread.path or "").stat().st_size
    return 0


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
