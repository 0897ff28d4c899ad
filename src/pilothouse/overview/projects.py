"""The projects of all hosts, asked for once however many pages show them."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain

from pilothouse.errors import RefusedError
from pilothouse.host.interfaces import CatalogHost
from pilothouse.protocol.methods.overview import ListProjects
from pilothouse.protocol.overview import Projects, ProjectUse, Session
from pilothouse.protocol.projects import one_use, totals
from pilothouse.tasks import Tasks, wait_for

_GOOD_FOR_SECONDS = 30
_PATIENCE_SECONDS = 10


class ProjectLists:
    """A host goes through all its threads to answer, so its last whole list is kept a while."""

    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self._kept: dict[str, tuple[int, float, asyncio.Task[list[ProjectUse]]]] = {}

    async def merged(
        self,
        asked: ListProjects,
        hosts: Iterable[CatalogHost],
        chats: Iterable[Session],
        *,
        fresh: bool,
    ) -> Projects:
        search, limit = asked.search or "", asked.limit + 1
        asking = (
            _ask(host, search, limit)
            if search or fresh
            else asyncio.shield(self._recent(host, limit))
            for host in hosts
        )
        of_chats = totals(
            (one_use(chat.project, chat.active_at, chat.cwd) for chat in chats), search
        )
        found = totals(chain(of_chats, *await asyncio.gather(*asking)))
        return Projects(found[: asked.limit], has_more=len(found) > asked.limit)

    def forget(self, host_id: str) -> None:
        self._kept.pop(host_id, None)

    def _recent(self, host: CatalogHost, limit: int) -> asyncio.Task[list[ProjectUse]]:
        if kept := self._kept.get(host.host_id):
            kept_limit, asked_at, task = kept
            has_none = task.done() and not task.result()  # It may have been offline, or starting.
            if (
                kept_limit >= limit
                and time.monotonic() - asked_at < _GOOD_FOR_SECONDS
                and not has_none
            ):
                return task
        task = self._tasks.spawn(_ask(host, "", limit))
        self._kept[host.host_id] = limit, time.monotonic(), task
        return task


async def _ask(host: CatalogHost, search: str, limit: int) -> list[ProjectUse]:
    with suppress(RefusedError, TimeoutError):  # The overview says what is wrong with it.
        return await wait_for(host.list_projects(search, limit), _PATIENCE_SECONDS)
    return []
