"""The methods of the overview."""

from dataclasses import dataclass
from functools import partial

from pilothouse.catalog.marks import MarkStore
from pilothouse.catalog.viewers import Viewers
from pilothouse.gateway.connection import Connection
from pilothouse.handlers import handler
from pilothouse.overview.marking import Marker
from pilothouse.overview.service import OverviewService
from pilothouse.protocol.methods import overview as m
from pilothouse.protocol.overview import Overview, Projects, Session


@dataclass(frozen=True)
class OverviewMethods:
    overview: OverviewService
    marker: Marker
    marks: MarkStore
    viewers: Viewers

    @handler
    async def list_sessions(self, asked: m.ListSessions, caller: Connection) -> Overview:
        if not caller.dropped.is_set():
            self.viewers.listed(caller)
        return await self.overview.page(asked, caller)

    @handler
    async def get(self, asked: m.GetSession, caller: Connection) -> Session:
        return (await self.overview.find(asked)).session

    @handler
    async def subscribe(self, _: m.FollowOverview, caller: Connection) -> None:
        if not caller.dropped.is_set():
            tell = partial(caller.tell, "sessions.overview.changed", {})
            self.viewers.followed_overview(caller, tell)

    @handler
    async def mark(self, asked: m.Mark, caller: Connection) -> None:
        await self.marker.mark(caller.sender, asked)

    @handler
    async def mark_all_read(self, _: m.MarkAllRead, caller: Connection) -> None:
        if not caller.dropped.is_set():
            self.viewers.listed(caller)
        await self.marker.mark_all_read()

    @handler
    async def tags(self, _: m.ListTags, caller: Connection) -> list[str]:
        return self.marks.tags()

    @handler
    async def projects(self, asked: m.ListProjects, caller: Connection) -> Projects:
        return await self.overview.projects(asked, caller)
