"""The calls on the Git worktrees that were made for chats."""

import os

from pilothouse.client.base import Connected
from pilothouse.protocol.catalog import LOCAL_HOST_ID
from pilothouse.protocol.methods import worktrees as m
from pilothouse.protocol.worktrees import RemovedWorktree, Worktrees


class WorktreeCalls(Connected):
    async def list_worktrees(self, *, host_id: str | None = None) -> Worktrees:
        """Give the worktrees of one host or of all, the largest first."""
        return await self._ask(m.ListWorktrees(host_id))

    async def remove_worktree(
        self, path: str | os.PathLike[str], *, host_id: str = LOCAL_HOST_ID, force: bool = False
    ) -> RemovedWorktree:
        """Delete a worktree and its branch. One that holds work needs `force`, which keeps that."""
        return await self._ask(m.RemoveWorktree(os.fspath(path), force, host_id=host_id))
