"""This machine's homes as one catalog host."""

import asyncio
import heapq
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from pilothouse.agents.home import Detail, Listed, Listing, ReadableHome, Selection, Thread
from pilothouse.agents.homes import Homes, answer_within, of_home
from pilothouse.agents.index import Position, Summary
from pilothouse.config.live import LiveConfig
from pilothouse.errors import Reason, RefusedError
from pilothouse.host import export
from pilothouse.host.cursors import Cursors
from pilothouse.host.finding import Finder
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
from pilothouse.protocol.catalog import (
    AGENT_HOME_ID,
    AGENTS,
    DEFAULT_HOME_ID,
    LOCAL_HOST_ID,
    CatalogId,
    ExportPart,
    HomeStatus,
    HostError,
    Row,
    SubAgent,
    ThreadRef,
    Transcript,
    UsageLimit,
    catalog_of,
)
from pilothouse.protocol.ids import has_part
from pilothouse.protocol.overview import ProjectUse
from pilothouse.protocol.projects import one_use, totals
from pilothouse.protocol.refusals import closed_to_agents, no_such_thread, no_such_turn
from pilothouse.protocol.search import Hit
from pilothouse.protocol.tokens import Counts, Period
from pilothouse.runner import rows
from pilothouse.runner.drift import Drift
from pilothouse.runner.projects import Projects
from pilothouse.store.host.bindings import Bindings
from pilothouse.tasks import Tasks
from pilothouse.text import fold, one_line

T = TypeVar("T")
H = TypeVar("H", bound=ReadableHome)

_MOST_MATCHES = 20
_MOST_FOLDERS = 500
_REPORT_SECONDS = 0.3  # A burst of changes makes one report.
# One of several homes is given up on a little sooner than the gateway gives up on their host.
_LISTING_SECONDS, _SEARCHING_SECONDS = 6, 21


class _ListPlace(NamedTuple):
    as_of: float
    below: dict[str, Position]
    """The last row that was given of each home."""


@dataclass
class LocalCatalog:
    label: str
    config: LiveConfig
    homes: Homes
    bindings: Bindings
    drift: Drift
    cursors: Cursors
    tasks: Tasks
    finder: Finder
    projects: Projects
    host_id: str = LOCAL_HOST_ID
    kind: str = "gateway"

    def __post_init__(self) -> None:
        self._transcripts = Transcripts(self.cursors)

    @property
    def catalog_ids(self) -> set[CatalogId]:
        return {catalog_of(home.id) for home in self.homes.listed()}

    async def list_rows(self, query: ListQuery) -> RowPage:
        needle = fold(one_line(query.search or ""))
        ids = None if query.thread_ids is None else sorted(query.thread_ids)
        scope = (
            needle,
            query.cwd,
            query.running,
            query.project,
            query.pinned,
            ids,
            query.catalog_id,
        )
        place = self.cursors.open(query.cursor, scope, _ListPlace) if query.cursor else None
        below = dict(place.below) if place else {}
        as_of = place.as_of if place else None
        prompt_titles = self.config.current.codex.session_catalog.prompt_titles
        detail: Detail = "activity"
        if query.detailed:
            detail = "reply" if self.finder.is_allowed else "ending"

        async def select(home: ReadableHome) -> Listing:
            def keep(summary: Summary) -> bool:
                return (
                    (not needle or bool(summary.shown_title(prompt_titles)))
                    and query.cwd in (None, summary.cwd)
                    and (summary.pinned or not query.pinned)
                    and (query.thread_ids is None or summary.id in query.thread_ids)
                    and (not query.project or self.projects.as_known(summary).id == query.project)
                    and not self.bindings.made(home.id, summary.id)
                )

            if query.project:
                await self.projects.of(await home.summaries())
            wanted = Selection(query.limit, below.get(home.id), as_of, needle, query.running, keep)
            listing = await home.select(wanted._replace(detail=detail))
            await self.drift.check(home)
            return listing

        if not (homes := self.homes.in_use(query.catalog_id)):
            return RowPage([])
        listings, statuses = await _ask_each(homes, select, _LISTING_SECONDS)
        found = [(*thread, home) for home, each in listings.items() for thread in each.threads]
        shown = heapq.nlargest(query.limit, found, key=lambda each: each[0])
        below |= {home.id: position for position, _, home in shown}
        has_more = len(found) > len(shown) or any(each.has_more for each in listings.values())
        onward = _ListPlace(min(each.as_of for each in listings.values()), below)
        page = [self._row(home, listed) for _, listed, home in shown]
        if query.detailed:
            await self._add_details(page, [listed for _, listed, _ in shown])
        return RowPage(
            rows=page,
            next_cursor=self.cursors.make(onward, scope) if has_more else None,
            indexing=not all(each.is_fresh for each in listings.values()),
            folders=_folders(homes) if query.with_folders else [],
            homes=statuses,
        )

    async def list_projects(self, search: str, limit: int) -> list[ProjectUse]:
        async def uses(home: ReadableHome) -> list[ProjectUse]:
            found = [s for s in await home.summaries() if not self.bindings.made(home.id, s.id)]
            return [
                one_use(project, 1000 * summary.recency_at, summary.cwd)
                for summary, project in zip(found, await self.projects.of(found), strict=True)
            ]

        answers, _ = await _ask_each(self.homes.listed(), uses, _SEARCHING_SECONDS)
        return totals(chain.from_iterable(answers.values()), search)[:limit]

    async def find(self, query: FindQuery) -> RowPage:
        self._admit(query)
        return await self.finder.find(query)

    async def matches(self, thread: ThreadRef, text: str) -> list[Hit]:
        return await self.finder.matches(thread, text)

    async def row(self, thread: ThreadRef) -> Row:
        home, listed = await self._listed(thread)
        await self._add_details([row := self._row(home, listed)], [listed])
        if other := await self.homes.other_holding(thread):
            row.resume_command = other.resume_command(listed.summary)
        if thread.home_id != AGENT_HOME_ID:
            return row
        return replace(rows.only_to_read(row), source_home_id=AGENT_HOME_ID)

    async def run_state(self, thread: ThreadRef) -> RunState:
        home, listed = await self._listed(thread)
        if listed.is_hidden:  # It must not pass for finished.
            raise RefusedError(
                Reason.APP_SERVER_UNAVAILABLE,
                "The program that may hold this session cannot be inspected.",
            )
        return RunState.at(self._row(home, listed), listed.summary.shown_title(prompt_titles=False))

    async def read(self, query: ReadQuery) -> Transcript:
        self._admit(query)
        home = await self.homes.to_read(query.thread, or_archived=query.archived)
        place = query.cursor, query.item_id, query.match, query.at_item_id, query.through_turn_id
        thread = await home.thread(
            query.thread.thread_id, or_archived=query.archived, read_ahead=not any(place)
        )
        page = await self._transcripts.read(thread.whole_turns, query, await _start(thread, query))
        return Transcript(
            self.host_id, self.label, query.thread.thread_id, *page, catalog_of(home.id)
        )

    async def sub_agents(self, thread: ThreadRef) -> list[SubAgent]:
        return await (await self.homes.to_read(thread)).sub_agents(thread.thread_id)

    async def export(self, query: ExportQuery) -> ExportPart:
        home = await self.homes.to_read(query.thread, or_archived=query.archived)
        thread = await home.thread(query.thread.thread_id, or_archived=query.archived)
        return await export.part(thread, AGENTS[catalog_of(home.id)], query, self.cursors)

    async def usage(self) -> list[UsageLimit]:
        answers, several = await _ask_each(
            [*self.homes], lambda home: home.usage(), _LISTING_SECONDS
        )
        return [
            replace(limit, home=home.label if several else None)
            for home, limits in answers.items()
            for limit in limits
        ]

    async def tokens(self, period: Period) -> Counts:
        return await self.finder.tokens(period, self.projects)

    async def why(self, thread: ThreadRef) -> Finding:
        async def knows(home: ReadableHome, fragment: str) -> bool:
            return (await home.why(fragment))[1] != "unknown"

        for other in self.homes.read_only():
            if (found := await other.why(thread.thread_id))[1] != "unknown":
                return Finding(*found)
        is_agents = thread.home_id == AGENT_HOME_ID
        home = self.homes.agent if is_agents else await self.homes.holding(thread, knows)
        thread_id, cause = await home.why(thread.thread_id)
        return Finding(thread_id, "ours" if self.bindings.made(home.id, thread_id) else cause)

    async def resolve(self, fragment: str) -> list[str]:
        """Archived threads match too, while there is a branch to discard."""

        def matches(thread_id: str) -> bool:
            return has_part(thread_id, fragment)

        known = set(filter(matches, self.bindings.sources()))
        answers, _ = await _ask_each(
            self.homes.listed(), lambda home: home.resolve(matches), _SEARCHING_SECONDS
        )
        for home, ids in answers.items():
            known.update(each for each in ids if not self.bindings.made(home.id, each))
        return sorted(known)[:_MOST_MATCHES]

    def is_named(self, row: Row) -> bool:
        """Say whether a row's title is its thread's name, and not the start of its prompt."""
        named = row.source_home_id or DEFAULT_HOME_ID
        home = next((each for each in self.homes.listed() if each.id == named), None)
        summary = home.index.get(row.thread_id) if home else None
        return summary is not None and not summary.title_is_prompt

    @contextmanager
    def following(self, changed: Callable[[], None]) -> Iterator[None]:
        followed = set[ReadableHome]()

        def follow_all() -> None:
            for home in set(self.homes.listed()) - followed:
                stack.enter_context(home.following())
                followed.add(home)

        async def state() -> object:
            revisions = [(home, await home.revision()) for home in self.homes.listed()]
            return revisions, self.bindings.revision, self.config.current

        async def report_changes() -> None:
            reported = await state()
            while True:
                await asyncio.sleep(_REPORT_SECONDS)
                follow_all()
                if (current := await state()) != reported:
                    reported = current
                    changed()
                with suppress(RefusedError):
                    await _ask_each(self.homes.listed(), self.drift.check, _LISTING_SECONDS)

        with ExitStack() as stack:
            follow_all()
            stack.callback(self.tasks.spawn(report_changes()).cancel)
            yield

    def _admit(self, query: FindQuery | ReadQuery) -> None:
        if query.for_agent and not self.config.current.codex.supervision.allow_raw_transcripts:
            raise closed_to_agents()

    async def _listed(self, thread: ThreadRef) -> tuple[ReadableHome, Listed]:
        home = await self.homes.to_read(thread)
        if self.bindings.made(home.id, thread.thread_id):
            raise no_such_thread()
        listed = await home.listed(thread.thread_id)
        await self.drift.check(home)
        return home, listed

    async def _add_details(self, page: list[Row], threads: list[Listed]) -> None:
        projects = await self.projects.of([listed.summary for listed in threads])
        for row, listed, project in zip(page, threads, projects, strict=True):
            row.project = project
            if (ending := listed.ending) and not row.is_running:
                reply = ending.reply if self.finder.is_allowed else None
                row.ending = replace(ending, reply=reply or None)

    def _row(self, home: ReadableHome, listed: Listed) -> Row:
        row = rows.row_in(home.id, listed, self.bindings, self.config.current)
        row.source_home_id = self.homes.shown_id(home)
        return row


async def _ask_each(
    homes: Sequence[H], ask: Callable[[H], Awaitable[T]], seconds: float
) -> tuple[dict[H, T], list[HomeStatus]]:
    """A home that fails costs only its own answer, as long as another gives one."""
    if len(homes) == 1:
        return {homes[0]: await ask(homes[0])}, []
    answers: dict[H, T] = {}

    async def status(home: H) -> HomeStatus:
        try:
            answers[home] = await answer_within(ask(home), seconds)
        except RefusedError as error:
            return HomeStatus(home.id, home.label, HostError(error.reason, str(error)))
        return HomeStatus(home.id, home.label)

    statuses = await asyncio.gather(*map(status, homes))
    if not answers and (error := statuses[0].error):
        raise of_home(homes[0], RefusedError(error.code, error.message))
    return {home: answers[home] for home in homes if home in answers}, statuses


def _folders(homes: Sequence[ReadableHome]) -> list[str]:
    walks = (home.index.walk() for home in homes)
    newest_first = heapq.merge(*walks, key=lambda each: each[0], reverse=True)
    folders = dict.fromkeys(summary.cwd for _, summary in newest_first)
    return list(islice(filter(None, folders), _MOST_FOLDERS))


async def _start(thread: Thread, query: ReadQuery) -> str | None:
    """Give the agent's cursor for the turn with which a first page ends, if one was named."""
    if query.cursor:
        return None
    if not query.through_turn_id:  # A hit's turn only shortens the search for its item.
        return await thread.cursor_at(query.at_turn_id) if query.at_turn_id else None
    if cursor := await thread.cursor_at(query.through_turn_id):
        return cursor
    raise no_such_turn()
