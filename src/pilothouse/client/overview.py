"""The calls on the one list of sessions and chats."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from pilothouse.client.threads import ThreadCalls
from pilothouse.protocol.catalog import LOCAL_HOST_ID
from pilothouse.protocol.methods import overview as m
from pilothouse.protocol.overview import Overview, Projects, Session


class OverviewCalls(ThreadCalls):
    async def overview(
        self,
        *,
        inbox: bool = False,
        pinned: bool = False,
        project: str | None = None,
        host_id: str | None = None,
        tag: str | None = None,
        limit: int = 50,
        cursor: str | None = None,
    ) -> Overview:
        """Give the sessions and chats of all hosts as one list, newest first."""
        return await self._ask(m.ListSessions(inbox, pinned, project, host_id, tag, limit, cursor))

    @asynccontextmanager
    async def overview_changes(self) -> AsyncIterator[AsyncIterator[None]]:
        """Collect a None for each time that the overview changes, from when this is entered."""
        async with self.events() as events:
            await self._ask(m.FollowOverview())
            yield (None async for name, _ in events if name == "sessions.overview.changed")

    async def thread_session(
        self, thread: str, *, host_id: str = LOCAL_HOST_ID, home_id: str | None = None
    ) -> Session:
        """Give one thread as the overview shows it."""
        return await self._ask(m.GetSession(**await self._locator(thread, host_id, home_id)))

    async def chat_session(self, key: str) -> Session:
        """Give one chat as the overview shows it."""
        return await self._ask(m.GetSession(session_key=key))

    async def list_tags(self) -> list[str]:
        """Give the tags that are in use."""
        return await self._ask(m.ListTags())

    async def list_projects(
        self, search: str | None = None, *, host_id: str | None = None, limit: int = 100
    ) -> Projects:
        """Give the projects of all hosts, last used first."""
        return await self._ask(m.ListProjects(search, host_id, limit))

    async def mark_thread(
        self,
        thread: str,
        *,
        host_id: str = LOCAL_HOST_ID,
        home_id: str | None = None,
        unread: bool | None = None,
        pinned: bool | None = None,
        name: str | None = None,
        tags: Sequence[str] | None = None,
    ) -> None:
        """Set what is given of a thread's marks. `tags` replaces all that it has."""
        place = await self._locator(thread, host_id, home_id)
        await self._ask(m.Mark(unread, pinned, name, _listed(tags), **place))

    async def mark_chat(
        self,
        key: str,
        *,
        unread: bool | None = None,
        pinned: bool | None = None,
        name: str | None = None,
        tags: Sequence[str] | None = None,
    ) -> None:
        """Set what is given of a chat's marks. `tags` replaces all that it has."""
        await self._ask(m.Mark(unread, pinned, name, _listed(tags), session_key=key))

    async def mark_all_read(self) -> None:
        """Count every session and chat as read."""
        await self._ask(m.MarkAllRead())


def _listed(tags: Sequence[str] | None) -> list[str] | None:
    if tags is None:
        return None
    return [tags] if isinstance(tags, str) else list(tags)
