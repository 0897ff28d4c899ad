"""The calls on the one list of sessions and chats."""

from collections.abc import Sequence

from pilothouse.client.threads import ThreadCalls
from pilothouse.protocol.catalog import LOCAL_HOST_ID
from pilothouse.protocol.methods import overview as m
from pilothouse.protocol.overview import Overview, Projects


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
