"""Comparing a chat with its thread, to which another Codex may have added or undone turns.

A message's id follows from its turn's, so one that the chat already has is not added again.
"""

from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from dataclasses import dataclass, field
from itertools import zip_longest

from pilothouse.agents.codex.appserver.api import OUR_MESSAGES, Codex, key_of
from pilothouse.agents.codex.appserver.native import Turn
from pilothouse.agents.codex.driver import forking, stream
from pilothouse.agents.codex.driver.leases import ThreadLeases
from pilothouse.agents.codex.home import items
from pilothouse.agents.driver import Difference
from pilothouse.agents.items import clipped
from pilothouse.protocol.chat import now_ms
from pilothouse.protocol.journal import (
    INTERRUPTED,
    HostEvent,
    MessagePut,
    PromptTaken,
    TurnsUndone,
    ending_id,
    notice,
    prompt_id,
)
from pilothouse.protocol.shape import JsonObject
from pilothouse.store.host.binding import Binding

_MOST_TURNS = 200
_TURNS_PER_PAGE = 5


@dataclass
class _Tail:
    """The end of a thread: its turns that the chat may lack, oldest first, and the one before."""

    turns: list[Turn] = field(default_factory=list)
    before: Turn | None = None
    is_cut: bool = False


async def compare(
    codex: Codex, leases: ThreadLeases, binding: Binding, *, held: bool
) -> Difference | None:
    thread_id, known = str(binding.thread_id), binding.known_turn_id
    newest = await _newest_turn_id(codex, leases, binding, held=held)
    if newest == known and not binding.in_doubt:
        return None
    tail = await _tail(codex, thread_id, known)
    last_shown = tail.before.id if tail.before else None
    news: list[HostEvent] = []
    if not tail.is_cut and (last_shown != known or binding.in_doubt):
        news.append(_undone(binding, tail))
    # One that is in progress while we hold the thread is followed by a run.
    while tail.turns and (
        tail.turns[-1].status == "inProgress" or not (held or tail.turns[-1].finished)
    ):
        tail.turns.pop()
    last_shown = tail.turns[-1].id if tail.turns else last_shown
    if last_shown == known and not binding.in_doubt:
        return None
    turns = await _since_our_first(codex, thread_id, tail) if binding.in_doubt else tail.turns
    if tail.is_cut:
        news.append(notice(f"Of the turns taken elsewhere, the newest {_MOST_TURNS} follow."))
    news += _events(thread_id, turns)
    keys = [key for turn in turns for raw in turn.items if (key := _our_key(raw))]
    return Difference(news, keys, last_shown)


async def has_outside_work(codex: Codex, thread_id: str) -> bool:
    """A goal's turns have no prompt, and a thread that was copied in may show none at all."""
    has_turns = False
    async with aclosing(_newest_first(codex, thread_id)) as turns:
        async for turn in turns:
            has_turns, prompts = True, _prompts(turn)
            has_work = any(raw.get("type") != "contextCompaction" for raw in turn.items)
            if has_work and not (prompts and all(map(_is_ours, prompts))):
                return True
    return not has_turns


async def _newest_turn_id(
    codex: Codex, leases: ThreadLeases, binding: Binding, *, held: bool
) -> str | None:
    thread_id = str(binding.thread_id)
    newest = await forking.newest_turn_id(codex, thread_id)
    if not (newest or held) and binding.known_turn_id:
        # A thread that was copied into its home shows no turns until it is forked or resumed.
        fork = await codex.fork(thread_id)
        leases.let_go(codex, fork.thread.id)
        newest = await forking.newest_turn_id(codex, thread_id)
    return newest


async def _tail(codex: Codex, thread_id: str, known: str | None) -> _Tail:
    """If the known turn was undone, the newest one that is older than it takes its place."""
    tail = _Tail()
    async with aclosing(_newest_first(codex, thread_id)) as turns:
        async for turn in turns:
            if known and (turn.id == known or _age(turn.id) < _age(known)):
                tail.before = turn
                break
            if len(tail.turns) == _MOST_TURNS:
                tail.is_cut = True
                break
            tail.turns.insert(0, turn)
    return tail


async def _since_our_first(codex: Codex, thread_id: str, tail: _Tail) -> list[Turn]:
    """Add the turns before a tail, as far back as the chat can know them by their ids."""
    newest = (await _tail(codex, thread_id, None)).turns
    ids = [turn.id for turn in newest]
    end = ids.index(tail.before.id) + 1 if tail.before and tail.before.id in ids else 0
    earlier = newest[:end]
    while earlier and not any(map(_our_key, earlier[0].items)):
        del earlier[0]
    return earlier + tail.turns


async def _newest_first(codex: Codex, thread_id: str) -> AsyncGenerator[Turn]:
    """A legacy thread has a review's prompt and reply after it, as a turn that never ends."""
    unfinished = None
    async with aclosing(_as_stored(codex, thread_id)) as turns:
        async for turn in turns:
            kinds = [raw.get("type") for raw in turn.items]
            if unfinished and kinds == ["enteredReviewMode", "exitedReviewMode"]:
                turn.items += [raw for raw in unfinished.items if raw.get("type") != "userMessage"]
            elif unfinished:
                yield unfinished
            if not (unfinished := None if turn.finished else turn):
                yield turn
    if unfinished:
        yield unfinished


async def _as_stored(codex: Codex, thread_id: str) -> AsyncGenerator[Turn]:
    cursor: str | None = None
    while True:
        page = await codex.list_turns(thread_id, limit=_TURNS_PER_PAGE, cursor=cursor)
        for turn in page.data:
            turn.items = [clipped(items.whole(raw, turn.id)).raw for raw in turn.items]
            yield turn
        if page.next_cursor in (None, cursor):
            return
        cursor = page.next_cursor


def _age(turn_id: str) -> str:
    """Give what sorts by time."""
    return turn_id if forking.made_at(turn_id) else ""


def _undone(binding: Binding, tail: _Tail) -> TurnsUndone:
    before = last = tail.before
    if before and before.id == binding.known_turn_id and tail.turns:
        last = tail.turns[-1]  # Nothing was undone, so the chat may show these rightly.
    after_ms = None
    if not (binding.adopted or binding.left_threads):  # Else its messages are of several threads.
        ended = (last.completed_at or last.started_at) if last else 0
        after_ms = None if ended is None else (ended + 1) * 1000
    kept = [turn.id for turn in tail.turns]
    return TurnsUndone(str(binding.thread_id), _age(before.id) if before else "", kept, after_ms)


def _events(thread_id: str, turns: list[Turn]) -> Iterator[HostEvent]:
    was_ours = True
    for turn, following in zip_longest(turns, turns[1:]):
        if _only_leads_to_review(turn, following):
            continue
        prompts = _prompts(turn)
        run_id = _our_key(prompts[0]) if prompts else None
        is_ours = _is_ours(prompts[0]) if prompts else was_ours
        if was_ours and not is_ours:
            words = "What follows was done in another Codex."
            yield notice(words, message_id=f"{turn.id}:elsewhere")
        was_ours = is_ours
        yield from _messages(thread_id, turn, run_id)
        if ending := _ending(turn):
            yield notice(ending, run_id, message_id=ending_id(run_id or turn.id))


def _messages(thread_id: str, turn: Turn, run_id: str | None) -> Iterator[HostEvent]:
    at_ms = turn.started_at * 1000 if turn.started_at else now_ms()
    for raw in turn.items:
        message = stream.message_of(raw, thread_id, turn.id, at_ms)
        message.run_id = run_id
        if key := _our_key(raw):
            message.id = prompt_id(key)
            yield PromptTaken(message.id, thread_id, turn.id)
        # A legacy thread keeps no ids of items, and Codex numbers them as it reads.
        yield MessagePut(message, if_new=True, has_other_id=str(raw.get("id")).startswith("item-"))


def _ending(turn: Turn) -> str | None:
    if turn.status == "failed":
        return stream.failure(turn.error.message if turn.error else None)
    if turn.status == "interrupted":
        return INTERRUPTED if turn.finished else "This turn never ended."
    return None


def _prompts(turn: Turn) -> list[JsonObject]:
    return [raw for raw in turn.items if raw.get("type") == "userMessage"]


def _is_ours(prompt: JsonObject) -> bool:
    return str(prompt.get("clientId")).partition(":")[0] == OUR_MESSAGES


def _our_key(raw: JsonObject) -> str | None:
    return key_of(raw) if raw.get("type") == "userMessage" else None


def _only_leads_to_review(turn: Turn, following: Turn | None) -> bool:
    """Codex stores the reviewer's own prompt as a turn that never ends, just before the review."""
    kinds = [raw.get("type") for raw in following.items[:1]] if following else []
    return not turn.finished and kinds == ["enteredReviewMode"]
