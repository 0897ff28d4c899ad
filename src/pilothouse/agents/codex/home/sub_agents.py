"""The threads that a thread has spawned, and how far each has got."""

import asyncio
from collections.abc import Collection
from contextlib import suppress

from pilothouse.agents.codex.appserver.api import THREADS_PER_PAGE, Codex
from pilothouse.agents.codex.appserver.errors import CodexError
from pilothouse.agents.codex.appserver.native import Thread, Turn
from pilothouse.agents.codex.home.activity import LastTurn, activity_of
from pilothouse.agents.codex.home.agent_items import task_name
from pilothouse.agents.codex.home.holders import Holdings
from pilothouse.agents.titles import excerpt
from pilothouse.protocol.catalog import MOST_SUB_AGENTS, SubAgent, SubAgentState

_LONGEST_NAME = 100
_ASKED_AT_ONCE = 4
_PATIENCE_SECONDS = 5  # Codex parses a legacy thread whole to give its last turn.
_ENDINGS: dict[str, SubAgentState] = {"completed": "finished", "failed": "failed"}


async def spawned_by(codex: Codex, thread_id: str) -> list[Thread]:
    """Give those at every depth that were active last, in that order."""
    found: dict[str, Thread] = {}
    cursor = None
    for _ in range(MOST_SUB_AGENTS // THREADS_PER_PAGE):
        page = await codex.list_threads(cursor, ancestor=thread_id)
        found |= {thread.id: thread for thread in page.data if thread.id != thread_id}
        if not (cursor := page.next_cursor):
            break
    return list(found.values())


async def tree(
    codex: Codex, root_id: str, threads: Collection[Thread], seen: Holdings
) -> list[SubAgent]:
    """One whose parent was left out goes under the root."""
    states, agents = await _states(codex, threads, seen), dict[str, SubAgent]()
    for thread in sorted(threads, key=lambda each: each.id):  # Ids rise with time.
        parent = agents.get(thread.parent_thread_id or "")
        agents[thread.id] = SubAgent(
            thread_id=thread.id,
            parent_thread_id=parent.thread_id if parent else root_id,
            name=name_of(thread),
            state=states.get(thread.id, "unknown"),
        )
    return list(agents.values())


def name_of(thread: Thread) -> str:
    """Codex gives each a nickname. Its parent may add the name of a task, or a role."""
    name = "Sub-agent"
    match thread.source:
        case {"subAgent": {"thread_spawn": dict(spawn)}}:
            name = str(spawn.get("agent_nickname") or name)
            if purpose := spawn.get("agent_path") or spawn.get("agent_role"):
                name += f" ({task_name(str(purpose))})"
    return excerpt(thread.name or name, _LONGEST_NAME)


async def _states(
    codex: Codex, threads: Collection[Thread], seen: Holdings
) -> dict[str, SubAgentState]:
    """Leave out those that Codex does not tell of in time."""
    states: dict[str, SubAgentState] = {t.id: "running" for t in threads if _is_active(t)}
    unasked = (thread for thread in threads if not _is_active(thread))

    async def ask() -> None:
        for thread in unasked:
            with suppress(CodexError):
                turns = (await codex.list_turns(thread.id, limit=1, items=False)).data
                states[thread.id] = _state(thread, next(iter(turns), None), seen)

    with suppress(TimeoutError):
        async with asyncio.timeout(_PATIENCE_SECONDS):
            await asyncio.gather(*(ask() for _ in range(_ASKED_AT_ONCE)))
    return states


def _is_active(thread: Thread) -> bool:
    return thread.status.type == "active"


def _state(thread: Thread, last: Turn | None, seen: Holdings) -> SubAgentState:
    holder, is_loaded = seen.held.get(thread.id), thread.status.type != "notLoaded"
    if last is None:  # It is starting, or else its turns cannot be read.
        return "running" if holder or is_loaded else "unknown"
    if last.finished:
        return _ENDINGS.get(last.status, "stopped")
    activity = activity_of(holder, LastTurn(True, last.started_at), hidden=thread.id in seen.hidden)
    if last.status == "inProgress" or activity == "running":
        return "running"
    return "stopped" if activity else "unknown"
