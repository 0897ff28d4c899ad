"""Which processes have a thread's writer lock open.

The lock file outlives its holder, and to try the lock could make its real owner fail. So this
never opens one: it only looks at what other processes have open.
"""

import os
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import psutil

from pilothouse.agents.hook.client import OUR_CHILD

_FOLDER = "thread-writer-locks"
_THOROUGH_EVERY_SECONDS = 10  # In between, only what has visibly changed is looked at again.


class Holder(NamedTuple):
    pid: int
    group: int
    started_at: float


class Holdings(NamedTuple):
    """`hidden` are the threads that a Codex which we may not inspect could be holding."""

    held: dict[str, Holder]
    hidden: set[str]


def has_lock_file(home: Path, thread_id: str) -> bool:
    return os.path.exists(home / _FOLDER / f"{thread_id}.lock")  # noqa: PTH110 (never raises)


@dataclass
class _Suspect:
    process: psutil.Process
    descriptors: int | None = None
    held: dict[str, Holder] = field(default_factory=dict)
    hidden: bool = False


class Holders:
    """`look` blocks."""

    def __init__(self) -> None:
        self._pids: set[int] = set()
        self._suspects: dict[int, _Suspect] = {}
        self._locks: set[str] = set()
        self._thorough_at = float("-inf")
        self._one_at_a_time = threading.Lock()  # A look goes on when its caller is cancelled.

    def look(self, home: Path) -> Holdings:
        with self._one_at_a_time:
            return self._look(home)

    def _look(self, home: Path) -> Holdings:
        folder = (home / _FOLDER).resolve()
        locks = {path.stem for path in folder.glob("[!.]*.lock")}
        moved, self._locks = locks != self._locks, locks
        if not locks:
            return Holdings({}, set())
        thorough = time.monotonic() - self._thorough_at > _THOROUGH_EVERY_SECONDS
        if thorough:
            self._pids, self._thorough_at = set(), time.monotonic()
        self._meet_new_processes()
        for pid, suspect in list(self._suspects.items()):
            try:
                _inspect(suspect, folder, afresh=thorough or moved)
            except psutil.NoSuchProcess:
                del self._suspects[pid]
        suspects = self._suspects.values()
        held = {id_: holder for suspect in suspects for id_, holder in suspect.held.items()}
        is_blind = any(suspect.hidden for suspect in suspects)
        return Holdings(held, locks - held.keys() if is_blind else set())

    def _meet_new_processes(self) -> None:
        pids, young = set(psutil.pids()), set()
        for pid in pids - self._pids - self._suspects.keys():
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                if "codex" in process.name().lower():
                    self._suspects[pid] = _Suspect(process)
                elif time.time() - process.create_time() < _THOROUGH_EVERY_SECONDS:
                    young.add(pid)  # It may be a wrapper that has yet to become Codex.
        self._pids = pids - young


def is_held_by_a_stranger(home: Path, thread_id: str) -> bool:
    """A Codex that we started is none: it outlives our crash by a few seconds at most."""
    seen = Holders().look(home)
    if holder := seen.held.get(thread_id):
        with suppress(psutil.Error):
            return OUR_CHILD not in psutil.Process(holder.pid).environ()
    return thread_id in seen.hidden


def _inspect(suspect: _Suspect, folder: Path, *, afresh: bool) -> None:
    process = suspect.process
    if process.status() == psutil.STATUS_ZOMBIE:
        raise psutil.NoSuchProcess(process.pid)
    try:
        descriptors = process.num_fds() if psutil.POSIX else None
        if afresh or descriptors is None or descriptors != suspect.descriptors:
            paths = [Path(file.path) for file in process.open_files()]
            group = os.getpgid(process.pid) if psutil.POSIX else process.pid
            holder = Holder(process.pid, group, process.create_time())
            suspect.held = {path.stem: holder for path in paths if path.parent == folder}
            suspect.descriptors, suspect.hidden = descriptors, False
    except (psutil.AccessDenied, OSError):
        suspect.held, suspect.hidden = {}, _could_use_our_home(process)


def _could_use_our_home(process: psutil.Process) -> bool:
    with suppress(psutil.AccessDenied):
        return not psutil.POSIX or process.uids().real in (os.getuid(), 0)
    return True
