"""This machine's token counts, in the form that a gateway adds up."""

import heapq
from collections.abc import Callable
from operator import attrgetter

from pilothouse.protocol.catalog import Project
from pilothouse.protocol.node_catalog import LONG, WORDS
from pilothouse.protocol.tokens import MOST_COUNTS, Count, CountedSession, Counts
from pilothouse.search.ledger import IndexedThread
from pilothouse.search.results import TokenRow


def counts(
    rows: list[TokenRow],
    chat_key: Callable[[IndexedThread], str | None],
    project_of: Callable[[IndexedThread], Project],
    *,
    prompt_titles: bool,
) -> Counts:
    newest = heapq.nlargest(MOST_COUNTS, rows, key=attrgetter("at"))

    def described(session: IndexedThread) -> CountedSession:
        title, cwd = session.title if prompt_titles or session.is_named else None, session.about.cwd
        project = project_of(session)
        return CountedSession(
            session.thread_id,
            title and title[:WORDS],
            cwd and cwd[:LONG],
            project.id,
            project.label,
            chat_key(session),
            session.home_id,
        )

    sessions = {row.session.thread_id: row.session for row in newest}
    return Counts(
        list(map(described, sessions.values())),
        list(map(_count, newest)),
        lacks_oldest=len(rows) > len(newest),
    )


def _count(row: TokenRow) -> Count:
    ids = row.thread.thread_id, row.session.thread_id
    return Count(*ids, row.at, row.model[:WORDS], row.input, row.cached_input, row.output)
