"""Finding the files of Claude Code's sessions and of their sub-agents."""

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pilothouse.agents.records import ThreadFile

_SESSION = re.compile(r"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\.jsonl", re.IGNORECASE)
_AGENT = re.compile(r"agent-([\w-]+)\.jsonl")
_AGENTS = uuid.UUID("6d1c1f0e-5b0b-4c59-9d43-0c6a8f3e7a21")
_DEEPEST = 5  # A project, a session, `subagents`, and two for a workflow's.


def thread_id_of(agent_id: str) -> str:
    """Every thread of ours has a UUID, which a sub-agent lacks."""
    return str(uuid.uuid5(_AGENTS, agent_id))


def is_sub_agents(path: str) -> bool:
    return path.rpartition(os.sep)[2].startswith("agent-")


def scan(folder: Path, *, with_sub_agents: bool) -> dict[str, ThreadFile]:
    """A session whose project was moved may have two files, and the newer one counts."""
    found: dict[str, ThreadFile] = {}
    (projects := folder / "projects").stat()  # A folder that is away for now must not look empty.
    for file in walk(projects, _DEEPEST if with_sub_agents else 1):
        if file.modified_ns > found.setdefault(file.thread_id, file).modified_ns:
            found[file.thread_id] = file
    return found


def walk(folder: Path | str, depth: int = _DEEPEST) -> Iterator[ThreadFile]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if not entry.name.endswith(".jsonl"):
                if depth and entry.name != "tool-results" and entry.is_dir():
                    yield from walk(entry.path, depth - 1)
            elif (thread_id := _id_in(entry.name)) and (file := as_now(thread_id, entry.path)):
                yield file


def as_now(thread_id: str, path: str) -> ThreadFile | None:
    """A pipe or a device has no size, and to open one might wait for ever."""
    with suppress(OSError):
        if (status := os.stat(path)).st_size:  # noqa: PTH116
            return ThreadFile(thread_id, path, status.st_size, status.st_mtime_ns, False)
    return None


def _id_in(name: str) -> str | None:
    if session := _SESSION.fullmatch(name):
        return session[1].lower()
    return thread_id_of(agent[1]) if (agent := _AGENT.fullmatch(name)) else None
