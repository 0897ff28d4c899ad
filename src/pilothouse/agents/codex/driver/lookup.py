"""Finding threads without an index: by part of an id, and by ancestor."""

from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.appserver.errors import CodexError
from pilothouse.agents.codex.appserver.native import Thread
from pilothouse.agents.codex.home import threads
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.ids import has_part, is_whole

MAX_DESCENDANT_PAGES = 100  # Past 10,000 sub-agents, refuse instead of guessing.
_SHORTEST_FRAGMENT = 4  # A slip of the finger should not move a chat.


async def thread_named(codex: Codex, fragment: str) -> Thread:
    """Give the one stored thread whose id starts or ends so."""
    thread_id = fragment = fragment.strip().lower()
    if len(fragment) >= _SHORTEST_FRAGMENT and not is_whole(fragment):
        matches = [each.id async for each in threads.recent(codex) if has_part(each.id, fragment)]
        if len(matches) > 1:
            raise RefusedError(
                Reason.AMBIGUOUS_ID, f"More than one session matches {fragment!r}. Give more of it."
            )
        thread_id = next(iter(matches), fragment)
    try:
        thread = await codex.read_thread(thread_id)
    except CodexError as error:
        raise _not_found() from error
    if thread.id != thread_id:  # Another spelling of an id would slip past our bindings.
        raise _not_found()
    if thread.archived:
        raise RefusedError(
            Reason.NOT_FOUND, "That session is archived. Restore it with `codex unarchive` first."
        )
    return thread


async def descendants(codex: Codex, thread_id: str, *, archived: bool = False) -> list[Thread]:
    found: dict[str, Thread] = {}
    cursor, cursors = None, set[str]()
    for _ in range(MAX_DESCENDANT_PAGES):
        try:
            page = await codex.list_threads(cursor, ancestor=thread_id, archived=archived)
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
        "Codex did not give a full list of the sessions that this one spawned, so nothing was "
        "archived. Try again, or archive it in Codex.",
    )


def _not_found() -> RefusedError:
    return RefusedError(
        Reason.NOT_FOUND,
        "This chat's Codex has no such session, or it is archived. See `/codex threads`.",
    )
