"""The rules for a row: what it tells of a thread, and what it allows."""

import re
import sys
from collections.abc import Sequence
from typing import TypeAlias

import msgspec

from pilothouse.agents.codex.appserver.api import CLIENT_NAME, THREAD_SOURCE
from pilothouse.agents.codex.appserver.native import Status, Thread
from pilothouse.errors import Reason
from pilothouse.protocol.catalog import Activity, Row
from pilothouse.store.host.binding import Binding
from pilothouse.text import fold, one_line

PROMPT_TITLE_CHARACTERS = 80
_LONGEST_NAME = 500
_INTERACTIVE_SOURCES = ("cli", "vscode", "atlas", "chatgpt")
# Codex's editors and its desktop app put open files, selections and comments above this heading.
_WRAPPER = re.compile(r".*^## My request(?: for Codex)?:", re.DOTALL | re.MULTILINE)
STATUSES = ("idle", "active", "notLoaded", "systemError")

Position: TypeAlias = tuple[int, str]


class Summary(msgspec.Struct, gc=False):
    """All that we keep of a thread."""

    id: str
    status: str
    active_flags: tuple[str, ...]
    title: str | None
    title_is_prompt: bool
    folded_title: str
    cwd: str | None
    created_at: int | None
    updated_at: int | None
    recency_at: int
    source: str
    model_provider: str | None
    cli_version: str | None
    git_branch: str | None
    fingerprint: int

    @property
    def position(self) -> Position:
        """Ids rise with time, so they order the threads that share a second."""
        return self.recency_at, self.id

    def shown_title(self, prompt_titles: bool) -> str | None:
        return self.title if prompt_titles or not self.title_is_prompt else None


def summarize(thread: Thread) -> Summary:
    name = _excerpt(thread.name or "", _LONGEST_NAME)
    title = name or prompt_title(thread.preview)
    return Summary(
        id=thread.id,
        status=status_of(thread.status),
        active_flags=tuple(thread.status.active_flags),
        title=title or None,
        title_is_prompt=not name,
        folded_title=fold(title),
        cwd=_shared(thread.cwd and plain_path(thread.cwd)),
        created_at=thread.created_at,
        updated_at=thread.updated_at,
        recency_at=thread.recency_at or thread.updated_at or 0,
        source=sys.intern(source_of(thread)),
        model_provider=_shared(thread.model_provider),
        cli_version=_shared(thread.cli_version),
        git_branch=_shared(thread.git_info.branch if thread.git_info else None),
        fingerprint=fingerprint(thread),
    )


def fingerprint(thread: Thread) -> int:
    return hash(msgspec.msgpack.encode(thread))


def prompt_title(prompt: str) -> str:
    """Give the start of what the user typed or, if they only attached things, of all of it."""
    wrapper = "## My request" in prompt and _WRAPPER.match(prompt)
    request = prompt[wrapper.end() :].strip() if wrapper else ""
    return _excerpt(request or prompt, PROMPT_TITLE_CHARACTERS)


def status_of(status: Status) -> str:
    """A status that we do not know counts as the one that allows least."""
    return sys.intern(status.type) if status.type in STATUSES else "active"


def source_of(thread: Thread) -> str:
    if isinstance(thread.source, str):
        return thread.source
    custom = thread.source.get("custom")
    return custom if isinstance(custom, str) else next(iter(thread.source), "unknown")


def plain_path(path: str) -> str:
    r"""Drop the `\\?\` that Codex puts before a path on Windows."""
    if path.startswith("\\\\?\\UNC\\"):
        return "\\" + path.removeprefix("\\\\?\\UNC")
    return path.removeprefix("\\\\?\\")


def may_be_ours(thread: Thread) -> bool:
    """A shared server gives every thread the name of its first client, so this is only a hint."""
    return thread.originator == CLIENT_NAME and not thread.forked_from_id


def is_ours(thread: Thread) -> bool:
    """Tell one of our canonical threads by `thread/read`; a list leaves `threadSource` out."""
    return may_be_ours(thread) and thread.thread_source == THREAD_SOURCE


def is_source(thread: Thread) -> bool:
    listed = source_of(thread) in _INTERACTIVE_SOURCES and not thread.archived
    return listed and not thread.ephemeral and not is_ours(thread)


def status_block(status: str) -> Reason | None:
    if status == "active":
        return Reason.THREAD_ACTIVE
    return Reason.THREAD_ERROR if status == "systemError" else None


def archive_block(status: str, branches: Sequence[Binding]) -> Reason | None:
    # The first turn of a pending branch still has to fork this thread.
    pending = branches and any(not branch.committed for branch in branches)
    return status_block(status) or (Reason.BRANCH_PENDING if pending else None)


def row(
    summary: Summary,
    branches: Sequence[Binding],
    *,
    runs_here: Binding | None,
    prompt_titles: bool,
    supervision: bool,
    activity: Activity | None = None,
    hook_asked: bool = False,
) -> Row:
    chat = branches[-1] if branches else runs_here
    new_branch_block = status_block(summary.status) if supervision else Reason.SUPERVISION_DISABLED
    bound = Reason.BINDING_ACTIVE if runs_here else None
    activity = activity if summary.status == "notLoaded" else None
    held = Reason.OPEN_ELSEWHERE if activity in ("running", "open") else None
    blocked: dict[str, str] = {}
    if reason := bound or (None if chat else new_branch_block):
        blocked["continue"] = reason
    if reason := bound or archive_block(summary.status, branches) or held:
        blocked["archive"] = reason
    return Row(
        thread_id=summary.id,
        status=summary.status,
        archived=False,
        can_continue="continue" not in blocked,
        can_archive="archive" not in blocked,
        name=summary.shown_title(prompt_titles),
        cwd=summary.cwd,
        created_at=summary.created_at,
        updated_at=summary.updated_at,
        recency_at=summary.recency_at,
        source=summary.source,
        model_provider=summary.model_provider,
        cli_version=summary.cli_version,
        git_branch=summary.git_branch,
        session_key=chat.chat_key if chat else None,
        active_flags=["waitingOnApproval"]
        if hook_asked and summary.status == "notLoaded"
        else list(summary.active_flags),
        newer_than_branch=bool(chat and chat.source_is_newer),
        blocked=blocked,
        activity=activity,
    )


def _excerpt(text: str, characters: int) -> str:
    # A first prompt comes whole, and may be megabytes long.
    return one_line(text.lstrip()[: characters * 50])[:characters].rstrip()


def _shared(text: str | None) -> str | None:
    """Thousands of threads have the same few folders, providers and versions."""
    return sys.intern(text) if text else None
