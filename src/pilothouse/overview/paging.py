"""Merging lists that are each newest first into pages, with each family together. No I/O."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Generic, NamedTuple, TypeAlias, TypeVar

from pilothouse.protocol.overview import Session

T = TypeVar("T")
Position: TypeAlias = tuple[float, str, str, str]


class Bookmark(NamedTuple):
    """Where a page ended: in which family, and after how many of its members."""

    position: Position
    given: int


class Merged(NamedTuple, Generic[T]):
    firsts: list[Session]
    """The newest member of each family of the page."""
    gaps: list[T]
    """The lists that ran out inside the page. Until there are none, it may lack something."""
    has_more: bool


def position_of(session: Session) -> Position:
    """A host orders the threads of one second by their ids, and so must we."""
    own_id = session.thread_id or session.session_key or ""
    return session.active_at, own_id, session.source_home_id or "", session.host_id


def merge(
    lists: Iterable[Iterable[tuple[Position, Session | T]]], limit: int, after: Bookmark | None
) -> Merged[T]:
    """A list that has more than it gives ends with something else than a session."""
    firsts, gaps, met = list[Session](), list[T](), set[str]()
    for position, entry in heapq.merge(*lists, key=itemgetter(0), reverse=True):
        if isinstance(entry, Session) and entry.family in met:
            continue
        if len(firsts) == limit + bool(after):  # The bookmark's family may have nothing left.
            return Merged(firsts, gaps, has_more=True)
        if not isinstance(entry, Session):
            gaps.append(entry)
            continue
        met.add(entry.family)
        if not after or position <= after.position:
            firsts.append(entry)
    return Merged(firsts, gaps, has_more=False)


def cut(
    merged: Merged[T], members: Mapping[str, Sequence[Session]], limit: int, after: Bookmark | None
) -> tuple[list[Session], Bookmark | None]:
    """Give a page of the families' members, and where the next one starts."""
    entries = [
        (session, Bookmark(position, given))
        for first in merged.firsts
        for position in [position_of(first)]
        for given, session in enumerate(members[first.family], start=1)
        if not after or position != after.position or given > after.given
    ]
    page, has_more = entries[:limit], merged.has_more or len(entries) > limit
    return [session for session, _ in page], page[-1][1] if has_more and page else None
