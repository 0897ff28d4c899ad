"""Listing and removing the Git worktrees that were made for chats."""

from pilothouse.protocol.audit import Audited
from pilothouse.protocol.methods.base import Folder, OnHost, Request, method, operation
from pilothouse.protocol.scopes import Scope
from pilothouse.protocol.shape import Id
from pilothouse.protocol.worktrees import RemovedWorktree, Worktree, Worktrees


@method("worktrees.list", Scope.WRITE)
class ListWorktrees(Request[Worktrees]):
    """Give the worktrees that were made for chats, on one host or on all that allow control."""

    host_id: Id | None = None


@operation("query")
class InspectWorktrees(OnHost[list[Worktree]]):
    """Give the host's worktrees, each with its size and its state."""


@method("worktrees.remove", Scope.WRITE, also_needs=Scope.APPROVALS)
@operation(audit={"remove-worktree": "Deleted the worktree"})
class RemoveWorktree(OnHost[RemovedWorktree]):
    """Delete a worktree and its branch, unless a chat is at work there.

    One that holds anything uncommitted or unmerged is refused with `WORKTREE_HAS_WORK`. With
    `force`, that is first kept as a commit.
    """

    path: Folder
    force: bool = False

    def audited(self) -> Audited:
        return Audited("remove-worktree", self.path[:500] + ", by force" * self.force)
