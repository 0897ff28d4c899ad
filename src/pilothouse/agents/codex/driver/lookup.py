"""Looking through the threads of a chat's own Codex home, which has no index."""

from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.appserver.errors import CodexError
from pilothouse.agents.codex.appserver.native import Thread
from pilothouse.agents.codex.home import summaries, threads
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.catalog import Row
from pilothouse.protocol.ids import has_part, is_whole
from pilothouse.runner.context import Harness
from pilothouse.store.host.binding import Binding
from pilothouse.text import fold

_MOST_ROWS = 20
_SHORTEST_FRAGMENT = 4  # A slip of the finger should not move a chat.


async def newest(harness: Harness, binding: Binding, search: str) -> list[Row]:
    settings, bindings = harness.config.current.codex, harness.bindings
    found: list[Row] = []
    async for thread in threads.recent(await harness.codex_of(binding)):
        row = summaries.row(
            summaries.summarize(thread),
            bindings.of_source(thread.id),
            runs_here=bindings.runs_on(thread.id),
            prompt_titles=settings.session_catalog.prompt_titles,
            supervision=settings.supervision.enabled,
        )
        if fold(search) in fold(row.name or ""):
            found.append(row)
        if len(found) == _MOST_ROWS:
            break
    return found


async def thread_named(codex: Codex, fragment: str) -> Thread:
    """Give the one stored thread whose id starts or ends so."""
    thread_id = fragment = fragment.strip().lower()
    if len(fragment) >= _SHORTEST_FRAGMENT and not is_whole(fragment):
        matches = [each.id async for each in threads.recent(codex) if has_part(each.id, fragment)]
        if len(matches) > 1:
            raise RefusedError(
                Reason.AMBIGUOUS_ID, f"More than one thread matches {fragment!r}. Give more of it."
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
            Reason.NOT_FOUND, "That thread is archived. Restore it with `codex unarchive` first."
        )
    return thread


def _not_found() -> RefusedError:
    return RefusedError(
        Reason.NOT_FOUND,
        "This chat's Codex home has no such thread, or it is archived. See `/codex threads`.",
    )
