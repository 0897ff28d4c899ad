"""Which sessions have all of a query's words, best first.

To count a common word in every session takes as long as the index is large. So the likely sessions
come first: the newest, and those that have one of the best texts. Any other scores less than it
would have among them, and is looked for only when a page needs it.
"""

import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import PureWindowsPath

from pilothouse.agents.records import About
from pilothouse.protocol.catalog import catalog_of
from pilothouse.search.matching import Matcher
from pilothouse.search.query import Query
from pilothouse.search.snapshot import Session, Snapshot
from pilothouse.text import fold

_BEST_TEXTS = 120
_NEWEST_SESSIONS = 60
_MOST_NAMED_SESSIONS = 500  # Past so many, it is quicker to count in all and throw some away.
_HALF_AS_RECENT_SECONDS = 30 * 86400
_HOUR = 3600


@dataclass
class Ranked:
    session: Session
    score: float
    folded: list[Session] = field(default_factory=list)


def ranked(snapshot: Snapshot, matcher: Matcher, query: Query) -> Iterator[Ranked]:
    fits: Callable[[Session], bool] = (
        partial(passes_filters, query) if query.narrows_sessions or query.agents else bool
    )
    allowed = filter(fits, snapshot.newest_first)
    now = time.time() // _HOUR * _HOUR + _HOUR  # So that one page's order is that of the next.
    if not matcher.clauses:
        if not query.phrases:
            yield from (Ranked(each, _score(each, 0, 0, now)) for each in allowed)
        return
    quality: dict[Session, float] = {}
    for found in matcher.best(matcher.all, _BEST_TEXTS):
        if session := snapshot.sessions.get(found.slot // 2):
            quality.setdefault(session, found.score / (found.score + matcher.usual_score))
    likely = [*quality, *islice(allowed, _NEWEST_SESSIONS)]
    first = {kin for each in likely for kin in each.family if fits(kin)}

    def in_order(among: Collection[Session], ceiling: float) -> list[Ranked]:
        counts, with_own = _counts(snapshot, matcher, among)
        results = [
            Ranked(each, min(ceiling, _score(each, quality.get(each, 0), count, now)))
            for each, count in counts.items()
        ]
        return sorted(_folded(results, with_own), key=_rank, reverse=True)

    yield from (results := in_order(first, 1))
    yield from in_order(set(allowed) - first, results[-1].score if results else 1)


def _rank(result: Ranked) -> tuple[float, int, str]:
    return result.score, result.session.active_at, result.session.thread.thread_id


def _counts(
    snapshot: Snapshot, matcher: Matcher, among: Collection[Session]
) -> tuple[dict[Session, int], set[Session]]:
    """Count each session's texts with its rarest word, and tell which did not inherit them all."""
    fewest, with_own = dict.fromkeys(among, 1 << 62), set[Session]()
    for clause in matcher.clauses:
        if not fewest:
            break
        is_few = len(fewest) <= _MOST_NAMED_SESSIONS
        slots = [slot for each in fewest for slot in each.slots] if is_few else None
        found: dict[Session, int] = {}
        for slot, count in matcher.counts(clause, slots).items():
            if (session := snapshot.sessions.get(slot // 2)) and session in fewest:
                found[session] = found.get(session, 0) + count
                if slot % 2 == 0:
                    with_own.add(session)
        fewest = {each: min(count, fewest[each]) for each, count in found.items()}
    return fewest, with_own


def _score(session: Session, quality: float, count: int, now: float) -> float:
    """Each part is from 0 to 1, and none depends on what else the host has found."""
    relevance = 0.1 + 0.65 * quality + 0.25 * count / (count + 4)
    recency = 1 / (1 + max(now - session.active_at, 0) / _HALF_AS_RECENT_SECONDS)
    return relevance * (0.6 + 0.4 * recency)


def _folded(results: list[Ranked], with_own: Collection[Session]) -> list[Ranked]:
    """A fork that matches only in what it inherited goes under the oldest match of its family."""
    by_session = {result.session: result for result in results}
    kept = []
    for result in results:
        head = result
        if result.session not in with_own:
            head = next(by_session[kin] for kin in result.session.family if kin in by_session)
        if head is result:
            kept.append(result)
        else:
            head.folded.append(result.session)
    return kept


def passes_filters(query: Query, session: Session) -> bool:
    thread = session.thread
    return not (
        (query.tags and thread.thread_id not in query.tagged)
        or (query.agents and catalog_of(thread.home_id) not in query.agents)
        or (query.only_archived and not thread.file.is_archived)
        or (query.before and thread.about.created_at >= query.before)
        or (query.after and session.active_at < query.after)
        or (query.models and not _has(query.models, " ".join(thread.models)))
        or (query.projects and not any(_is_in(p, thread.about) for p in query.projects))
    )


def _is_in(project: str, about: About) -> bool:
    """A name is looked for in the repository's and the folder's, and a path in all of its path."""
    cwd = about.cwd or ""
    repository = about.project.label if about.project else ""
    names = [cwd] if "/" in project else [repository, PureWindowsPath(cwd).name]
    return any(project in fold(name) for name in names)


def _has(parts: Collection[str], text: str) -> bool:
    return any(part in fold(text) for part in parts)
