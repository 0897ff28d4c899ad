"""The texts of a session that match: those with all the words or, if none has all, with any."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from tantivy import Query as Clause

from pilothouse.agents.records import Records
from pilothouse.protocol.search import MOST_MATCHES, Hit
from pilothouse.search import words
from pilothouse.search.matching import Found, Matcher
from pilothouse.search.snapshot import Session, Snapshot

_SHOWN = 3
_FETCHED_AT_ONCE = 300


class Best(NamedTuple):
    matches: int
    hits: list[Hit]


class Hits:
    def __init__(self, snapshot: Snapshot, matcher: Matcher, homes: Mapping[str, Records]) -> None:
        self._snapshot = snapshot
        self._matcher = matcher
        self._homes = homes
        self._clauses = [matcher.all, matcher.any][: len(matcher.clauses)]

    def best(self, sessions: Sequence[Session]) -> dict[Session, Best]:
        found: dict[Session, Best] = {}
        for clause in self._clauses:
            if lacking := [each for each in sessions if each not in found]:
                found |= self._best_by(clause, lacking)
        return found

    def all(self, session: Session) -> list[Hit]:
        """Give those of its own thread first, and then each sub-agent's."""
        for clause in self._clauses:
            if found := self._matcher.in_order(clause, MOST_MATCHES, session.slots):
                found.sort(key=lambda each: self._thread_order(session, each))
                return [hit for hit in self._described(session, found) if hit.item_id]
        return []

    def _thread_order(self, session: Session, found: Found) -> str:
        thread = self._snapshot.threads[found.slot // 2]
        return "" if thread is session.thread else thread.thread_id

    def _best_by(self, clause: Clause, sessions: list[Session]) -> dict[Session, Best]:
        """One question serves all, unless some session has so many texts as to crowd out others."""
        matcher, session_of = self._matcher, self._snapshot.sessions
        slots = [slot for each in sessions for slot in each.slots]
        fetched = matcher.best(clause, _FETCHED_AT_ONCE, slots)
        texts = defaultdict[Session, list[Found]](list)
        for found in fetched:
            texts[session_of[found.slot // 2]].append(found)
        counts = {session: len(found) for session, found in texts.items()}
        if len(fetched) == _FETCHED_AT_ONCE:
            counts = defaultdict(int)
            for slot, count in matcher.counts(clause, slots).items():
                counts[session_of[slot // 2]] += count
        best = {}
        for session, count in counts.items():
            shown = texts[session] or matcher.best(clause, _SHOWN, session.slots)
            shown.sort(key=lambda found: found.slot % 2)  # A fork's own texts come first.
            hits = self._described(session, shown[:_SHOWN])
            titles = sum(hit.kind == "title" for hit in hits)  # Next and previous pass them over.
            best[session] = Best(max(count - titles, 1), hits)
        return best

    def _described(self, session: Session, found: Sequence[Found]) -> list[Hit]:
        """The index has no text, so that is read again from each thread's file."""
        pointers = [(each.slot // 2, self._matcher.pointer(each)) for each in found]
        texts: dict[tuple[int, str], str | None] = {}
        for number in {number for number, _ in pointers}:
            thread = self._snapshot.threads[number]
            places = [pointer.place for n, pointer in pointers if n == number and pointer.place]
            texts[number, ""] = thread.name
            with suppress(OSError, KeyError):  # It has just gone, or its home has.
                read = self._homes[thread.home_id].texts(thread.file, places)
                texts |= {(number, place): text for place, text in zip(places, read, strict=True)}
        hits = []
        for number, pointer in pointers:
            if text := texts.get((number, pointer.place)):
                snippet, spelled = words.excerpt(text, self._matcher.patterns)
                thread = self._snapshot.threads[number]
                sub_agent = None if thread is session.thread else thread.thread_id
                turn_id = pointer.turn_id or None
                hits.append(
                    Hit(pointer.item_id, pointer.kind, snippet, turn_id, sub_agent, spelled)
                )
        return hits
