"""A whole thread as Markdown or JSON, in parts small enough to hold in memory."""

import re
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from pilothouse.agents.home import Step, Thread
from pilothouse.agents.index import Summary
from pilothouse.agents.items import OMISSION, clipped
from pilothouse.errors import Reason, RefusedError
from pilothouse.host.cursors import Cursors
from pilothouse.host.interfaces import ExportQuery
from pilothouse.protocol.catalog import ExportPart, Item, Turn
from pilothouse.protocol.items import ItemView
from pilothouse.protocol.shape import MIB, JsonObject
from pilothouse.text import one_line

_PART_BYTES = 2 * MIB
_MAX_SENT_BYTES = 18 * MIB  # A reply must stay under 20 MiB.
_CLIPPED_TEXT_BYTES = MIB // 2
_FIRST_BATCH, _LARGEST_BATCH = 2, 32
_HEADINGS = {
    "prompt": "You",
    "reasoning": "Reasoning",
    "command": "Command",
    "fileChange": "Changed files",
    "plan": "Plan",
    "agent": "Sub-agent",
}
_ENDINGS = {
    "completed": "Turn completed",
    "failed": "Turn failed",
    "interrupted": "Turn interrupted",
    "inProgress": "Turn still running",
}


class _Place(NamedTuple):
    """One of the agent's batches, how many of its steps were taken, and the count of each list."""

    cursor: str | None = None
    limit: int = _FIRST_BATCH
    skip: int = 0
    items: int = 0
    turns: int | None = None
    """JSON lists the turns behind all the items, so it goes through the thread twice."""


async def part(thread: Thread, agent: str, query: ExportQuery, cursors: Cursors) -> ExportPart:
    scope, is_json = ("export", query.thread, query.format), query.format == "json"
    if query.cursor:
        place, texts = cursors.open(query.cursor, scope, _Place), []
    else:
        place, summary = _Place(), thread.summary
        texts = [_json_opening(summary) if is_json else _markdown_opening(summary, agent)]
    place, batch, following = await _batch(thread, place)
    size, items, turns, taken = 0, place.items, place.turns, 0
    for step in batch[place.skip :]:
        if isinstance(step, Item):
            text = _written(step, agent, is_json=is_json, is_first=not items)
            # An image is large as the agent gives it, and only named in Markdown.
            weight = max(len(text), len(msgspec.json.encode(step.raw)))
            if size and size + weight > _PART_BYTES:
                break
            size, items = size + weight, items + 1
        elif turns is not None:
            text, turns = _json(step, is_first=not turns), turns + 1
        else:
            text = "" if is_json else _ending(step)
        texts.append(text)
        taken += 1
    place = place._replace(items=items, turns=turns)
    onward = _onward(place, taken, size, left=len(batch) - place.skip - taken, then=following)
    if onward is None and is_json:
        texts.append('\n],"turns":[' if turns is None else "\n]}\n")
        onward = _Place(limit=_LARGEST_BATCH, items=items, turns=0) if turns is None else None
    return ExportPart("".join(texts), items, cursors.make(onward, scope) if onward else None)


async def _batch(thread: Thread, place: _Place) -> tuple[_Place, list[Step], str | None]:
    try:
        steps, then = await thread.steps(place.cursor, place.limit, with_items=place.turns is None)
    except RefusedError as error:
        if error.reason != Reason.PAGE_TOO_LARGE or place.limit == 1:
            raise
        return await _batch(thread, place._replace(limit=1))
    return place, steps, then


def _onward(place: _Place, taken: int, size: int, *, left: int, then: str | None) -> _Place | None:
    if left > 0:
        return place._replace(skip=place.skip + taken)
    if then is None:
        return None
    if place.skip:  # That batch took several parts.
        return place._replace(cursor=then, limit=max(place.limit // 4, 1), skip=0)
    grown = place.limit * 2 if size < _PART_BYTES / 2 else place.limit
    return place._replace(cursor=then, limit=min(grown, _LARGEST_BATCH))


def _written(item: Item, agent: str, *, is_json: bool, is_first: bool) -> str:
    def write(item: Item) -> str:
        return _json(replace(item, view=None), is_first) if is_json else _markdown(item, agent)

    text = write(item)
    # A part is escaped as it is sent, and a node's once more.
    if len(msgspec.json.encode(msgspec.json.encode(text).decode())) <= _MAX_SENT_BYTES:
        return text
    shorter = clipped(item, _CLIPPED_TEXT_BYTES)
    return write(replace(shorter, raw=shorter.raw | {"clipped": True}))


def _facts(thread: Summary) -> JsonObject:
    name = thread.shown_title(prompt_titles=False)
    facts = {"threadId": thread.id, "name": name, "cwd": thread.cwd}
    return {name: value for name, value in facts.items() if value}


def _json_opening(thread: Summary) -> str:
    facts = _facts(thread) | {"createdAt": thread.created_at or 0}
    return msgspec.json.encode(facts).decode().removesuffix("}") + ',"items":['


def _json(step: Step, is_first: bool) -> str:
    return ("\n" if is_first else ",\n") + msgspec.json.encode(step).decode()


def _markdown_opening(thread: Summary, agent: str) -> str:
    lines = (f"{name}: {one_line(value)}" for name, value in _facts(thread).items())
    return f"# {agent} session\n\n" + _fenced("\n".join(lines))


def _markdown(item: Item, agent: str) -> str:
    """Every text is fenced, so that none can end the document's markup or add its own."""
    kind = item.view.kind if item.view else "other"
    text, language = item.text or "", "diff" if kind == "fileChange" else "text"
    usual = agent if kind == "reply" else _HEADINGS.get(kind)
    heading = "Left out" if item.raw.get("type") == OMISSION else usual
    if heading is None:
        text, language = msgspec.json.format(msgspec.json.encode(item.raw)).decode(), "json"
    if not text:
        return ""
    level = "##" if kind in ("prompt", "reply") else "###"
    return f"\n{level} {heading or 'Other work'}{_outcome(item)}\n\n{_fenced(text, language)}"


def _outcome(item: Item) -> str:
    match item.view:
        case ItemView(exit_code=int(code)):
            return f" (exit code {code})"
        case ItemView(outcome=str(outcome)):
            return f" ({outcome})"
        case ItemView(kind="command"):
            return " (no exit code was recorded)"
    return ""


def _ending(turn: Turn) -> str:
    words = _ENDINGS.get(turn.status, "Turn ended")
    if turn.status == "interrupted" and turn.completed_at is None:
        words = "Turn interrupted, or still running"
    return f"\n### {words}\n" + (f"\n{_fenced(turn.error)}" if turn.error else "")


def _fenced(text: str, language: str = "text") -> str:
    fence = "`" * (1 + max((len(run[0]) for run in re.finditer("```+", text)), default=2))
    body = text.removesuffix("\n")
    return f"{fence}{language}\n{body}\n{fence}\n"
