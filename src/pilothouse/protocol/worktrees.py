"""The shapes of the Git worktrees that were made for chats."""

from typing import Literal, TypeAlias

from pilothouse.protocol.shape import Shape

WorktreeState: TypeAlias = Literal["uncommitted", "unmerged", "merged", "clean"]


class Worktree(Shape):
    """One that Git cannot read has a `problem`, and counts as `uncommitted`."""

    host_id: str
    path: str
    branch: str
    bytes: int
    state: WorktreeState
    host_label: str = ""
    base: str | None = None
    """The branch that it came from."""
    session_key: str | None = None
    """The last used of the chats that have their folder in it."""
    chat_name: str | None = None
    busy: bool = False
    """One of those chats has a turn or background work."""
    is_larger: bool = False
    """There was no time to measure all of it."""
    problem: str | None = None

    @property
    def has_work(self) -> bool:
        return self.state in ("uncommitted", "unmerged")


class Worktrees(Shape):
    worktrees: list[Worktree]
    notices: list[str] = []
    """They name the machines that could not be asked."""


class RemovedWorktree(Shape):
    ok: bool
    kept_as: str | None = None
    """The ref, in the worktree's repository, of a commit with all that it held."""
    notices: list[str] = []
