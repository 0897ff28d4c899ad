"""Why a thread is not listed."""

from collections.abc import Awaitable, Callable

from pilothouse.agents.codex.appserver.api import EVERY_SOURCE_KIND, Codex
from pilothouse.agents.codex.appserver.errors import CodexError
from pilothouse.agents.codex.appserver.native import Thread
from pilothouse.agents.codex.home import summaries
from pilothouse.agents.codex.home.threads import TurnReader, failed_read, recent
from pilothouse.agents.codex.home.unlisted import every
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.catalog import Cause
from pilothouse.protocol.ids import has_part, is_whole
from pilothouse.protocol.refusals import UnreadableError


async def whole_id(codex: Codex, fragment: str, listed: Callable[[], Awaitable[set[str]]]) -> str:
    """Look for a part of an id among the threads that the catalog leaves out, too."""
    if is_whole(fragment):
        return fragment
    found = await listed()
    for threads in (
        every(codex, archived=True),
        recent(codex, archived=True, kinds=EVERY_SOURCE_KIND),
        recent(codex, kinds=EVERY_SOURCE_KIND),
    ):
        found |= {thread.id async for thread in threads if has_part(thread.id, fragment)}
    if len(found) > 1:
        raise RefusedError(
            Reason.AMBIGUOUS_ID, "More than one session matches. Give more of its id."
        )
    return next(iter(found), fragment)


async def cause(codex: Codex, thread_id: str, reader: TurnReader) -> Cause:
    try:
        thread = await _thread(codex, thread_id)
        if thread is None:
            return "unknown"
        if plain := _plain_cause(thread):
            return plain
        has_turns = await reader.require_readable(codex, thread)
    except UnreadableError as error:
        return error.cause
    return "listed" if has_turns and thread.preview else "empty"


async def _thread(codex: Codex, thread_id: str) -> Thread | None:
    try:
        return await codex.read_thread(thread_id)
    except CodexError as error:
        if error.thread_is_gone:
            return None
        raise failed_read(codex, None, error) from error


def _plain_cause(thread: Thread) -> Cause | None:
    if thread.archived:
        return "archived"
    if summaries.is_ours(thread):
        return "ours"
    return None if summaries.is_source(thread) else "sourceKind"
