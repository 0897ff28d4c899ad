"""Fitting a transcript's item into a size, and saying what is left out."""

import re
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec.structs import replace

from pilothouse.protocol.catalog import Item
from pilothouse.protocol.items import ItemView
from pilothouse.protocol.shape import KIB, MIB, JsonObject
from pilothouse.protocol.structure import is_too_deep
from pilothouse.text import CLIPPED, cut, exceeds

MAX_TEXT_BYTES = 64 * KIB
OMISSION = "omission"
_MAX_RAW_BYTES = 4 * MIB  # An item can be huge with no long text in it: a thousand files, say.


def omission(item_id: str, words: str) -> JsonObject:
    """Make the raw item that stands where something is missing."""
    return {"type": OMISSION, "id": item_id, "text": words}


def clipped(whole: Item, max_text_bytes: int = MAX_TEXT_BYTES) -> Item:
    item = replace(whole)
    shorten = _cut_in_the_middle if item.view and item.view.kind == "command" else cut
    if item.text and exceeds(item.text, max_text_bytes):
        item.text, item.truncated = shorten(item.text, max_text_bytes), True
    if is_too_deep(encoded := msgspec.json.encode(item.raw)):
        return _outline(item)
    if len(encoded) > max_text_bytes:
        item.raw = _clip(whole.raw, max_text_bytes, shorten)
        if len(msgspec.json.encode(item.raw)) > _MAX_RAW_BYTES:
            return _outline(item)
        item.truncated |= item.raw != whole.raw
        view = _clip(msgspec.to_builtins(item.view), max_text_bytes, shorten)
        item.view = msgspec.convert(view, ItemView | None)
    return item


def _outline(item: Item) -> Item:
    raw = {"type": str(item.raw.get("type")), "id": item.id, "clipped": CLIPPED.strip()}
    is_speech = item.view and item.view.kind in ("prompt", "reply")
    view = ItemView(item.view.kind) if item.view and is_speech else ItemView("other", "Clipped")
    return replace(item, raw=raw, view=view, truncated=True)


def _cut_in_the_middle(text: str, max_bytes: int) -> str:
    """Keep the last lines too, where an error is. No word is split, as it may be a secret."""
    if not exceeds(text, max_bytes):
        return text
    half = max_bytes // 2
    _, _, tail = text[-half:].encode()[-half:].decode(errors="ignore").partition("\n")
    if not tail.strip():
        return cut(text, max_bytes)
    head = cut(text, half - len(CLIPPED.encode()) - 1, marker="")
    whole_words = re.match(r"(?s).*\s", head)
    return f"{whole_words[0].rstrip() if whole_words else ''}{CLIPPED}\n{tail}"


def _clip(value: Any, max_bytes: int, shorten: Callable[[str, int], str]) -> Any:
    match value:
        case str() if value.startswith("data:") and exceeds(value, max_bytes):
            header, is_base64, _ = value[:100].partition(";base64,")
            # Part of an image is of no use to anyone.
            return f"{header};base64,{CLIPPED}" if is_base64 else cut(value, max_bytes)
        case str():
            return shorten(value, max_bytes)
        case list():
            return [_clip(each, max_bytes, shorten) for each in value]
        case dict():
            return {key: _clip(each, max_bytes, shorten) for key, each in value.items()}
    return value
