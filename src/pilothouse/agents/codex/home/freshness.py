"""Telling whether what we read from a Codex home may be out of date."""

import fnmatch
import os
import time
from dataclasses import dataclass
from pathlib import Path

SETTLED_NS = 1_000_000_000  # A file written this lately may change again within its timestamp.


@dataclass(frozen=True)
class Reading:
    """A moment, and how Codex's thread database looked from outside just then."""

    at: float
    stamp: tuple[tuple[int, int], ...]
    settled: bool

    @classmethod
    def now(cls, home: Path | None) -> "Reading":
        try:
            logs = _logs(home) if home else []
        except OSError:
            logs = []
        return cls(
            at=time.monotonic(),
            stamp=tuple((log.st_mtime_ns, log.st_size) for log in logs),
            settled=bool(logs)
            and all(time.time_ns() - log.st_mtime_ns > SETTLED_NS for log in logs),
        )

    def surely_changed_by(self, later: "Reading") -> bool:
        return self.stamp != later.stamp

    def surely_unchanged_by(self, later: "Reading") -> bool:
        return self.settled and self.stamp == later.stamp


def _logs(home: Path) -> list[os.stat_result]:
    # Every list asks, and `Path.glob` takes several times as long.
    names = fnmatch.filter(os.listdir(home), "state_*.sqlite-wal")  # noqa: PTH208
    return [(home / name).stat() for name in names]
