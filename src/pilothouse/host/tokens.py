"""This machine's token counts, in the form that a gateway adds up."""

import heapq
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from operator import attrgetter
from pathlib import Path

from pilothouse.protocol.node_catalog import LONG, WORDS
from pilothouse.protocol.tokens import MOST_COUNTS, Count, CountedSession, Counts
from pilothouse.search.ledger import IndexedThread
from pilothouse.search.results import TokenRow


def counts(
    rows: list[TokenRow], chat_key: Callable[[IndexedThread], str | None], *, prompt_titles: bool
) -> Counts:
    """It looks at the projects' folders, so it blocks."""
    newest = heapq.nlargest(MOST_COUNTS, rows, key=attrgetter("at"))
    project_in = cache(project_of)

    def described(session: IndexedThread) -> CountedSession:
        title, cwd = session.title if prompt_titles or session.is_named else None, session.about.cwd
        project = project_in(cwd)[:LONG] if cwd else None
        return CountedSession(
            session.thread_id,
            title and title[:WORDS],
            project,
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


def project_of(folder: str) -> str:
    """A worktree's `.git` is a file that points into its repository's."""
    with suppress(OSError, ValueError):
        if (note := Path(folder, ".git")).is_file():
            with note.open(encoding="utf-8") as file:
                target = Path(folder, file.readline(LONG).removeprefix("gitdir:").strip())
            if target.parts[-3:-1] == (".git", "worktrees"):
                return os.path.normpath(target.parents[2])
    return folder
