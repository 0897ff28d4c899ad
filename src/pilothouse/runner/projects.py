"""Which project each of this machine's threads and folders belongs to."""

import asyncio
import time
from collections.abc import Collection, Sequence
from contextlib import suppress

from pilothouse.agents.index import Summary
from pilothouse.errors import RefusedError
from pilothouse.git import repository
from pilothouse.protocol import projects
from pilothouse.protocol.catalog import Project
from pilothouse.tasks import Tasks

_GOOD_FOR_SECONDS = 300  # A folder may become a repository, or gain a remote.
_PATIENCE_SECONDS = 4  # A folder on a dead mount must not hold up a list.
_ASKED_AT_ONCE = 4


class Projects:
    """Git is asked only about the folders of threads whose agent noted no remote."""

    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self._by_folder: dict[str, Project | None] = {}
        self._asked_at: dict[str, float] = {}
        self._asking: dict[str, asyncio.Task[None]] = {}
        self._slots = asyncio.Semaphore(_ASKED_AT_ONCE)

    async def of(self, summaries: Sequence[Summary]) -> list[Project]:
        await self._learn({each.cwd for each in summaries if each.cwd and not each.project})
        return list(map(self.as_known, summaries))

    def as_known(self, summary: Summary) -> Project:
        return summary.project or self._of_folder(summary.cwd)

    async def of_folder(self, folder: str) -> Project:
        self._asked_at.pop(folder, None)
        await self._learn([folder])
        return self._of_folder(folder)

    def _of_folder(self, folder: str | None) -> Project:
        return self._by_folder.get(folder or "") or projects.of_folder(folder)

    async def _learn(self, folders: Collection[str]) -> None:
        now = time.monotonic()
        for folder in folders:
            is_old = now - self._asked_at.get(folder, float("-inf")) > _GOOD_FOR_SECONDS
            if is_old and folder not in self._asking:
                self._asked_at[folder] = now
                self._asking[folder] = self._tasks.spawn(self._ask(folder))
        lately = (
            each for each in folders if now - self._asked_at.get(each, now) < _PATIENCE_SECONDS
        )
        if asking := [self._asking[each] for each in lately if each in self._asking]:
            await asyncio.wait(asking, timeout=_PATIENCE_SECONDS)

    async def _ask(self, folder: str) -> None:
        try:
            async with self._slots:
                with suppress(RefusedError):  # Without Git, every project is a folder.
                    found = await repository.locate(folder)
                    self._by_folder[folder] = await found.project() if found else None
        finally:
            del self._asking[folder]
