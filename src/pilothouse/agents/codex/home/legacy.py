"""What App Server leaves out of a legacy thread, or is too slow to give, from the thread's file."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec.structs import replace

from pilothouse.agents.codex.appserver import native
from pilothouse.agents.codex.home import items
from pilothouse.agents.codex.rollouts import files
from pilothouse.agents.codex.rollouts.outline import Outline
from pilothouse.agents.home import Step
from pilothouse.protocol.shape import MIB

_OUTLINES_KEPT = 4
_BATCH_BYTES = MIB
_BATCH_TURNS = 1000


class LegacyFiles:
    """Its methods block, and raise `OSError` if the file is not on this machine."""

    def __init__(self) -> None:
        self._outlines: dict[str, Outline] = {}
        self._lock = threading.Lock()

    def complete(self, home: Path, thread: native.Thread, turns: list[native.Turn]) -> None:
        with self._outlined(home, thread) as (outline, file):
            for turn in turns:
                turn.items = outline.completed(file, turn.id, turn.items)

    def steps(
        self, home: Path, thread: native.Thread, start: tuple[int, int], with_items: bool
    ) -> tuple[list[Step], tuple[int, int] | None]:
        """Give some from a turn's and an item's number on, and the numbers of the next."""
        (first, skip), steps, size = start, list[Step](), 0
        with self._outlined(home, thread) as (outline, file):
            for number, turn in enumerate(outline.turns(first), first):
                if number - first == _BATCH_TURNS:
                    return steps, (number, 0)
                for raw in outline.items(file, turn.id, skip) if with_items else ():
                    steps.append(items.whole(raw, turn.id))
                    size, skip = size + len(msgspec.json.encode(raw)), skip + 1
                    if size > _BATCH_BYTES:
                        return steps, (number, skip)
                steps.append(replace(turn))
                skip = 0
        return steps, None

    @contextmanager
    def _outlined(
        self, home: Path, thread: native.Thread
    ) -> Iterator[tuple[Outline, io.BufferedIOBase]]:
        with self._lock, files.opened(files.find(str(home), thread.id, thread.path)) as file:
            outline = self._outlines.pop(thread.id, None)
            if outline is None or not outline.fits(file):
                outline = Outline(thread.id)
            outline.extend(file)
            self._outlines[thread.id] = outline
            if len(self._outlines) > _OUTLINES_KEPT:
                del self._outlines[next(iter(self._outlines))]
            yield outline, file
