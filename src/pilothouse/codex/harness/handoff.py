"""Handing a chat's thread to another Codex, and bringing back the turns that it took there."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest

from pilothouse.codex.appserver import binary
from pilothouse.codex.appserver.api import OUR_MESSAGES, Codex
from pilothouse.codex.appserver.errors import CodexError
from pilothouse.codex.appserver.native import Turn
from pilothouse.codex.catalog import items
from pilothouse.codex.harness import canonical, stream
from pilothouse.codex.harness.context import Harness
from pilothouse.codex.harness.refusals import binding_lost
from pilothouse.errors import Reason, RefusedError
from pilothouse.host.events import ChatUsed, HostEvent, MessagePut, notice
from pilothouse.protocol.chat import Released, now_ms
from pilothouse.store.binding import Binding

_UNLOAD_SECONDS = 2
_UNLOAD_POLL_SECONDS = 0.02
_MOST_TURNS = 200
_TURNS_PER_PAGE = 5


async def release(harness: Harness, binding: Binding, host_label: str) -> Released:
    """An idle chat holds nothing, so this only waits for Codex to finish unloading."""
    if not (binding.committed and binding.thread_id):
        raise RefusedError(
            Reason.NOT_FOUND, "This chat has no thread of its own yet. Send it a message first."
        )
    connection, codex = harness.connection_of(binding), await harness.codex_of(binding)
    await connection.leases.all_let_go()
    if await canonical.is_lost(codex, binding):
        raise binding_lost(supervised=binding.supervised)
    with suppress(TimeoutError):
        async with asyncio.timeout(_UNLOAD_SECONDS):
            while codex.managed and await _is_loaded(codex, binding.thread_id):  # noqa: ASYNC110
                await asyncio.sleep(_UNLOAD_POLL_SECONDS)
    arguments = "resume", binding.thread_id, "--cd", binding.cwd
    command = binary.command_line(connection.endpoint, *arguments)
    news = [] if binding.handed_back else [notice(f"Handed back. On {host_label}, run: {command}")]
    await harness.bindings.update(binding.chat_key, ChatUsed(), *news, handed_back=True)
    return Released(binding.thread_id, command, binding.cwd, host_label)


async def bring_back(harness: Harness, codex: Codex, binding: Binding, *, held: bool) -> None:
    """Add the turns that were taken elsewhere. Unless we hold the thread, one may still run."""
    with suppress(CodexError):  # The chat's next turn says what is wrong with its thread.
        newest = (await codex.list_turns(str(binding.thread_id), limit=1, items=False)).data
        if not newest or newest[0].id == binding.known_turn_id:
            return
        turns, is_all = await _turns_since(codex, binding)
        while turns and not (held or turns[-1].finished):
            turns.pop()
        if not turns:
            return
        news: list[HostEvent] = [
            put
            for turn, following in zip_longest(turns, turns[1:])
            if not (_is_ours(turn) or _only_leads_to_review(turn, following))
            for put in _messages(turn)
        ]
        if news:
            skipped = "" if is_all else f" Only the newest {_MOST_TURNS} are shown."
            news = [ChatUsed(), notice(f"What follows was done in another Codex.{skipped}"), *news]
        await harness.bindings.update(binding.chat_key, *news, known_turn_id=turns[-1].id)


async def _turns_since(codex: Codex, binding: Binding) -> tuple[list[Turn], bool]:
    found: list[Turn] = []
    cursor = None
    for _ in range(_MOST_TURNS // _TURNS_PER_PAGE + 1):
        page = await codex.list_turns(str(binding.thread_id), limit=_TURNS_PER_PAGE, cursor=cursor)
        for turn in page.data:
            if turn.id == binding.known_turn_id:
                return found[::-1], True
            if len(found) == _MOST_TURNS:
                return found[::-1], False
            turn.items = [items.clipped(raw, turn.id).raw for raw in turn.items]
            found.append(turn)
        if not (cursor := page.next_cursor):
            return found[::-1], True
    return found[::-1], False


def _is_ours(turn: Turn) -> bool:
    prompts = [raw for raw in turn.items if raw.get("type") == "userMessage"]
    return bool(prompts) and prompts[0].get("clientId") == OUR_MESSAGES


def _only_leads_to_review(turn: Turn, following: Turn | None) -> bool:
    """Codex stores the reviewer's own prompt as a turn that never ends, just before the review."""
    kinds = [raw.get("type") for raw in following.items[:1]] if following else []
    return not turn.finished and kinds == ["enteredReviewMode"]


def _messages(turn: Turn) -> Iterator[MessagePut]:
    at_ms = turn.started_at * 1000 if turn.started_at else now_ms()
    for raw in turn.items:
        yield MessagePut(stream.message_of(raw, f"{turn.id}:{raw.get('id')}", at_ms))


async def _is_loaded(codex: Codex, thread_id: str) -> bool:
    return thread_id in (await codex.list_loaded(None)).data
