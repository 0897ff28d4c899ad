"""The shapes of commits, merges and pushes. Paths start at the top of the repository."""

from pilothouse.protocol.changes import FileStatus
from pilothouse.protocol.shape import Shape


class ChangedProgram(Shape):
    """A hook, a setting or a file that a turn may have written. `text` is what it holds now."""

    name: str
    text: str


class Programs(Shape):
    """What Git would run outside the sandbox."""

    hooks: list[str]
    changed: list[ChangedProgram]
    digest: str | None = None
    """It is given if any has changed. Pass it as `seenPrograms`, once the operator has agreed."""


class Committable(Shape):
    path: str
    status: FileStatus
    old_path: str | None = None
    by_chat: bool = False
    """Such files are committed unless others are named."""
    also_by_others: bool = False
    """It may also have edits that are not the chat's."""


class CommitPreview(Shape):
    files: list[Committable]
    programs: Programs
    branch: str | None = None
    concludes_merge: bool = False
    """Then the commit also takes all that the merge brought."""
    notices: list[str] = []


class Committed(Shape):
    commit: str
    branch: str | None = None
    notices: list[str] = []


class MergePreview(Shape):
    branch: str
    into: str
    commits: int


class Merged(Shape):
    commit: str
    """Where `into` is now."""
    into: str
    notices: list[str] = []


class Resolving(Shape):
    paths: list[str]
    """The files that conflict."""
    run_id: str | None = None
    """The turn in which the chat resolves them. There is none if nothing conflicts."""


class PushPreview(Shape):
    branch: str
    remote: str
    url: str
    programs: Programs
    is_pushed: bool = False
    has_gh: bool = False
    """A pull request needs GitHub's `gh` on the chat's host."""
    subject: str = ""
    """That of the last commit."""


class Pushed(Shape):
    commit: str
    branch: str
    remote: str


class PullRequest(Shape):
    url: str
