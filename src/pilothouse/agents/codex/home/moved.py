"""Telling that a Codex home was moved.

Codex's database keeps each rollout's whole path, and nothing makes it correct one. So after a move
it lists none of the older threads, and cannot open the paginated ones. Only names are read here.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.appserver.errors import CodexError
from pilothouse.agents.codex.appserver.native import Thread
from pilothouse.agents.codex.rollouts.files import FOLDERS

_ROLLOUT = re.compile(r"rollout-[\dT-]{19}-([\da-f-]{36})")
_SAMPLES = 3


def is_gone(codex: Codex) -> bool:
    """Say whether the home went from under our own child."""
    return codex.managed and not codex.home.is_dir()


def is_former_identity(codex: Codex, identity: str) -> bool:
    """Say whether it names this very home, by a place where a link to it has been left."""
    route, _, home = identity.rpartition("|")
    is_local_path = codex.managed and Path(home).is_absolute()
    return is_local_path and f"{route}|{os.path.realpath(home)}" == codex.identity


def old_home_of(codex: Codex, thread: Thread) -> Path | None:
    """Give the folder in which Codex looks for a thread, if the thread has moved with the home."""
    recorded = Path(thread.path or "")
    folder = next((each for each in recorded.parents if each.name in FOLDERS), None)
    if folder is None or _exists(recorded):
        return None
    return folder.parent if _exists(codex.home / recorded.relative_to(folder.parent)) else None


async def old_home(codex: Codex) -> Path | None:
    """Ask about the oldest threads, since newer ones may have been made after the move."""
    for thread_id in islice(_oldest_first(codex.home / "sessions"), _SAMPLES):
        with suppress(CodexError):
            if found := old_home_of(codex, await codex.read_thread(thread_id)):
                return found
    return None


def _oldest_first(sessions: Path) -> Iterator[str]:
    with suppress(OSError):
        for year in sorted(sessions.glob("[0-9]*")):
            for day in sorted(year.glob("*/*")):
                names = sorted(file.name for file in day.glob("rollout-*"))
                yield from (found[1] for name in names if (found := _ROLLOUT.match(name)))


def _exists(rollout: Path) -> bool:
    with suppress(OSError):
        return rollout.exists() or rollout.with_name(f"{rollout.name}.zst").exists()
    return False
