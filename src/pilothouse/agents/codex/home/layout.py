"""Telling, by names and times alone, that no stored thread was renamed, moved or deleted.

Those changes move none of a thread's times, so otherwise only Codex's whole list shows them.
"""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pilothouse.agents.codex.home.freshness import SETTLED_NS
from pilothouse.agents.codex.rollouts.files import ARCHIVE

_NAMES = "session_index.jsonl"


@dataclass(frozen=True)
class Layout:
    at: float
    stamps: dict[str, int]
    """The last write to the list of names, to the archive, and to each earlier day's folder."""
    last_day: str
    last_rollouts: frozenset[str]

    @classmethod
    def now(cls, home: Path) -> "Layout | None":
        """Give nothing if the home cannot be read, or if a change may be under way."""
        at = time.time()
        try:
            *earlier, last_day = sorted(_days(home))
            stamps = _stamps([f"{home}/{_NAMES}", f"{home}/{ARCHIVE}", *earlier])
            rollouts = _names_in(last_day)
        except (OSError, ValueError):  # A new home has no day to unpack.
            return None
        if any(time.time_ns() - written < SETTLED_NS for written in stamps.values()):
            return None
        return cls(at, stamps, last_day, rollouts)

    def only_grew_to(self, later: "Layout") -> bool:
        """Say whether all that happened in between is that rollouts were added at the end."""
        added_since = {day for day in later.stamps if self.last_day <= day < later.last_day}
        if self.stamps != {
            path: at for path, at in later.stamps.items() if path not in added_since
        }:
            return False
        with suppress(OSError):
            return self.last_rollouts <= _names_in(self.last_day)
        return False


def _days(home: Path) -> list[str]:
    # A list waits for this, and with `Path` it takes several times as long.
    folders = [f"{home}/sessions"]
    for _ in ("year", "month", "day"):
        folders = [f"{at}/{name}" for at in folders for name in _names_in(at) if name.isdigit()]
    return folders


def _names_in(folder: str) -> frozenset[str]:
    return frozenset(os.listdir(folder))  # noqa: PTH208


def _stamps(paths: list[str]) -> dict[str, int]:
    stamps = {}
    for path in paths:
        with suppress(FileNotFoundError):
            stamps[path] = os.stat(path).st_mtime_ns  # noqa: PTH116
    return stamps
