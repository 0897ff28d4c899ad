"""Forking the thread that a branch starts from, and finding a fork whose id never reached us."""

import uuid
from contextlib import suppress
from datetime import datetime
from functools import partial

from pilothouse.agents.codex.appserver.api import THREAD_SOURCE, Codex, ThreadSetup
from pilothouse.agents.codex.appserver.errors import CodexError
from pilothouse.agents.codex.appserver.native import Loaded, Thread
from pilothouse.agents.codex.driver import providers
from pilothouse.agents.codex.home import threads
from pilothouse.agents.driver import Route
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.refusals import no_full_history
from pilothouse.store.host.binding import Source

_LONGEST_FORK_SECONDS = 60
_ID_LENGTH = 36


def made_at(codex_id: str) -> float | None:
    """Codex's ids hold their time. Only the turns of old rollouts have others."""
    with suppress(ValueError):
        parsed = uuid.UUID(codex_id)
        return (parsed.int >> 80) / 1000 if parsed.version == 7 else None
    return None


def is_stored_id(turn_id: str) -> bool:
    """Codex makes up an id for each turn of a rollout that is older than turn ids."""
    return not turn_id.startswith("rollout-")


async def fork(
    codex: Codex, source: Source, setup: ThreadSetup, named_model: str | None
) -> tuple[Loaded, str, bool]:
    """Give a fork, the provider that it must have, and whether its source was rewound.

    Unless the source is full, the fork is ephemeral, and only tells which model to start with.
    """
    usual = await providers.default(codex, setup.cwd)
    try:
        if source.provider:
            route = Route(source.provider, source.model)
        else:
            route = providers.own(providers.of(await codex.read_thread(source.id)), usual)
        provider, model = (None, None) if route.provider == usual.provider else route
        model = named_model or model
        if source.is_full:
            return await _stored(codex, source, setup, provider, model), route.provider, False
        fork_at = partial(codex.fork, source.id, cwd=setup.cwd, provider=provider, model=model)
        try:
            forked = await fork_at(last_turn_id=source.end_turn_id)
        except CodexError as error:
            if not error.says("turn not found"):
                raise
            # The branch has its own copy of the turns that were undone, so it can go on.
            return await fork_at(), route.provider, True
        return forked, route.provider, False
    except CodexError as error:
        await threads.require_in_place(codex, source.id)
        if error.thread_is_gone:
            raise RefusedError(
                Reason.NOT_FOUND,
                "The session that this branch was made from was archived or deleted before the "
                "branch's first turn. Restore it with `codex unarchive`, or delete the branch.",
            ) from error
        raise


async def _stored(
    codex: Codex, source: Source, setup: ThreadSetup, provider: str | None, model: str | None
) -> Loaded:
    before = source.before_turn_id
    last = None if before else source.end_turn_id
    if last and not is_stored_id(last):
        if last != await newest_turn_id(codex, source.id):
            raise no_full_history("the original session has gained turns, and is too old to be cut")
        last = None
    try:
        return await codex.fork_for_chat(
            source.id,
            setup,
            last_turn_id=last,
            before_turn_id=before,
            provider=provider,
            model=model,
        )
    except CodexError as error:
        if error.says("turn not found"):
            raise no_full_history(
                "turns that it was to have were undone in the original session"
            ) from error
        if error.source_is_missing:
            raise no_full_history(
                "a session that the original was forked from is missing"
            ) from error
        raise


async def newest_turn_id(codex: Codex, thread_id: str) -> str | None:
    turns = (await codex.list_turns(thread_id, limit=1, items=False)).data
    return turns[0].id if turns else None


async def unused_forks(codex: Codex, source_id: str, asked_at: float) -> list[str]:
    """Codex chooses a fork's id, and has stored the fork before it tells us."""
    found = []
    for thread_id in await _made_between(codex, asked_at - 1, asked_at + _LONGEST_FORK_SECONDS):
        with suppress(CodexError):
            if _may_be_our_fork(await codex.read_thread(thread_id), source_id):
                newest = await newest_turn_id(codex, thread_id)
                if (made_at(newest or "") or 0) < (made_at(thread_id) or 0):
                    found.append(thread_id)
    return found


def _may_be_our_fork(thread: Thread, source_id: str) -> bool:
    # A legacy fork is a copy, and tells its source's origin as its own.
    is_marked = thread.thread_source == THREAD_SOURCE or thread.history_mode == "legacy"
    return is_marked and thread.forked_from_id == source_id and not thread.name


async def _made_between(codex: Codex, start: float, end: float) -> set[str]:
    """Some versions list no fork that has no turn, and a server may be on another machine."""
    days = {f"{datetime.fromtimestamp(at).astimezone():%Y/%m/%d}" for at in (start, end)}
    files = (file for day in days for file in (codex.home / "sessions" / day).glob("*.jsonl"))
    ids = {file.stem[-_ID_LENGTH:] for file in files}
    async for thread in threads.recent(codex):
        if (thread.recency_at or 0) < start - 1:
            break
        ids.add(thread.id)
    return {thread_id for thread_id in ids if start <= (made_at(thread_id) or 0) <= end}
