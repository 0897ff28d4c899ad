"""Many clients in one process. Each asks what the page does when it opens on Home."""

import asyncio
from functools import partial

from benchmarks.crowd.pages import Page, Pages
from benchmarks.crowd.worker import obey
from pilothouse.errors import Reason
from pilothouse.protocol.frames import Event

_NEWEST = {"limit": 100}
_QUERIES = (_NEWEST, {"inbox": True, "limit": 1000}, {"pinned": True, "limit": 100})


class HomePage(Page):
    async def _open(self) -> None:
        await self._call("sessions.overview.subscribe")
        self._hear(Event("sessions.overview.changed"))
        self._refresh("tags", partial(self._call, "sessions.tags"))

    def _hear_of_rows(self, event: Event) -> None:
        if event.event == "sessions.overview.changed":
            for number, query in enumerate(_QUERIES):
                self._refresh(number, partial(self._list_sessions, query))

    async def _list_sessions(self, query: dict[str, object]) -> None:
        page = await self._call("sessions.overview", **query)
        for host in page["hosts"]:
            if host["connected"] and "error" in host:
                self.failed_hosts += host["error"]["code"] != Reason.APP_SERVER_STARTING
            elif host["connected"] and not host.get("loading") and query is _NEWEST:
                assert page["sessions"]
                self.hosts_with_rows.add(host["hostId"])


if __name__ == "__main__":
    asyncio.run(obey(Pages(HomePage)))
