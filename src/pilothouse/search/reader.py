"""Answering from the index as it is on disk. It blocks, and is for one thread at a time."""

from collections.abc import Mapping
from contextlib import closing
from itertools import islice
from pathlib import Path

from pilothouse.agents.records import Records
from pilothouse.protocol.search import Hit
from pilothouse.search import ranking
from pilothouse.search.hits import Best, Hits
from pilothouse.search.ledger import Ledger
from pilothouse.search.matching import Matcher
from pilothouse.search.query import Query
from pilothouse.search.results import Result, TokenRow
from pilothouse.search.snapshot import Snapshot


class Reader:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._snapshot = Snapshot(folder, None)

    def refresh(self) -> None:
        with closing(Ledger(self._folder)) as ledger:
            has_changed = ledger.state() != self._snapshot.state
        if has_changed:
            self._snapshot = Snapshot(self._folder, self._snapshot)

    def find(
        self, homes: Mapping[str, Records], query: Query, offset: int, limit: int
    ) -> tuple[list[Result], bool]:
        """Give a page of results, and say whether more follow."""
        snapshot, matcher = self._snapshot, Matcher(self._snapshot.searcher, query)
        page = list(islice(ranking.ranked(snapshot, matcher, query), offset, offset + limit + 1))
        best = Hits(snapshot, matcher, homes).best([each.session for each in page[:limit]])
        results = [
            Result(
                each.session.thread,
                each.session.active_at,
                each.score,
                *best.get(each.session, Best(0, [])),
                [session.thread for session in each.folded],
            )
            for each in page[:limit]
        ]
        return results, len(page) > limit

    def matches(
        self, homes: Mapping[str, Records], query: Query, home_id: str | None, thread_id: str
    ) -> list[Hit] | None:
        """Give None if the index has no such thread."""
        snapshot = self._snapshot
        for each in [home_id] if home_id in homes else homes:
            if session := snapshot.session_of(str(each), thread_id):
                return Hits(snapshot, Matcher(snapshot.searcher, query), homes).all(session)
        return None

    def tokens(self, since: float, until: float) -> list[TokenRow]:
        threads, sessions = self._snapshot.threads, self._snapshot.sessions
        with closing(Ledger(self._folder)) as ledger:
            rows = ledger.tokens(since, until)
        return [
            TokenRow(threads[r[0]], sessions[r[0]].thread, *r[1:]) for r in rows if r[0] in threads
        ]
