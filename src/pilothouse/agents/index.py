"""The threads of one home, in memory and in order of activity."""

import bisect
import heapq
import time
from collections import deque
from collections.abc import Iterator
from itertools import islice
from operator import attrgetter, itemgetter
from typing import TypeAlias

import msgspec

from pilothouse.protocol.catalog import Project

STATUSES = ("idle", "active", "notLoaded", "systemError")
Position: TypeAlias = tuple[int, str]

_MOVES_REMEMBERED = 1000
_position = attrgetter("position")


class Summary(msgspec.Struct, gc=False):
    """All that we keep of a thread."""

    id: str
    status: str
    active_flags: tuple[str, ...]
    title: str | None
    title_is_prompt: bool
    folded_title: str
    cwd: str | None
    created_at: int | None
    updated_at: int | None
    recency_at: int
    source: str
    model_provider: str | None
    cli_version: str | None
    git_branch: str | None
    fingerprint: int
    """It is the same for as long as the agent says the same of the thread."""
    pinned: bool = False
    project: Project | None = None
    """It is there if the agent noted the remote of the thread's repository."""

    @property
    def position(self) -> Position:
        """Ids rise with time, so they order the threads that share a second."""
        return self.recency_at, self.id

    def shown_title(self, prompt_titles: bool) -> str | None:
        return self.title if prompt_titles or not self.title_is_prompt else None


class Index:
    def __init__(self) -> None:
        self.revision = 0
        self._by_id: dict[str, Summary] = {}
        self._oldest_first: list[Summary] = []
        self._moves: deque[tuple[float, Position]] = deque(maxlen=_MOVES_REMEMBERED)

    def get(self, thread_id: str) -> Summary | None:
        return self._by_id.get(thread_id)

    def ids(self) -> set[str]:
        return set(self._by_id)

    def put(self, summary: Summary) -> None:
        old = self._by_id.get(summary.id)
        if old == summary:
            return
        self.remove(summary.id)
        if old and old.position != summary.position:
            self._moves.append((time.time(), old.position))
        bisect.insort(self._oldest_first, summary, key=_position)
        self._by_id[summary.id] = summary
        self.revision += 1

    def remove(self, thread_id: str) -> None:
        if old := self._by_id.pop(thread_id, None):
            del self._oldest_first[self._count_below(old.position)]
            self.revision += 1

    def walk(
        self, below: Position | None = None, as_of: float | None = None, needle: str = ""
    ) -> Iterator[tuple[Position, Summary]]:
        """Go from newer to older, in the order that held at some time, by titles with a needle.

        A thread that has moved to the top since then keeps its old place, so whoever pages
        through the list meets it exactly once. Finish the walk before changing the index.
        """
        places = {p[1]: p for at, p in reversed(self._moves) if as_of is not None and at >= as_of}
        skipped = len(self._oldest_first) - self._count_below(below) if below else 0
        unmoved = (
            (summary.position, summary)
            for summary in islice(reversed(self._oldest_first), skipped, None)
            if needle in summary.folded_title and summary.id not in places
        )
        moved = (
            (place, summary)
            for place in sorted(places.values(), reverse=True)
            if (not below or place < below)
            and (summary := self._by_id.get(place[1]))
            and needle in summary.folded_title
        )
        return heapq.merge(unmoved, moved, key=itemgetter(0), reverse=True)

    def _count_below(self, position: Position) -> int:
        return bisect.bisect_left(self._oldest_first, position, key=_position)
