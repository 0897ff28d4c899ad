"""What a tool tells of a thread. All that comes from its transcript needs raw access."""

import string
from typing import Any

import msgspec

from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.appserver.native import Thread
from pilothouse.agents.codex.home import items, summaries, threads
from pilothouse.agents.items import clipped
from pilothouse.protocol.shape import KIB, MIB, JsonObject
from pilothouse.text import CLIPPED, cut

_SECRET_CHARACTERS = string.ascii_letters + string.digits + string.punctuation
_PREVIEW_BYTES = 400
_ITEM_BYTES = 16 * KIB
_TURNS_BYTES = MIB  # A model has to read all of it.


def session(endpoint_id: str, thread: Thread, *, raw: bool) -> JsonObject:
    return given(
        endpointId=endpoint_id,
        threadId=thread.id,
        status=thread.status.type,
        cwd=thread.cwd,
        source=summaries.source_of(thread),
        updatedAt=thread.updated_at,
        name=thread.name if raw else None,
        preview=_preview(thread) if raw else None,
    )


def metadata(thread: Thread, *, raw: bool) -> JsonObject:
    return given(
        id=thread.id,
        status=msgspec.to_builtins(thread.status) | {"type": thread.status.type},
        name=thread.name if raw else None,
        preview=_preview(thread) if raw else None,
        cwd=thread.cwd,
        source=summaries.source_of(thread),
        archived=thread.archived,
        createdAt=thread.created_at,
        updatedAt=thread.updated_at,
        modelProvider=thread.model_provider,
        cliVersion=thread.cli_version,
        forkedFromId=thread.forked_from_id,
        parentThreadId=thread.parent_thread_id,
    )


async def with_turns(reader: threads.TurnReader, codex: Codex, thread: Thread) -> JsonObject:
    """Give the newest turns, oldest first, and as many of their newest items as fit."""
    if thread.ephemeral or not (thread.preview or thread.forked_from_id):
        return metadata(thread, raw=True) | {"turns": []}  # Codex has stored none yet.
    page = await reader.page(codex, thread)
    turns, room = [], _TURNS_BYTES
    for turn in page.data:
        kept = []
        for raw in reversed(turn.items):
            item = whole_words(clipped(items.whole(raw, turn.id), _ITEM_BYTES).raw)
            if (room := room - len(msgspec.json.encode(item))) < 0:
                break
            kept.append(item)
        turns.append({"id": turn.id, "status": turn.status, "items": kept[::-1]})
        if room < 0:
            break
    truncated = room < 0 or page.next_cursor is not None
    return metadata(thread, raw=True) | {"turns": turns[::-1], "truncated": truncated}


def _preview(thread: Thread) -> str | None:
    preview: str = whole_words(cut(thread.preview, _PREVIEW_BYTES))
    return preview or None


def whole_words(value: Any) -> Any:
    """Half of a secret would not be known as one, so a word that was cut goes altogether."""
    match value:
        case str() if value.endswith(CLIPPED):
            return value.removesuffix(CLIPPED).rstrip(_SECRET_CHARACTERS) + CLIPPED
        case list():
            return list(map(whole_words, value))
        case dict():
            return {key: whole_words(each) for key, each in value.items()}
    return value


def given(**fields: object) -> JsonObject:
    return {name: value for name, value in fields.items() if value is not None}
