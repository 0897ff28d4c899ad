"""This machine's Codex home as a catalog host."""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from pilothouse.agents.codex.appserver.errors import CodexError, UnavailableError
from pilothouse.agents.codex.appserver.server import AppServer
from pilothouse.agents.codex.home import moved, summaries, threads, usage, why
from pilothouse.agents.codex.home.activity import ActivityMonitor
from pilothouse.agents.codex.home.indexer import Indexer
from pilothouse.agents.codex.home.summaries import Position, Summary
from pilothouse.config.live import LiveConfig
from pilothouse.errors import Reason, RefusedError
from pilothouse.host.cursors import Cursors
from pilothouse.host.drift import Drift
from pilothouse.host.export import Exporter
from pilothouse.host.interfaces import (
    ExportQuery,
    Finding,
    FindQuery,
    ListQuery,
    ReadQuery,
    RowPage,
    RunState,
)
from pilothouse.host.transcript import Transcripts
from pilothouse.protocol.catalog import ExportPart, Row, ThreadRef, Transcript, UsageLimit
from pilothouse.protocol.ids import has_part
from pilothouse.protocol.refusals import content_search_disabled
from pilothouse.store.host.archives import UndoLog
from pilothouse.store.host.bindings import Bindings
from pilothouse.tasks import Tasks
from pilothouse.text import fold, one_line

_SWEEP_PATIENCE_SECONDS = 4  # Then a list gives what it has, and says that it is still indexing.
_RESOLVE_PATIENCE_SECONDS = 20
_MOST_MATCHES = 20
_MOST_FOLDERS = 500
_LONGEST_SNIPPET = 1000
_MOST_EMPTY_PAGES = 5
_REPORT_SECONDS = 0.3  # A burst of changes makes one report.


class _Place(NamedTuple):
    as_of: float
    below: Position | None


@dataclass
class CodexCatalog:
    host_id: str
    label: str
    config: LiveConfig
    server: AppServer
    indexer: Indexer
    drift: Drift
    activity: ActivityMonitor
    exporter: Exporter
    reader: threads.TurnReader
    transcripts: Transcripts
    cursors: Cursors
    bindings: Bindings
    undo_log: UndoLog
    tasks: Tasks
    searchable_by_default: bool
    kind: str = field(default="gateway", init=False)

    async def list_rows(self, query: ListQuery) -> RowPage:
        needle = fold(one_line(query.search or ""))
        scope = (needle, query.cwd, query.running)
        place = self.cursors.open(query.cursor, scope, _Place) if query.cursor else None
        await self.indexer.freshen_head()
        as_of, below = place or (time.time(), None)

        if query.running:
            await self._learn()

        def select() -> list[tuple[Position, Summary]]:
            matches = self._matches(needle, query.cwd, below, as_of)
            if query.running:
                matches = (match for match in matches if self._is_running(match[1]))
            return list(islice(matches, query.limit + 1))

        found, fresh = select(), True
        in_head = len(found) > query.limit and self.indexer.in_head(found[query.limit - 1][1].id)
        # A turn that starts moves its thread to the top, so what runs needs no fresh sweep.
        if not (in_head or (query.running and self.indexer.is_whole)):
            revision, was_whole = self.indexer.index.revision, self.indexer.is_whole
            fresh = await self.indexer.freshen_all(_SWEEP_PATIENCE_SECONDS)
            if revision != self.indexer.index.revision or not was_whole:
                found = select()
        shown = found[: query.limit]
        if not shown and moved.is_gone(await self.server.connect()):
            raise threads.home_is_gone()
        more = len(found) > query.limit or not self.indexer.is_whole
        last = shown[-1][0] if shown else below
        await self.check_sources()
        await self._learn(summary for _, summary in shown)
        return RowPage(
            rows=[self._row(summary) for _, summary in shown],
            next_cursor=self.cursors.make(_Place(as_of, last), scope) if more else None,
            indexing=not fresh,
            folders=self._folders() if query.with_folders else [],
        )

    async def row(self, thread: ThreadRef) -> Row:
        thread_id = thread.thread_id
        return self._row(await self._summary_now(thread_id))

    async def run_state(self, thread: ThreadRef) -> RunState:
        thread_id = thread.thread_id
        summary = await self._summary_now(thread_id)
        if self.activity.is_hidden(thread_id):  # It must not pass for finished.
            raise UnavailableError("The Codex that may hold this thread cannot be inspected.")
        return RunState.at(self._row(summary), summary.shown_title(prompt_titles=False))

    async def find(self, query: FindQuery) -> RowPage:
        allowed = self.config.current.codex.session_catalog.content_search
        if not (self.searchable_by_default if allowed is None else allowed):
            raise content_search_disabled()
        codex, scope = await self.server.connect(), ("find", query.text)
        cursor = self.cursors.open(query.cursor, scope, str) if query.cursor else None
        hits: list[tuple[Summary, str]] = []
        for _ in range(_MOST_EMPTY_PAGES):  # A whole page may be of our own threads.
            page = await codex.search(query.text, limit=query.limit, cursor=cursor)
            ours = await self.indexer.ours_among(codex, (hit.thread for hit in page.data))
            hits = [
                (summaries.summarize(hit.thread), one_line(hit.snippet)[:_LONGEST_SNIPPET])
                for hit in page.data
                if not (hit.thread.id in ours or self.bindings.made(hit.thread.id))
            ]
            if not (cursor := page.next_cursor) or hits:
                break
        await self._learn(summary for summary, _ in hits)
        found = [replace(self._row(summary), snippet=snippet) for summary, snippet in hits]
        return RowPage(found, cursor and self.cursors.make(cursor, scope))

    async def read(self, query: ReadQuery) -> Transcript:
        codex = await self.server.connect()
        thread, near = await threads.read_thread(codex, query.thread.thread_id), None
        if query.match and thread.history_mode == "paginated":
            with suppress(CodexError):
                occurrence = await codex.first_occurrence(thread.id, query.match)
                near = occurrence.turn_cursor if occurrence else None
        page = await self.transcripts.read(partial(self.reader.page, codex, thread), query, near)
        return Transcript(self.host_id, self.label, query.thread.thread_id, *page)

    async def export(self, query: ExportQuery) -> ExportPart:
        codex = await self.server.connect()
        return await self.exporter.part(
            codex, await threads.read_thread(codex, query.thread.thread_id), query
        )

    async def usage(self) -> list[UsageLimit]:
        return await usage.read(await self.server.connect())

    async def why(self, thread: ThreadRef) -> Finding:
        fragment = thread.thread_id
        codex = await self.server.connect()
        thread_id = await why.whole_id(codex, fragment, self.resolve)
        return Finding(
            thread_id, await why.cause(codex, thread_id, self.reader, self.bindings.made)
        )

    async def resolve(self, fragment: str) -> list[str]:
        """Archived threads match too, while there is a branch to discard or an archive to undo."""
        await self.indexer.freshen_head()
        known = {*await self.undo_log.undoable(), *self.bindings.sources()}

        def matching() -> list[str]:
            ids = known | self.indexer.index.ids()
            return sorted(i for i in ids if has_part(i, fragment))

        # Only the whole index can tell that a fragment is unique, or that it matches nothing.
        if not (self.indexer.is_whole and len(matching()) == 1):
            await self.indexer.freshen_all(_RESOLVE_PATIENCE_SECONDS)
        if not self.indexer.is_whole:
            raise RefusedError(
                Reason.APP_SERVER_STARTING,
                "The threads are still being indexed. Give the whole id, or try again shortly.",
            )
        return matching()[:_MOST_MATCHES]

    @contextmanager
    def following(self, changed: Callable[[], None]) -> Iterator[None]:
        reporting = self.tasks.spawn(self._report_changes(changed))
        try:
            with self.indexer.looking():
                yield
        finally:
            reporting.cancel()

    async def check_sources(self) -> None:
        if codex := self.server.current:
            with suppress(RefusedError):
                await self.drift.check(codex)

    async def _learn(self, shown: Iterable[Summary] = ()) -> None:
        if codex := self.server.current:
            await self.activity.learn(codex, shown)

    async def _summary_now(self, thread_id: str) -> Summary:
        if self.bindings.made(thread_id):
            raise threads.not_found()
        codex = await self.server.connect()
        summary = summaries.summarize(await threads.read_source(codex, thread_id))
        await self.indexer.freshen_head()
        await self.check_sources()
        await self.activity.study(codex, summary)
        return summary

    def _is_running(self, summary: Summary) -> bool:
        return summary.status == "active" or self.activity.of(summary.id) == "running"

    async def _report_changes(self, changed: Callable[[], None]) -> None:
        def state() -> object:
            connected = self.server.current is not None
            return (
                self.indexer.index.revision,
                self.activity.revision,
                self.bindings.revision,
                self.config.current,
                connected,
            )

        reported = state()
        while True:
            await asyncio.sleep(_REPORT_SECONDS)
            await self._learn()
            if (current := state()) != reported:
                reported = current
                changed()
            await self.check_sources()

    def _matches(
        self, needle: str, cwd: str | None, below: Position | None, as_of: float
    ) -> Iterator[tuple[Position, Summary]]:
        prompt_titles = self.config.current.codex.session_catalog.prompt_titles
        complete_above = self.indexer.complete_above
        for position, summary in self.indexer.index.walk(below, as_of, needle):
            if position[0] <= complete_above:
                return
            if (
                (not needle or summary.shown_title(prompt_titles))
                and cwd in (None, summary.cwd)
                and not self.bindings.made(summary.id)
            ):
                yield position, summary

    def _folders(self) -> list[str]:
        newest_first = dict.fromkeys(summary.cwd for _, summary in self.indexer.index.walk())
        return list(islice(filter(None, newest_first), _MOST_FOLDERS))

    def _row(self, summary: Summary) -> Row:
        codex = self.config.current.codex
        return summaries.row(
            summary,
            self.bindings.of_source(summary.id),
            runs_here=self.bindings.runs_on(summary.id),
            prompt_titles=codex.session_catalog.prompt_titles,
            supervision=codex.supervision.enabled,
            activity=self.activity.of(summary.id),
            hook_asked=self.activity.waiting_since(summary.id) is not None,
        )
