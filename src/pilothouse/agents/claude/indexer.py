"""Keeping the index of sessions in step with their files."""

import asyncio
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path

from pilothouse.agents.claude import files, processes, summaries
from pilothouse.agents.claude.processes import Process
from pilothouse.agents.claude.summaries import Stored
from pilothouse.agents.index import Index
from pilothouse.agents.records import ThreadFile
from pilothouse.tasks import Tasks

_GOOD_FOR_SECONDS = 0.5
_SWEEP_EVERY_SECONDS = 15
_NEWEST_WATCHED = 50
_READ_AT_ONCE = 100


class Indexer:
    """Between sweeps it looks only at the folders, and at the open and the newest sessions."""

    def __init__(self, folder: Path, tasks: Tasks) -> None:
        self.index = Index()
        self.stored: dict[str, Stored] = {}
        self.processes: dict[str, Process] | None = None
        self.is_whole = False
        self._folder = folder
        self._tasks = tasks
        self._looking: asyncio.Task[None] | None = None
        self._looked_at = self._swept_at = float("-inf")
        self._layout: object = None

    async def freshen(self, patience: float, *, now: bool = False) -> None:
        is_due = now or time.monotonic() > self._looked_at + _GOOD_FOR_SECONDS
        if is_due and (not self._looking or self._looking.done()):
            self._looking = self._tasks.spawn(self._look())
        if self._looking:
            await asyncio.wait([self._looking], timeout=patience)

    def put(self, stored: Stored) -> None:
        self.stored[stored.summary.id] = stored
        if stored.is_listed:
            self.index.put(stored.summary)
        else:
            self.index.remove(stored.summary.id)

    async def _look(self) -> None:
        newest = [summary.id for _, summary in islice(self.index.walk(), _NEWEST_WATCHED)]
        found = await asyncio.to_thread(self._survey, newest)
        for thread_id in [each for each, file in found.items() if file is None]:
            self.stored.pop(thread_id, None)
            self.index.remove(thread_id)
        changed = [
            file
            for file in found.values()
            if file
            and not (file.thread_id in self.stored and self.stored[file.thread_id].file == file)
        ]
        changed.sort(key=lambda file: file.modified_ns, reverse=True)
        for start in range(0, len(changed), _READ_AT_ONCE):
            for stored in await asyncio.to_thread(_read, changed[start : start + _READ_AT_ONCE]):
                self.put(stored)
        self.is_whole, self._looked_at = True, time.monotonic()

    def _survey(self, newest: list[str]) -> dict[str, ThreadFile | None]:
        """Give the files that may have changed, with None for those that have gone."""
        open_before = self.processes or {}
        self.processes = processes.by_session(self._folder, open_before.values())
        try:
            projects = filter(Path.exists, self._folder.glob("projects/*"))  # A link may dangle.
            layout = {each: each.stat().st_mtime_ns for each in projects}
            if layout != self._layout or time.monotonic() > self._swept_at + _SWEEP_EVERY_SECONDS:
                self._layout, self._swept_at = layout, time.monotonic()
                return dict.fromkeys(self.stored) | self._sessions()
        except OSError:
            self._layout = None
        watched = {*newest, *open_before, *(self.processes or ())} & self.stored.keys()
        return {each: files.as_now(each, self.stored[each].file.path) for each in watched}

    def _sessions(self) -> dict[str, ThreadFile]:
        found = files.scan(self._folder, with_sub_agents=False)
        return {id_: file for id_, file in found.items() if not files.is_sub_agents(file.path)}


def _read(changed: list[ThreadFile]) -> list[Stored]:
    found = []
    for file in changed:
        with suppress(OSError):
            found.append(summaries.read(file))
    return found
