"""What this machine's sessions take of its disk, and what archiving some of them would do."""

import asyncio
import heapq
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pilothouse.agents.home import Home
from pilothouse.agents.homes import Homes, of_home
from pilothouse.agents.index import Summary
from pilothouse.config import switches
from pilothouse.config.live import LiveConfig
from pilothouse.errors import Reason, RefusedError
from pilothouse.handlers import handler
from pilothouse.protocol.catalog import LOCAL_HOST_ID, ThreadRef
from pilothouse.protocol.methods.tidy import Measure, Rehearse
from pilothouse.protocol.refusals import archived_already, not_archived
from pilothouse.protocol.tidy import Amounts, BatchAction, HostDisk, Place, Step, Stored, Total
from pilothouse.runner.archive import Archiver
from pilothouse.runner.projects import Projects
from pilothouse.store.host.binding import Binding
from pilothouse.store.host.bindings import Bindings

_Sizes = Mapping[Home, Counter[str]]


@dataclass(frozen=True)
class DiskSurvey:
    config: LiveConfig
    homes: Homes
    bindings: Bindings
    archiver: Archiver
    projects: Projects

    @handler
    async def measure(self, asked: Measure) -> HostDisk:
        switches.require(switches.catalog_refusal(self.config.current))
        sizes, notices = await self._sizes()
        chats = {chat.chat_key: self._size_of(chat, sizes) for chat in self.bindings.all()}
        threads = list[Stored]()
        for home in self.homes:
            try:
                threads += await self._threads_in(home, sizes[home])
            except RefusedError as error:
                if not self.homes.further:
                    raise
                notices.append(str(of_home(home, error)))
        totals = dict[str, Total]()
        for thread in threads:
            if project := thread.project:
                totals.setdefault(project.id, Total.empty(project.id, project.label)).count(thread)
        fitting = [t for t in threads if t.archived == asked.archived and asked.rule.fits(t)]
        counted = sum(each.bytes for each in threads) + sum(chats.values())
        return HostDisk(
            sessions=heapq.nlargest(asked.limit, fitting, key=lambda each: each.bytes),
            fitting=Amounts(len(fitting), sum(each.bytes for each in fitting)),
            projects=list(totals.values()),
            chat_bytes=chats,
            other_bytes=max(0, sum(each.total() for each in sizes.values()) - counted),
            notices=notices,
        )

    @handler
    async def rehearse(self, asked: Rehearse) -> list[Step]:
        switches.require(switches.catalog_refusal(self.config.current))
        sizes, _ = await self._sizes()
        steps = [Step(Stored.at(place), "waiting") for place in asked.places]
        for step in steps:
            try:
                if key := step.session.session_key:
                    step.session.bytes = self._size_of(self.bindings.get(key), sizes)
                else:
                    await self._rehearse(asked.action, step, sizes)
            except RefusedError as error:
                if error.reason == Reason.APP_SERVER_UNAVAILABLE and not self.homes.further:
                    raise
                step.skip(error)
        return steps

    async def _rehearse(self, action: BatchAction, step: Step, sizes: _Sizes) -> None:
        """Fill a step in. A session is described first, so that one that is refused has a name."""
        home, thread = await self.archiver.find(
            _thread_at(step.session), archived=action == "restore"
        )
        summary, size = thread.summary, sizes.get(home, Counter())
        (session,) = await self._described(home, [summary], size)
        step.session, step.revision, session.archived = session, thread.revision, thread.is_archived
        if action == "restore":
            if not thread.is_archived:
                raise not_archived()
            spawned = await home.driver.descendants(summary.id, archived=True)
            step.descendants = [each.id for each in spawned]
        elif thread.is_archived:
            raise archived_already()
        else:
            step.descendants = await self.archiver.check(home, summary.id, any_kind=False)
        session.bytes += sum(size[each] for each in step.descendants)

    async def _threads_in(self, home: Home, own_sizes: Counter[str]) -> list[Stored]:
        listed = filter(None, map(home.index.get, await home.resolve(lambda _: True)))
        summaries = {each.id: each for each in listed}
        archived, parents = await home.unlisted()
        summaries |= archived
        sizes = own_sizes.copy()
        for child in sorted(parents, reverse=True):  # Ids rise with time, so children come first.
            sizes[parents[child]] += sizes[child]
        sources = [s for s in summaries.values() if not self.bindings.runs_on(home.id, s.id)]
        threads = await self._described(home, sources, sizes)
        for thread in threads:
            thread.archived = thread.thread_id in archived
        return threads

    async def _described(
        self, home: Home, summaries: Sequence[Summary], sizes: Counter[str]
    ) -> list[Stored]:
        prompt_titles = self.config.current.codex.session_catalog.prompt_titles
        projects = await self.projects.of(summaries)
        return [
            Stored(
                host_id=LOCAL_HOST_ID,
                thread_id=summary.id,
                source_home_id=home.id if self.homes.further else None,
                name=summary.shown_title(prompt_titles),
                project=project,
                active_at=max(0, summary.recency_at * 1000),
                bytes=sizes[summary.id],
                pinned=summary.pinned,
            )
            for summary, project in zip(summaries, projects, strict=True)
        ]

    def _size_of(self, chat: Binding, sizes: _Sizes) -> int:
        with suppress(RefusedError):  # Its home may have been removed.
            return sizes.get(self.homes.of(chat), Counter())[chat.thread_id or ""]
        return 0

    async def _sizes(self) -> tuple[_Sizes, list[str]]:
        """A home whose files cannot be seen from here can still be tidied, by project and age."""
        sizes, notices = dict[Home, Counter[str]](), list[str]()
        for home in (*self.homes, self.homes.agent):
            try:
                sizes[home] = await asyncio.to_thread((await home.records()).sizes)
            except (RefusedError, OSError):
                sizes[home] = Counter()
                if home is not self.homes.agent:  # That one is made with the first chat.
                    notices.append(f"The files of the Codex home {home.label} cannot be measured.")
        return sizes, notices


def _thread_at(place: Place) -> ThreadRef:
    return ThreadRef(place.thread_id or "", place.source_home_id)
