"""The sub-agents of a session, which have files of their own beside its file."""

from contextlib import suppress
from pathlib import Path

import msgspec

from pilothouse.agents.claude import files, summaries
from pilothouse.agents.claude.speech import Status
from pilothouse.agents.claude.summaries import Stored
from pilothouse.agents.titles import PROMPT_TITLE_CHARACTERS, excerpt
from pilothouse.protocol.catalog import MOST_SUB_AGENTS, SubAgent, SubAgentState

_WARM_UP = "Warmup"  # Older versions send this to some sub-agents at each start, to fill a cache.
_STATES: dict[Status, SubAgentState] = {
    "completed": "finished",
    "failed": "failed",
    "interrupted": "stopped",
}


class _Note(msgspec.Struct, rename="camel"):
    description: str = ""
    parent_agent_id: str | None = None


def below(parent: Stored, *, is_open: bool) -> list[SubAgent]:
    """`is_open` says whether a Claude Code still has the session that they belong to."""
    path = Path(parent.file.path)
    folder = path.parent if parent.parent_id else path.with_suffix("")
    # Older versions put them among the sessions.
    loose = (each for each in files.walk(path.parent, 0) if files.is_sub_agents(each.path))
    found = []
    for file in {*files.walk(folder), *loose}:
        with suppress(OSError):
            if (each := summaries.read(file)).parent_id == (parent.parent_id or parent.summary.id):
                found.append(each)
    agents, active_at = [], {parent.summary.id: 0}
    for each in sorted(found, key=lambda each: (each.summary.created_at or 0, each.summary.id)):
        agent = _described(each, is_open=is_open)
        if agent.parent_thread_id in active_at and agent.name != _WARM_UP:
            active_at[agent.thread_id] = each.ended_ms
            agents.append(agent)
    kept = set(sorted(active_at, key=active_at.__getitem__)[-MOST_SUB_AGENTS:])
    for agent in agents:
        if agent.parent_thread_id not in kept:  # Its parent is left out, so it goes under the root.
            agent.parent_thread_id = parent.summary.id
    return [agent for agent in agents if agent.thread_id in kept]


def _described(stored: Stored, *, is_open: bool) -> SubAgent:
    note = _Note()
    with suppress(OSError, ValueError, RecursionError):
        written = Path(stored.file.path).with_suffix(".meta.json").read_bytes()
        note = msgspec.json.decode(written, type=_Note)
    parent_id = files.thread_id_of(note.parent_agent_id) if note.parent_agent_id else None
    name = excerpt(note.description, PROMPT_TITLE_CHARACTERS) or stored.summary.title
    state = _STATES.get(stored.status, "running" if is_open else "stopped")
    return SubAgent(
        stored.summary.id, parent_id or str(stored.parent_id), name or "Sub-agent", state
    )
