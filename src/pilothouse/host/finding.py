"""This machine's search, as rows of the catalog."""

import asyncio
from collections.abc import Mapping
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from pilothouse.agents.home import ReadableHome
from pilothouse.agents.homes import Homes
from pilothouse.agents.index import Summary
from pilothouse.agents.records import Records
from pilothouse.config import switches
from pilothouse.config.live import LiveConfig
from pilothouse.errors import Reason, RefusedError
from pilothouse.host import tokens
from pilothouse.host.cursors import Cursors
from pilothouse.host.interfaces import FindQuery, RowPage
from pilothouse.protocol.catalog import (
    AGENT_HOME_ID,
    HomeStatus,
    HostError,
    Row,
    ThreadRef,
    catalog_of,
)
from pilothouse.protocol.refusals import content_search_disabled, no_such_thread
from pilothouse.protocol.search import Folded, Hit
from pilothouse.protocol.tokens import Counts, Period
from pilothouse.runner import rows
from pilothouse.runner.projects import Projects
from pilothouse.search.ledger import IndexedThread
from pilothouse.search.meaning import hub, vectors
from pilothouse.search.query import parse
from pilothouse.search.results import Page, Result
from pilothouse.search.searcher import Searcher
from pilothouse.state import StateFolder
from pilothouse.store.host.bindings import Bindings
from pilothouse.tasks import Tasks

if TYPE_CHECKING:
    from pilothouse.search.meaning.searcher import MeaningSearcher


class Finder:
    def __init__(
        self,
        config: LiveConfig,
        homes: Homes,
        bindings: Bindings,
        cursors: Cursors,
        state: StateFolder,
        tasks: Tasks,
        *,
        by_default: bool,
    ) -> None:
        self.searcher = Searcher(state.search, self._records, tasks)
        self._state = state
        self._tasks = tasks
        self._config = config
        self._homes = homes
        self._bindings = bindings
        self._cursors = cursors
        self._by_default = by_default
        self._searched: Mapping[str, ReadableHome] = {}
        self._faults: dict[str, HostError] = {}
        self._last_records = WeakKeyDictionary[ReadableHome, Records]()
        self._by_meaning: MeaningSearcher | None = None
        self._configuring = asyncio.Lock()

    @property
    def is_allowed(self) -> bool:
        allowed = self._config.current.codex.session_catalog.content_search
        return self._by_default if allowed is None else allowed

    async def apply_configuration(self) -> None:
        """What is turned off is erased."""
        async with self._configuring:
            config = self._config.current
            is_on = self.is_allowed and config.codex.session_catalog.meaning
            model = hub.folder_in_use(config, self._state) if is_on else None
            if (running := self._by_meaning) and running.model_folder != model:
                self._by_meaning = None
                await running.stop()
            if not model:
                vectors.erase(self._state.search)
            elif not self._by_meaning:
                from pilothouse.search.meaning.searcher import MeaningSearcher

                self._by_meaning = MeaningSearcher(self.searcher, model, self._tasks)
            if not self.is_allowed:
                await self.searcher.erase()

    async def find(self, query: FindQuery) -> RowPage:
        scope = "find", query.text
        offset = self._cursors.open(query.cursor, scope, int) if query.cursor else 0
        parsed = parse(query.text, query.tagged)
        progress, by_words = await self.searcher.find(parsed, offset, query.limit)
        page = Page(*by_words)
        if (by_meaning := self._by_meaning) and (progress is None or progress.done):
            page = await by_meaning.extend(page, await self._records(), parsed, offset, query.limit)
        results, has_more, notice = page
        statuses = [
            HomeStatus(home.id, home.label, self._faults.get(home.id)) for home in self._homes
        ]
        return RowPage(
            rows=[self._result(each) for each in results if self._home(each.thread)],
            next_cursor=self._cursors.make(offset + len(results), scope) if has_more else None,
            indexing=progress is not None,
            homes=statuses if self._homes.further else [],
            progress=progress,
            notice=notice,
        )

    async def matches(self, thread: ThreadRef, text: str) -> list[Hit]:
        if (hits := await self.searcher.matches(query := parse(text), thread)) is None:
            raise no_such_thread()
        if by_meaning := self._by_meaning:
            return await by_meaning.matches(hits, await self._records(), query, thread)
        return hits

    async def tokens(self, period: Period, projects: Projects) -> Counts:
        def chat_key(thread: IndexedThread) -> str | None:
            home = self._home(thread)
            chat = home and self._bindings.runs_on(home.id, thread.thread_id)
            return chat.chat_key if chat else None

        progress, found = await self.searcher.tokens(period.since, period.until)
        titles = self._config.current.codex.session_catalog.prompt_titles
        sessions = {row.session.number: row.session for row in found}
        known = await projects.of([_summary(each, each.active_at) for each in sessions.values()])
        by_number = dict(zip(sessions, known, strict=True))
        counts = await asyncio.to_thread(
            tokens.counts,
            found,
            chat_key,
            lambda each: by_number[each.number],
            prompt_titles=titles,
        )
        counts.indexing, counts.stopped = bool(progress), bool(progress and progress.fault)
        counts.failed_homes = [home.label for home in self._homes if home.id in self._faults]
        return counts

    async def _records(self) -> Mapping[str, Records]:
        """A home whose files cannot be reached costs only its own results, if there are others."""
        self._require_allowed()
        found, self._faults = dict[str, Records](), {}
        listed = {home.id: home for home in self._homes.listed()}
        self._searched = listed | {AGENT_HOME_ID: self._homes.agent}
        for home_id, home in self._searched.items():
            try:
                if (records := await self._records_of(home)) not in found.values():
                    found[home_id] = records
            except RefusedError as error:
                if home is self._homes.default and not self._homes.further:
                    raise
                self._faults[home_id] = HostError(error.reason, str(error))
        self._require_allowed()  # If the index was erased meanwhile, it must not be built again.
        return found

    async def _records_of(self, home: ReadableHome) -> Records:
        """The files stay while their server is away. Left out, they would leave the index."""
        try:
            self._last_records[home] = await home.records()
        except RefusedError as error:
            if error.reason == Reason.CONTENT_SEARCH_DISABLED or home not in self._last_records:
                raise
        return self._last_records[home]

    def _require_allowed(self) -> None:
        switches.require(switches.catalog_refusal(self._config.current))
        if not self.is_allowed:
            raise content_search_disabled()

    def _home(self, thread: IndexedThread) -> ReadableHome | None:
        return self._searched.get(thread.home_id)

    def _result(self, result: Result) -> Row:
        thread = result.thread
        folded = (self._row(each, each.active_at) for each in result.folded)
        return replace(
            self._row(thread, result.active_at),
            catalog_id=catalog_of(thread.home_id),
            score=round(result.score, 6),
            matches=result.matches,
            hits=result.hits,
            snippet=result.hits[0].snippet if result.hits else None,
            folded=[Folded(row.thread_id, row.name, row.session_key) for row in folded],
            model=thread.models[-1] if thread.models else None,
        )

    def _row(self, thread: IndexedThread, active_at: int) -> Row:
        """The agent is not asked, so a search is quick, and works while that is away."""
        home = self._home(thread)
        assert home, "A family is in one home."
        is_archived, is_agents = thread.file.is_archived, home is self._homes.agent
        summary = (not is_archived and home.index.get(thread.thread_id)) or _summary(
            thread, active_at
        )
        row = rows.row_in(home.id, home.as_known(summary), self._bindings, self._config.current)
        row.archived, row.recency_at = is_archived, max(active_at, row.recency_at or 0)
        row.source_home_id = thread.home_id if is_agents else self._homes.shown_id(home)
        return rows.only_to_read(row) if is_archived or is_agents else row


def _summary(thread: IndexedThread, active_at: int) -> Summary:
    about = thread.about
    return Summary(
        id=thread.thread_id,
        status="notLoaded",
        active_flags=(),
        title=thread.title,
        title_is_prompt=not thread.is_named,
        folded_title="",
        cwd=about.cwd,
        created_at=about.created_at,
        updated_at=active_at,
        recency_at=active_at,
        source=about.source,
        model_provider=about.model_provider,
        cli_version=None,
        git_branch=about.git_branch,
        fingerprint=0,
        project=about.project,
    )
