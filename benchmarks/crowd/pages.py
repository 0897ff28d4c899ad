"""Many clients in one process. Each asks what the last release's page does when it opens."""

import asyncio
import random
import uuid
from collections import deque
from collections.abc import Awaitable, Callable
from functools import partial

from benchmarks.crowd.worker import obey
from pilothouse.client.discovery import find_gateway
from pilothouse.client.link import Link
from pilothouse.errors import ConnectionFailedError, Reason
from pilothouse.protocol.frames import Event
from pilothouse.protocol.scopes import Scope

_LIMITS = (5, 50)  # The side bar's rows, and the list's.
_CALL_SECONDS = 120
_REDIAL_SECONDS = 2
_ASKED_AGAIN = {
    "node.changed": ("node.list", "sessions.list", "plugin.approval.list", "question.list"),
    "sessions.changed": ("sessions.list",),
    "plugin.approval.requested": ("plugin.approval.list", "question.list"),
    "plugin.approval.resolved": ("plugin.approval.list", "question.list"),
}


class Page:
    def __init__(self, url: str, token: str) -> None:
        self.hosts_with_rows: set[str] = set()
        self.failed_hosts = 0
        self.characters_streamed = 0
        self.asking: dict[object, bool] = {}
        """What is being asked, and whether it must be asked once more."""
        self._target = find_gateway(url, token)
        self._running = asyncio.create_task(self._stay_open())

    async def close(self) -> None:
        self._running.cancel()
        await asyncio.wait([self._running])

    async def _stay_open(self) -> None:
        while True:
            try:
                self._link = await Link.open(self._target, [Scope.ADMIN], _CALL_SECONDS)
                try:
                    await self._follow()
                finally:
                    await self._link.close()
            except* ConnectionFailedError:
                self.hosts_with_rows.clear()
                self.asking.clear()
            await asyncio.sleep(random.uniform(0, _REDIAL_SECONDS))

    async def _follow(self) -> None:
        with self._link.listening() as events:
            async with asyncio.TaskGroup() as self._tasks:
                await self._call("sessions.catalog.subscribe")
                self._hear(Event("node.changed"))
                await self._open()
                while event := await events.get():
                    self._hear(event)
                raise ConnectionFailedError("The link has ended.")

    async def _open(self) -> None:
        for limit in _LIMITS:
            self._refresh(limit, partial(self._list, limit, progressId=uuid.uuid4().hex))

    def _hear(self, event: Event) -> None:
        for method in _ASKED_AGAIN.get(event.event, ()):
            self._refresh(method, partial(self._call, method))
        if event.event == "chat":
            self.characters_streamed += len(event.payload.get("deltaText", ""))
        self._hear_of_rows(event)

    def _hear_of_rows(self, event: Event) -> None:
        if event.event == "sessions.catalog.changed":
            host_id = event.payload["hostId"]
            for limit in _LIMITS:
                self._refresh((host_id, limit), partial(self._list, limit, hostIds=[host_id]))

    def _refresh(self, what: object, ask: Callable[[], Awaitable[object]]) -> None:
        async def ask_until_fresh() -> None:
            while self.asking[what]:
                self.asking[what] = False
                await ask()
            del self.asking[what]

        if what not in self.asking:
            self._tasks.create_task(ask_until_fresh())
        self.asking[what] = True

    async def _list(self, limit: int, **params: object) -> None:
        listed = await self._call("sessions.catalog.list", limitPerHost=limit, **params)
        for host in listed["catalogs"][0]["hosts"]:
            if host["connected"] and "error" in host:
                self.failed_hosts += host["error"]["code"] != Reason.APP_SERVER_STARTING
                self._hear(Event("sessions.catalog.changed", host))  # The page takes longer to.
            elif host["sessions"] and limit == max(_LIMITS):
                self.hosts_with_rows.add(host["hostId"])

    async def _call(self, method: str, **params: object) -> object:
        return await self._link.call(method, params, _CALL_SECONDS)


class Pages:
    def __init__(self, kind: type[Page]) -> None:
        self._kind = kind
        self._pages = deque[Page]()

    async def open(self, url: str, token: str, count: int) -> None:
        self._new_page = partial(self._kind, url, token)
        self._pages += (self._new_page() for _ in range(count))

    async def close_all(self) -> None:
        while self._pages:
            await self._pages.pop().close()

    async def reopen_one(self) -> None:
        await self._pages.popleft().close()
        self._pages.append(self._new_page())

    async def are_settled(self, hosts: int) -> bool:
        return all(len(page.hosts_with_rows) == hosts and not page.asking for page in self._pages)

    async def failed_hosts(self) -> int:
        return sum(page.failed_hosts for page in self._pages)

    async def characters_streamed(self) -> list[int]:
        return [page.characters_streamed for page in self._pages]


if __name__ == "__main__":
    asyncio.run(obey(Pages(Page)))
