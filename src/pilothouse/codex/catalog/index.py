"""The threads of one home, in memory and in order of activity."""

import bisect
import heapq
import time
from collections import deque
from collections.abc import Iterator

from pilothouse.codex.catalog.rows import Position, Summary

_MOVES_REMEMBERED = 1000


class Index:
    def __init__(self) -> None:
        self.revision = 0
        self._by_id: dict[str, Summary] = {}
        self._positions: list[Position] = []
        self._moves: deque[tuple[float, Position]] = deque(maxlen=_MOVES_REMEMBERED)

    def get(self, thread_id: str) -> Summary | None:
        return self._by_id.get(thread_id)

    def ids(self) -> set[str]:
        return set(self._by_id)

    def put(self, summary: Summary) -> None:
        old = self._by_id.get(summary.id)
        if old == summary:
            return
        if old is None or old.position != summary.position:
            if old:
                self.remove(old.id)
                self._moves.append((time.time(), old.position))
            bisect.insort(self._positions, summary.position)
        self._by_id[summary.id] = summary
        self.revision += 1

    def remove(self, thread_id: str) -> None:
        if old := self._by_id.pop(thread_id, None):
            del self._positions[bisect.bisect_left(self._positions, old.position)]
            self.revision += 1

    def walk(
        self, below: Position | None = None, as_of: float | None = None
    ) -> Iterator[tuple[Position, Summary]]:
        """Go from newer to older, in the order that held at some time.

        A thread that has moved to the top since then keeps its old place, so whoever pages
        through the list meets it exactly once. Finish the walk before changing the index.
        """
        places = {p[1]: p for at, p in reversed(self._moves) if as_of is not None and at >= as_of}
        end = bisect.bisect_left(self._positions, below) if below else len(self._positions)
        positions: Iterator[Position] = map(self._positions.__getitem__, range(end - 1, -1, -1))
        if places:
            moved = sorted((p for p in places.values() if not below or p < below), reverse=True)
            unmoved = (p for p in positions if p[1] not in places)
            positions = heapq.merge(unmoved, moved, reverse=True)
        for position in positions:
            if summary := self._by_id.get(position[1]):
                yield position, summary
