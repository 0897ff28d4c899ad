"""One host's search by meaning. One process keeps the vectors current, and another answers."""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pilothouse.agents.records import Records
from pilothouse.protocol.catalog import ThreadRef
from pilothouse.protocol.search import Hit
from pilothouse.search.meaning.messages import Additions, Embed, Failure, Find
from pilothouse.search.meaning.precision import wants_meaning
from pilothouse.search.meaning.process import WorkerProcess
from pilothouse.search.meaning.vectors import FILE_NAME
from pilothouse.search.query import Query
from pilothouse.search.results import Page
from pilothouse.search.searcher import Searcher
from pilothouse.tasks import Tasks, wait_for

log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 3
_EMBEDDER_IDLE_SECONDS, _FINDER_IDLE_SECONDS = 20, 120
_ADVICE = "Run `pilothouse meaning status` on that machine."
_FAILED = f"Search by meaning has failed, so these match by words alone. {_ADVICE}"
_STOPPED = f"Search by meaning has stopped reading new work. {_ADVICE}"
_SLOW = "Search by meaning is not ready, so these match by words alone. Search again in a moment."


class MeaningSearcher:
    def __init__(self, by_words: Searcher, model_folder: Path, tasks: Tasks) -> None:
        self.model_folder = model_folder
        self._by_words = by_words
        self._embedder = WorkerProcess(by_words.folder, model_folder, _EMBEDDER_IDLE_SECONDS)
        self._finder = WorkerProcess(by_words.folder, model_folder, _FINDER_IDLE_SECONDS)
        self._has_stopped = False
        self._embedded_for: tuple[int, int] | None = None
        self._logged: Failure | None = None
        work = self._embedder.serve(), self._finder.serve(), self._keep_current()
        self._running = [tasks.spawn(each) for each in work]

    async def stop(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.wait(self._running)

    async def extend(
        self, page: Page, homes: Mapping[str, Records], query: Query, offset: int, limit: int
    ) -> Page:
        """Give a page of the matches by words and, once those run out, of the others."""
        if page.has_more or not wants_meaning(query, has_matches=bool(page.results)):
            if not self._finder.is_running:  # It is then ready for the next word that is typed.
                self._finder.ask(Find(homes, Query()))
            return page
        try:
            answer = await wait_for(self._finder.ask(Find(homes, query)), _PATIENCE_SECONDS)
        except TimeoutError:
            return page._replace(notice=_SLOW)
        if not isinstance(answer, Additions):
            self._log(answer)
            return page._replace(notice=_FAILED)
        if answer.embedded_threads < answer.threads:  # The model's files may have been replaced.
            self._embedded_for = None
        shown = {each.thread.number for each in page.results}  # The index may have just changed.
        added = answer.results[max(offset - answer.position, 0) :]
        results = page.results + [each for each in added if each.thread.number not in shown]
        return Page(results[:limit], len(results) > limit, self._notice(answer))

    async def matches(
        self, by_words: list[Hit], homes: Mapping[str, Records], query: Query, thread: ThreadRef
    ) -> list[Hit]:
        """A session that was added has one match, though it may have some of the words."""
        answer = None
        if wants_meaning(query, has_matches=bool(by_words)):
            with suppress(TimeoutError):
                answer = await wait_for(self._finder.ask(Find(homes, query)), _PATIENCE_SECONDS)
        for result in answer.results if isinstance(answer, Additions) else []:
            if any(each.thread_id == thread.thread_id for each in (result.thread, *result.folded)):
                return [hit for hit in result.hits if hit.item_id]
        return by_words

    def _notice(self, answer: Additions) -> str | None:
        done, total = answer.embedded_threads, answer.threads
        if self._has_stopped:
            return _STOPPED
        if done < total:
            return f"Search by meaning has read {done:,} of {total:,} sessions so far."
        return None

    async def _keep_current(self) -> None:
        revision = 0
        while True:
            revision, homes = await self._by_words.updater.next_complete(revision)
            if (state := self._state_of_files()) and state == self._embedded_for:
                continue
            while (answer := await self._embedder.ask(Embed(homes))) is False:
                self._has_stopped = False
            self._has_stopped = isinstance(answer, Failure)
            self._embedded_for = None if self._has_stopped else state
            self._log(answer)

    def _state_of_files(self) -> tuple[int, int] | None:
        """While this is the same there is nothing to embed, and no process is started."""
        folder = self._by_words.folder
        with suppress(OSError):
            return (folder / "threads.db").stat().st_mtime_ns, (folder / FILE_NAME).stat().st_ino
        return None

    def _log(self, answer: object) -> None:
        if isinstance(answer, Failure) and answer != self._logged:
            log.warning("Search by meaning has failed. %s", answer.cause)
            self._logged = answer
