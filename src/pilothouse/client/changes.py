"""The calls that show and undo changes to files."""

from collections.abc import Sequence

from pilothouse.client.threads import ThreadCalls
from pilothouse.protocol.catalog import LOCAL_HOST_ID
from pilothouse.protocol.changes import Changes, FileDiff, Restored
from pilothouse.protocol.methods import changes as m


class ChangeCalls(ThreadCalls):
    async def list_changes(self, key: str, *, run_id: str | None = None) -> Changes:
        """Give the files that a chat has changed, in all or in one run."""
        return await self._ask(m.ListChanges(run_id, chat_key=key))

    async def get_diff(
        self, key: str, path: str, *, run_id: str | None = None, offset: int = 0
    ) -> FileDiff:
        """Give a page of the diff of one of those files."""
        return await self._ask(m.GetDiff(path, run_id, offset, chat_key=key))

    async def restore_files(
        self, key: str, before_run_id: str, paths: Sequence[str] | None = None
    ) -> Restored:
        """Put all or some of the files that a chat changed back as they were before a run."""
        listed = [paths] if isinstance(paths, str) else None if paths is None else list(paths)
        return await self._ask(m.RestoreFiles(before_run_id, listed, chat_key=key))

    async def list_uncommitted(
        self, thread: str, *, host_id: str = LOCAL_HOST_ID, home_id: str | None = None
    ) -> Changes:
        """Give the uncommitted changes in a thread's folder, whoever made them."""
        return await self._ask(m.ListUncommitted(**await self._locator(thread, host_id, home_id)))

    async def get_uncommitted_diff(
        self,
        thread: str,
        path: str,
        *,
        host_id: str = LOCAL_HOST_ID,
        home_id: str | None = None,
        offset: int = 0,
    ) -> FileDiff:
        """Give a page of the diff of one of those files."""
        place = await self._locator(thread, host_id, home_id)
        return await self._ask(m.GetUncommittedDiff(path, offset, **place))
