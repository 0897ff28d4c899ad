"""The operations that show and undo changes to files."""

from typing import Annotated, TypeAlias

from msgspec import Meta

from pilothouse.protocol.audit import Audited
from pilothouse.protocol.changes import MOST_FILES_LISTED, Changes, FileDiff, Restored
from pilothouse.protocol.methods.base import Folder, Offset, OnChat, OnThread, method, operation
from pilothouse.protocol.scopes import Scope
from pilothouse.protocol.shape import Id

Paths: TypeAlias = Annotated[list[Folder], Meta(min_length=1, max_length=MOST_FILES_LISTED)]


@method("chat.changes", Scope.WRITE)
@operation("query")
class ListChanges(OnChat[Changes]):
    """Give the files that a chat has changed, in all or in one run, even one that is under way."""

    run_id: Id | None = None


@method("chat.diff", Scope.WRITE)
@operation("query")
class GetDiff(OnChat[FileDiff]):
    """Give a page of the diff of one of those files."""

    path: Folder
    run_id: Id | None = None
    offset: Offset = 0


@method("chat.restore", Scope.WRITE, also_needs=Scope.APPROVALS)
@operation(audit={"restore-files": "Restored files"})
class RestoreFiles(OnChat[Restored]):
    """Put all or some of the files that a chat changed back as they were before a run.

    If anyone else has changed one of them since, nothing is done, and `CHANGED_SINCE` has their
    `paths` in its details.
    """

    before_run_id: Id
    paths: Paths | None = None

    def audited(self) -> Audited:
        return Audited(
            "restore-files", ", ".join(self.paths or ["that the chat had changed"])[:500]
        )


@method("sessions.catalog.changes", Scope.WRITE)
@operation("query")
class ListUncommitted(OnThread[Changes]):
    """Give the uncommitted changes in a thread's folder, whoever made them."""


@method("sessions.catalog.diff", Scope.WRITE)
@operation("query")
class GetUncommittedDiff(OnThread[FileDiff]):
    """Give a page of the diff of one of those files."""

    path: Folder
    offset: Offset = 0
