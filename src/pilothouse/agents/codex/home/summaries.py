"""What we keep of one of Codex's threads, and which of them are sources."""

import sys

import msgspec

from pilothouse.agents.codex.appserver.api import CLIENT_NAME, PINNED_SECTION, THREAD_SOURCE
from pilothouse.agents.codex.appserver.native import Status, Thread
from pilothouse.agents.index import STATUSES, Summary
from pilothouse.agents.titles import excerpt, prompt_title
from pilothouse.protocol import projects
from pilothouse.text import fold

_LONGEST_NAME = 500
INTERACTIVE_SOURCES = ("cli", "vscode", "atlas", "chatgpt")


def summarize(thread: Thread) -> Summary:
    name = excerpt(thread.name or "", _LONGEST_NAME)
    title = name or prompt_title(thread.preview)
    remote = thread.git_info and thread.git_info.origin_url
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
        pinned=is_pinned(thread),
        project=projects.of_remote(remote) if remote else None,
    )


def is_pinned(thread: Thread) -> bool:
    return thread.section is not None and thread.section.id == PINNED_SECTION


def fingerprint(thread: Thread) -> int:
    return hash(msgspec.msgpack.encode(thread))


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
    listed = source_of(thread) in INTERACTIVE_SOURCES and not thread.archived
    return listed and not thread.ephemeral and not is_ours(thread)


def _shared(text: str | None) -> str | None:
    """Thousands of threads have the same few folders, providers and versions."""
    return sys.intern(text) if text else None
