"""Which sessions a Claude Code has open. Each one that runs says so in a file of its own."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
import psutil

_CLOCK_SLACK_SECONDS = 5
_LARGEST_NOTE = 1 << 16


class Process(msgspec.Struct, frozen=True, rename="camel"):
    pid: int
    session_id: str
    started_at: float = float("inf")
    status: str | None = None
    """`busy`, `waiting`, `idle`, or `shell` for a command in the background. Older ones lack it."""
    waiting_for: str | None = None

    @property
    def is_asking(self) -> bool:
        """It also waits while the user has a menu open, such as that of `/model`."""
        return self.status == "waiting" and self.waiting_for != "dialog open"

    @property
    def is_at_work(self) -> bool:
        return self.status == "busy" or self.is_asking

    @property
    def is_alive(self) -> bool:
        """One that was killed leaves its file, and its id may since have gone to another."""
        with suppress(psutil.Error, ValueError, OverflowError):
            process = psutil.Process(self.pid)
            is_same = process.create_time() < self.started_at / 1000 + _CLOCK_SLACK_SECONDS
            return is_same and process.status() != psutil.STATUS_ZOMBIE
        return False


def by_session(folder: Path, before: Iterable[Process] = ()) -> dict[str, Process] | None:
    """Give None if that cannot be told, as older versions keep no such files."""
    if not (folder / "sessions").is_dir():
        return None
    known = {str(each.pid): each for each in before}
    # A note is written in place, so it may be empty just now.
    found = (
        _in_note(each) or known.get(each.stem) for each in (folder / "sessions").glob("*.json")
    )
    alive = [each for each in found if each and each.is_alive]
    alive.sort(key=lambda each: each.is_at_work)
    return {each.session_id.lower(): each for each in alive}


def _in_note(note: Path) -> Process | None:
    with suppress(OSError, ValueError, RecursionError):
        if 0 < note.stat().st_size < _LARGEST_NOTE:
            return msgspec.json.decode(note.read_bytes(), type=Process)
    return None
