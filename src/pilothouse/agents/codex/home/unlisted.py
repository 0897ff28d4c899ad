"""The threads that take room in a home, and that its index does not have."""

from collections.abc import AsyncIterator, Sequence

from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.appserver.native import Thread
from pilothouse.agents.codex.home import summaries
from pilothouse.agents.home import Unlisted


async def read(codex: Codex) -> Unlisted:
    archived = {t.id: summaries.summarize(t) async for t in every(codex, archived=True)}
    parents = {
        thread.id: parent_id
        for is_archived in (False, True)
        async for thread in every(codex, archived=is_archived, kinds=["subAgent"])
        if (parent_id := _parent_of(thread))
    }
    return Unlisted(archived, parents)


async def every(
    codex: Codex, *, archived: bool, kinds: Sequence[str] | None = None
) -> AsyncIterator[Thread]:
    cursor, cursors = None, set[str | None]()
    while cursor not in cursors:  # The last page leads back to None.
        cursors.add(cursor)
        page = await codex.list_threads(cursor, archived=archived, kinds=kinds)
        for thread in page.data:
            yield thread
        cursor = page.next_cursor


def _parent_of(thread: Thread) -> str | None:
    """A list gives `parentThreadId` only when it is asked for an ancestor's threads."""
    match thread.source:
        case {"subAgent": {"thread_spawn": {"parent_thread_id": str(parent_id)}}}:
            return parent_id
    return thread.parent_thread_id
