"""A whole thread as Markdown or JSON, in parts small enough to hold in memory."""

import re
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from pilothouse.agents.home import Thread
from pilothouse.agents.index import Summary
from pilothouse.agents.items import clipped
from pilothouse.errors import Reason, RefusedError
from pilothouse.host.cursors import Cursors
from pilothouse.host.interfaces import ExportQuery
from pilothouse.protocol.catalog import ExportPart, Item
from pilothouse.protocol.shape import MIB, JsonObject
from pilothouse.text import one_line

_PART_BYTES = 2 * MIB
_MAX_SENT_BYTES = 18 * MIB  # A reply must stay under 20 MiB.
_CLIPPED_TEXT_BYTES = MIB // 2
_FIRST_BATCH, _LARGEST_BATCH = 2, 32
_HEADINGS = {
    "prompt": "You",
    "reply": "Codex",
    "reasoning": "Reasoning",
    "command": "Command",
    "fileChange": "Changed files",
    "plan": "Plan",
    "agent": "Sub-agent",
}


class _Place(NamedTuple):
    """One of the agent's batches, how many of its items were written, and how many in all."""

    cursor: str | None = None
    limit: int = _FIRST_BATCH
    skip: int = 0
    written: int = 0


async def part(thread: Thread, query: ExportQuery, cursors: Cursors) -> ExportPart:
    scope, is_json = ("export", query.thread, query.format), query.format == "json"
    if query.cursor:
        place, texts = cursors.open(query.cursor, scope, _Place), []
    else:
        place, texts = _Place(), [(_json_opening if is_json else _markdown_opening)(thread.summary)]
    try:
        batch, following = await thread.items(place.cursor, place.limit)
    except RefusedError as error:
        if error.reason != Reason.PAGE_TOO_LARGE or place.limit == 1:
            raise
        place = place._replace(limit=1)
        batch, following = await thread.items(place.cursor, place.limit)
    size = taken = 0
    for item in batch[place.skip :]:
        text = _written(item, is_json=is_json, is_first=place.written + taken == 0)
        # An image is large as the agent gives it, and only named in Markdown.
        weight = max(len(text), len(msgspec.json.encode(item.raw)))
        if taken and size + weight > _PART_BYTES:
            break
        texts.append(text)
        size, taken = size + weight, taken + 1
    onward = _onward(place, taken, size, left=len(batch) - place.skip - taken, then=following)
    if onward is None and is_json:
        texts.append("\n]}\n")
    next_cursor = cursors.make(onward, scope) if onward else None
    return ExportPart("".join(texts), place.written + taken, next_cursor)


def _onward(place: _Place, taken: int, size: int, *, left: int, then: str | None) -> _Place | None:
    written = place.written + taken
    if left > 0:
        return place._replace(skip=place.skip + taken, written=written)
    if then is None:
        return None
    if place.skip:  # That batch took several parts.
        return _Place(then, max(place.limit // 4, 1), 0, written)
    grown = place.limit * 2 if size < _PART_BYTES / 2 else place.limit
    return _Place(then, min(grown, _LARGEST_BATCH), 0, written)


def _written(item: Item, *, is_json: bool, is_first: bool) -> str:
    def write(item: Item) -> str:
        return _json(item, is_first) if is_json else _markdown(item)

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


def _json(item: Item, is_first: bool) -> str:
    return ("\n" if is_first else ",\n") + msgspec.json.encode(replace(item, view=None)).decode()


def _markdown_opening(thread: Summary) -> str:
    lines = (f"{name}: {one_line(value)}" for name, value in _facts(thread).items())
    return "# Codex thread\n\n" + _fenced("\n".join(lines))


def _markdown(item: Item) -> str:
    """Every text is fenced, so that none can end the document's markup or add its own."""
    kind = item.view.kind if item.view else "other"
    text, language = item.text or "", "diff" if kind == "fileChange" else "text"
    if kind not in _HEADINGS:
        text, language = msgspec.json.format(msgspec.json.encode(item.raw)).decode(), "json"
    if not text:
        return ""
    level = "##" if kind in ("prompt", "reply") else "###"
    return f"\n{level} {_HEADINGS.get(kind, 'Other work')}\n\n{_fenced(text, language)}"


def _fenced(text: str, language: str = "text") -> str:
    fence = "`" * (1 + max((len(run[0]) for run in re.finditer("```+", text)), default=2))
    body = text.removesuffix("\n")
    return f"{fence}{language}\n{body}\n{fence}\n"
