"""The operations that commit, merge and push a chat's work.

One that takes long is refused with `STILL_RUNNING`, and goes on. The same call then waits for it.
"""

from typing import Annotated, TypeAlias

from msgspec import Meta

from pilothouse.protocol import publishing as shapes
from pilothouse.protocol.audit import Audited
from pilothouse.protocol.methods.base import OnChat, method, operation
from pilothouse.protocol.methods.changes import Paths
from pilothouse.protocol.scopes import Scope
from pilothouse.protocol.shape import Id

Message: TypeAlias = Annotated[str, Meta(max_length=20_000, pattern=r"\S")]
_AGREED = "with changed programs"


@method("chat.commit.preview", Scope.WRITE)
@operation("query")
class PreviewCommit(OnChat[shapes.CommitPreview]):
    """Give the files that a chat could commit, and the programs that would run."""


@method("chat.commit", Scope.WRITE, also_needs=Scope.APPROVALS)
@operation(audit={"commit": "Committed"})
class Commit(OnChat[shapes.Committed]):
    """Commit some files or folders, or else the chat's own changes, with the user's hooks.

    If a turn may have changed what would run, `CONFIRMATION_REQUIRED` has `programs` in its
    details. If Git or a hook fails, `GIT_FAILED` has its `output`.
    """

    message: Message
    paths: Paths | None = None
    seen_programs: Id | None = None

    def audited(self) -> Audited:
        files = ", ".join(self.paths or ["the chat's changes"])[:500]
        return Audited("commit", f"{files}, {_AGREED}" if self.seen_programs else files)


@method("chat.merge.preview", Scope.WRITE)
@operation("query")
class PreviewMerge(OnChat[shapes.MergePreview]):
    """Say which branch a chat's worktree would be merged into."""


@method("chat.merge", Scope.WRITE, also_needs=Scope.APPROVALS)
@operation(audit={"merge": "Merged a worktree"})
class Merge(OnChat[shapes.Merged]):
    """Merge the branch of a chat's worktree into the one that it came from.

    `MERGE_CONFLICT` and `CHANGES_IN_THE_WAY` change nothing, and have `paths` in their details.
    """


@method("chat.merge.resolve", Scope.WRITE, also_needs=Scope.APPROVALS)
@operation(audit={"resolve-conflicts": "Asked a chat to resolve conflicts"})
class ResolveConflicts(OnChat[shapes.Resolving]):
    """Merge the other way, into the worktree, and ask the chat to resolve what conflicts.

    The next commit concludes that merge.
    """

    def starts_work(self) -> bool:
        return True


@method("chat.push.preview", Scope.WRITE)
@operation("query")
class PreviewPush(OnChat[shapes.PushPreview]):
    """Say where a chat's branch would be pushed, and which programs would run."""


@method("chat.push", Scope.WRITE, also_needs=Scope.APPROVALS)
@operation(audit={"push": "Pushed"})
class Push(OnChat[shapes.Pushed]):
    """Push the branch of a chat's folder, never by force. It is refused as a commit is."""

    seen_programs: Id | None = None

    def audited(self) -> Audited:
        return Audited("push", _AGREED if self.seen_programs else "")


@method("chat.pullRequest", Scope.WRITE, also_needs=Scope.APPROVALS)
@operation(audit={"pull-request": "Opened a pull request"})
class OpenPullRequest(OnChat[shapes.PullRequest]):
    """Open a pull request for a branch that has been pushed, through `gh`."""

    title: Annotated[str, Meta(max_length=256, pattern=r"\S")]
    body: Annotated[str, Meta(max_length=20_000)] = ""
    draft: bool = False
