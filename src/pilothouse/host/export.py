"""A whole thread as Markdown or JSON, in parts small enough to hold in memory."""

import re
from typing import NamedTuple

import msgspec

from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.appserver.errors import CodexError, ReplyTooLargeError
from pilothouse.agents.codex.appserver.native import Thread
from pilothouse.agents.codex.home import items, threads
from pilothouse.host.cursors import Cursors
from pilothouse.host.interfaces import ExportQuery
from pilothouse.protocol.catalog import ExportPart
from pilothouse.protocol.shape import MIB, JsonObject
from pilothouse.text import one_line

_PART_BYTES = 2 * MIB
_MAX_SENT_BYTES = 18 * MIB  # A reply must stay under 20 MiB.
_CLIPPED_TEXT_BYTES = MIB // 2
_FIRST_BATCH, _LARGEST_BATCH = 2, 32
_HEADINGS = {
    "userMessage": "You",
    "agentMessage": "Codex",
    "reasoning": "Reasoning",
    "commandExecution": "Command",
    "fileChange": "Changed files",
    "plan": "Plan",
}


class _Place(NamedTuple):
    """A batch of Codex's, how many of its items were written, and how many in all."""

    cursor: str | None = None
    limit: int = _FIRST_BATCH
    skip: int = 0
    written: int = 0


class Exporter:
    def __init__(self, cursors: Cursors, reader: threads.TurnReader) -> None:
        self._cursors = cursors
        self._reader = reader

    async def part(self, codex: Codex, thread: Thread, query: ExportQuery) -> ExportPart:
        scope = "export", thread.id, query.format
        is_json = query.format == "json"
        if query.cursor:
            place, texts = self._cursors.open(query.cursor, scope, _Place), []
        else:
            await self._reader.require_readable(codex, thread)
            place, texts = _Place(), [(_json_opening if is_json else _markdown_opening)(thread)]
        try:
            batch, following = await _batch(codex, thread, place)
        except ReplyTooLargeError:
            if place.limit == 1:
                raise
            batch, following = await _batch(codex, thread, place := place._replace(limit=1))
        size = taken = 0
        for turn_id, raw in batch[place.skip :]:
            text = _written(turn_id, raw, is_json=is_json, is_first=place.written + taken == 0)
            # An image is large as Codex gives it, and only named in Markdown.
            weight = max(len(text), len(msgspec.json.encode(raw)))
            if taken and size + weight > _PART_BYTES:
                break
            texts.append(text)
            size, taken = size + weight, taken + 1
        onward = _onward(place, taken, size, left=len(batch) - place.skip - taken, then=following)
        if onward is None and is_json:
            texts.append("\n]}\n")
        next_cursor = self._cursors.make(onward, scope) if onward else None
        return ExportPart("".join(texts), place.written + taken, next_cursor)


async def _batch(
    codex: Codex, thread: Thread, place: _Place
) -> tuple[list[tuple[str, JsonObject]], str | None]:
    """One turn may be huge, so a thread that can be paged by items is."""
    try:
        if thread.history_mode == "paginated":
            page = await codex.list_items(thread.id, limit=place.limit, cursor=place.cursor)
            return [(entry.turn_id, entry.item) for entry in page.data], page.next_cursor
        turns = await codex.list_turns(
            thread.id, limit=place.limit, cursor=place.cursor, order="asc"
        )
    except CodexError as error:
        raise threads.failed_read(codex, thread, error) from error
    return [(turn.id, raw) for turn in turns.data for raw in turn.items], turns.next_cursor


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


def _written(turn_id: str, raw: JsonObject, *, is_json: bool, is_first: bool) -> str:
    def write(item: JsonObject) -> str:
        return _json(turn_id, item, is_first) if is_json else _markdown(item)

    text = write(raw)
    # A part is escaped as it is sent, and a node's once more.
    if len(msgspec.json.encode(msgspec.json.encode(text).decode())) <= _MAX_SENT_BYTES:
        return text
    return write(items.clipped(raw, turn_id, _CLIPPED_TEXT_BYTES).raw | {"clipped": True})


def _facts(thread: Thread) -> JsonObject:
    facts = {"threadId": thread.id, "name": thread.name, "cwd": thread.cwd}
    return {name: value for name, value in facts.items() if value}


def _json_opening(thread: Thread) -> str:
    facts = _facts(thread) | {"createdAt": thread.created_at or 0}
    return msgspec.json.encode(facts).decode().removesuffix("}") + ',"items":['


def _json(turn_id: str, raw: JsonObject, is_first: bool) -> str:
    return ("\n" if is_first else ",\n") + msgspec.json.encode(items.whole(raw, turn_id)).decode()


def _markdown_opening(thread: Thread) -> str:
    lines = (f"{name}: {one_line(value)}" for name, value in _facts(thread).items())
    return "# Codex thread\n\n" + _fenced("\n".join(lines))


def _markdown(raw: JsonObject) -> str:
    """Every text is fenced, so that none can end the document's markup or add its own."""
    kind = str(raw.get("type"))
    text, language = items.text_of(raw), "diff" if kind == "fileChange" else "text"
    if kind not in _HEADINGS:
        text, language = msgspec.json.format(msgspec.json.encode(raw)).decode(), "json"
    if not text:
        return ""
    level = "##" if kind.endswith("Message") else "###"
    return f"\n{level} {_HEADINGS.get(kind, 'Other work')}\n\n{_fenced(text, language)}"


def _fenced(text: str, language: str = "text") -> str:
    fence = "`" * (1 + max((len(run[0]) for run in re.finditer("```+", text)), default=2))
    body = text.removesuffix("\n")
    return f"{fence}{language}\n{body}\n{fence}\n"
