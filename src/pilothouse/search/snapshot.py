"""The index as it was at one commit, with its threads put together into sessions."""

from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import tantivy

from pilothouse.search import schema
from pilothouse.search.ledger import IndexedThread, Ledger


@dataclass(eq=False, slots=True)
class Session:
    """A thread with its sub-agents."""

    thread: IndexedThread
    active_at: int
    slots: list[int] = field(default_factory=list)
    family: list["Session"] = field(default_factory=list)
    """All that were forked from one thread, and that thread, oldest first."""


class Snapshot:
    _index: tantivy.Index

    def __init__(self, folder: Path, previous: "Snapshot | None") -> None:
        with closing(Ledger(folder)) as ledger:
            self.state = ledger.state()
            if previous and previous.state.build == self.state.build:
                self._index, numbers = previous._index, ledger.numbers()
                kept = {n: each for n, each in previous.threads.items() if n in numbers}
                changed = ledger.threads(previous.state.commit_number)
            else:
                self._index, kept, changed = schema.open_index(folder), {}, ledger.threads()
            self.threads: dict[int, IndexedThread] = kept | {each.number: each for each in changed}
        self._index.reload()
        self.searcher = self._index.searcher()
        self._by_id = {(each.home_id, each.thread_id): each for each in self.threads.values()}
        self.sessions = self._gather_sessions()
        """By the number of each of their threads."""
        self.newest_first = sorted(
            set(self.sessions.values()),
            key=lambda s: (s.active_at, s.thread.thread_id),
            reverse=True,
        )
        families = defaultdict[tuple[str, str], list[Session]](list)
        for session in sorted(self.newest_first, key=lambda each: each.thread.thread_id):
            session.family = families[session.thread.home_id, self._origin(session.thread)]
            session.family.append(session)

    def session_of(self, home_id: str, thread_id: str) -> Session | None:
        thread = self._by_id.get((home_id, thread_id))
        return self.sessions[thread.number] if thread else None

    def _gather_sessions(self) -> dict[int, Session]:
        sessions: dict[int, Session] = {}
        for thread in self.threads.values():
            root, seen = thread, {thread.number}
            while (
                parent := self._by_id.get((root.home_id, root.about.parent_id or ""))
            ) and parent.number not in seen:
                seen.add((root := parent).number)
            session = sessions.get(root.number) or Session(root, 0)
            sessions[root.number] = sessions[thread.number] = session
            session.slots += schema.slots_of(thread.number)[: 1 + thread.has_inherited]
            session.active_at = max(session.active_at, thread.active_at)
        return sessions

    def _origin(self, thread: IndexedThread) -> str:
        """Give the thread that a line of forks began with, which may have been deleted."""
        line, known = [thread.thread_id], thread
        while (source_id := known.about.forked_from_id) and source_id not in line:
            line.append(source_id)
            known = self._by_id.get((thread.home_id, source_id), known)
        return line[-1]
