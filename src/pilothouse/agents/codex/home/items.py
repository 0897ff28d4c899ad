"""The rules for a transcript item: its kind, its text, and its size."""

from collections.abc import Iterator
from typing import Any

import msgspec

from pilothouse.protocol.catalog import Item
from pilothouse.protocol.shape import KIB, MIB, JsonObject
from pilothouse.protocol.structure import is_too_deep
from pilothouse.text import CLIPPED, cut, exceeds

MAX_TEXT_BYTES = 64 * KIB
_MAX_RAW_BYTES = 4 * MIB  # An item can be huge with no long text in it: a thousand files, say.

_ATTACHMENTS = {
    "image": "[Image attachment]",
    "localImage": "[Image attachment]",
    "audio": "[Audio attachment]",
    "localAudio": "[Audio attachment]",
}
_SIGILS = {"skill": "$", "mention": "@"}
_OWN_TYPES = ("userMessage", "agentMessage", "reasoning")
_TOOLS = (
    "collabAgentToolCall",
    "commandExecution",
    "dynamicToolCall",
    "fileChange",
    "functionCallOutput",
    "imageGeneration",
    "imageView",
    "mcpToolCall",
    "webSearch",
)
_RESULTS = ("aggregatedOutput", "result", "contentItems", "output")


def whole(raw: JsonObject, turn_id: str | None) -> Item:
    return Item(str(raw.get("id", "")), _type(raw), raw, turn_id, text_of(raw) or None)


def clipped(raw: JsonObject, turn_id: str | None, max_text_bytes: int = MAX_TEXT_BYTES) -> Item:
    item = whole(raw, turn_id)
    if item.text and exceeds(item.text, max_text_bytes):
        item.text, item.truncated = cut(item.text, max_text_bytes), True
    if is_too_deep(encoded := msgspec.json.encode(raw)):
        item.raw, item.truncated = _outline(item), True
    elif len(encoded) > max_text_bytes:
        item.raw = _clip(raw, max_text_bytes)
        if len(msgspec.json.encode(item.raw)) > _MAX_RAW_BYTES:
            item.raw = _outline(item)
        item.truncated |= item.raw != raw
    return item


def text_of(raw: JsonObject) -> str:
    """Give an item in words. An attachment is only named, with neither its bytes nor its path."""
    match raw:
        case {"type": "userMessage", "content": list(parts)}:
            return "\n".join(filter(None, map(_input_text, parts)))
        case {"type": "reasoning", "summary": list(parts)}:
            return "\n\n".join(map(str, parts))
        case {"type": "commandExecution", "command": str(command)}:
            return f"$ {command}\n{raw.get('aggregatedOutput') or ''}"
        case {"type": "fileChange", "changes": list(changes)}:
            return "\n".join(_change_texts(changes))
        case {"tool": str(tool)}:
            return f"{raw['server']}.{tool}" if "server" in raw else tool
        case {"text": str(text)} | {"query": str(text)} | {"review": str(text)}:
            return text
    return ""


def as_diff(kind: str, content: str) -> str:
    """For a file that is added or deleted, Codex gives the bare content and not a diff."""
    sign = {"add": "+", "delete": "-"}.get(kind)
    if not sign:
        return content
    return "".join(f"{sign}{line}\n" for line in content.removesuffix("\n").split("\n"))


def _outline(item: Item) -> JsonObject:
    return {"type": str(item.raw.get("type")), "id": item.id, "clipped": CLIPPED.strip()}


def _type(raw: JsonObject) -> str:
    kind = raw.get("type")
    if kind in _TOOLS:
        return "toolResult" if any(raw.get(key) for key in _RESULTS) else "toolCall"
    return str(kind) if kind in _OWN_TYPES else "other"


def _input_text(part: Any) -> str:
    match part:
        case {"type": "text", "text": str(text)}:
            return text
        case {"type": "skill" | "mention" as kind, "name": str(name)}:
            return _SIGILS[kind] + name
        case {"type": str(kind)}:
            return _ATTACHMENTS.get(kind, "[Attachment]")
    return ""


def _change_texts(changes: list[Any]) -> Iterator[str]:
    for change in changes:
        match change:
            case {"path": str(path), "kind": {"type": str(kind)}, "diff": str(diff)}:
                yield f"{kind} {path}\n{as_diff(kind, diff)}"


def _clip(value: Any, max_bytes: int) -> Any:
    match value:
        case str() if value.startswith("data:") and exceeds(value, max_bytes):
            header, is_base64, _ = value[:100].partition(";base64,")
            # Part of an image is of no use to anyone.
            return f"{header};base64,{CLIPPED}" if is_base64 else cut(value, max_bytes)
        case str():
            return cut(value, max_bytes)
        case list():
            return [_clip(each, max_bytes) for each in value]
        case dict():
            return {key: _clip(each, max_bytes) for key, each in value.items()}
    return value
