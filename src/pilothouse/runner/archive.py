"""Archiving a thread, and restoring one."""

from collections.abc import Collection
from dataclasses import dataclass

from pilothouse.agents.home import Home, Thread
from pilothouse.agents.homes import Homes, has_stored
from pilothouse.config.live import LiveConfig
from pilothouse.errors import Reason, RefusedError
from pilothouse.handlers import handler
from pilothouse.protocol.catalog import AGENT_HOME_ID, Descendant, ThreadRef
from pilothouse.protocol.methods.operations import Archive, ListDescendants, Unarchive
from pilothouse.protocol.refusals import no_such_thread, not_archived, refusal, used_since
from pilothouse.runner import rows
from pilothouse.store.host.bindings import Bindings


@dataclass(frozen=True)
class Archiver:
    config: LiveConfig
    homes: Homes
    bindings: Bindings

    @handler
    async def descendants(self, query: ListDescendants) -> list[Descendant]:
        found = await (await self.homes.holding(query.thread)).driver.descendants(query.thread_id)
        prompt_titles = self.config.current.codex.session_catalog.prompt_titles
        return [Descendant(each.id, each.shown_title(prompt_titles)) for each in found]

    @handler
    async def archive_source(self, archive: Archive) -> None:
        agreed = archive.descendants if archive.include_descendants else ()
        home = await self.homes.holding(archive.thread)
        await self.archive(home, archive.thread_id, agreed, revision=archive.revision)

    @handler
    async def unarchive(self, unarchive: Unarchive) -> None:
        home, thread = await self.find(unarchive.thread, archived=True)
        if not thread.is_archived:  # Its sub-agents may be, and then they are meant to be.
            raise not_archived()
        # They come first, so that a restore which is cut short can be repeated.
        for descendant in await home.driver.descendants(unarchive.thread_id, archived=True):
            await home.driver.unarchive(descendant.id)
        await self.restore(home, unarchive.thread_id)

    async def find(self, thread: ThreadRef, *, archived: bool) -> tuple[Home, Thread]:
        """Give a thread, archived or not. Of several homes, `archived` says which is meant."""

        async def has(home: Home, thread_id: str) -> bool:
            is_there = await has_stored(home, thread_id, or_archived=True)
            return is_there and archived != await has_stored(home, thread_id)

        is_agents = archived and thread.home_id == AGENT_HOME_ID
        home = self.homes.agent if is_agents else await self.homes.holding(thread, has)
        return home, await home.thread(thread.thread_id, or_archived=True)

    async def archive(
        self,
        home: Home,
        thread_id: str,
        agreed: Collection[str] | None,
        *,
        any_kind: bool = False,
        revision: str | None = None,
    ) -> None:
        """`agreed` are the descendants that may go too. None agrees to any."""
        async with self.bindings.lock(thread_id):
            descendants = await self.check(home, thread_id, any_kind=any_kind)
            if revision and revision != (await home.thread(thread_id)).revision:
                raise used_since()
            if agreed is not None and not set(descendants) <= set(agreed):
                raise _has_descendants(descendants)
            await home.driver.archive(thread_id)

    async def restore(self, home: Home, thread_id: str) -> None:
        async with self.bindings.lock(thread_id):
            if not await home.driver.unarchive(thread_id):
                raise not_archived()

    async def check(self, home: Home, thread_id: str, *, any_kind: bool) -> list[str]:
        """Give the ids of the descendants that would go too, or raise why nothing may."""
        bindings = self.bindings
        if bindings.runs_on(home.id, thread_id):
            raise refusal(Reason.BINDING_ACTIVE)
        thread = await home.thread(thread_id)
        if not (any_kind or thread.is_source):
            raise no_such_thread()
        status = thread.summary.status
        if reason := rows.archive_block(status, bindings.of_source(home.id, thread_id)):
            raise refusal(reason)
        if status == "notLoaded" and (pid := await home.holder(thread_id)):
            raise RefusedError(
                Reason.OPEN_ELSEWHERE,
                f"This session is open in another Codex (pid {pid}). "
                "Close it there, then archive again.",
            )
        descendants = await home.driver.descendants(thread_id)
        if any(bindings.runs_on(home.id, each.id) for each in descendants):
            raise refusal(Reason.BINDING_ACTIVE)
        if any(each.status == "active" for each in descendants):
            raise RefusedError(
                Reason.THREAD_ACTIVE,
                "A sub-agent of this session is running. Wait for it to end, then try again.",
            )
        return [each.id for each in descendants]


def _has_descendants(ids: list[str]) -> RefusedError:
    return RefusedError(
        Reason.HAS_DESCENDANTS,
        f"Codex would also archive this session's {len(ids)} sub-agent(s) "
        f"({', '.join(ids[:5])}{', …' * (len(ids) > 5)}). "
        "To allow that, use `pilothouse codex archive --include-descendants`.",
        {"descendants": ids},
    )
