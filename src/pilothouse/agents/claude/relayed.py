"""A session as an OpenClaw node relays it: pages of its stored messages, and nothing else."""

import hashlib

import msgspec

from pilothouse.agents.claude.items import items_of
from pilothouse.agents.claude.shapes import Block, Message, Record, record_in
from pilothouse.agents.claude.speech import speech_in
from pilothouse.agents.home import StoredTurn, Turns
from pilothouse.protocol.catalog import Turn
from pilothouse.protocol.node_claude import Entries, Entry

_ROLES = {"userMessage": "user", "toolResult": "user"}


def turns_of(page: Entries) -> Turns:
    """A turn that is longer than a page comes as several."""
    records, next_cursor = list(map(_record, page.items)), page.next_cursor
    end = _clean_end(records)
    if next_cursor and end < len(records) and page.items[end].resume_cursor:
        records, next_cursor = records[:end], page.items[end].resume_cursor
    turns = list[list[Record]]()
    for record in reversed(records):
        if not turns or _begins_turn(record):
            turns.append([])
        turns[-1].append(record)
    anchor = page.items[0].resume_cursor if page.items else None
    return Turns(list(map(_turn, reversed(turns))), next_cursor, anchor)


def _record(entry: Entry) -> Record:
    """An entry whose content is missing, or makes no sense, is shown by its text.

    Such a result has lost the id of its call, and is given its own.
    """
    role = _ROLES.get(entry.type, "assistant")
    uuid = entry.uuid or hashlib.sha256(msgspec.json.encode(entry)).hexdigest()
    own = {"type": role, "uuid": uuid, "timestamp": entry.timestamp or ""}
    plain = {"type": "text", "text": entry.text}
    if entry.type == "toolResult":
        plain = {"type": "tool_result", "tool_use_id": uuid, "content": entry.text}
    lines = (
        msgspec.json.encode(own | {"message": {"content": content}})
        for content in (entry.content, [plain])
    )
    return next(filter(None, map(record_in, lines)))


def _begins_turn(record: Record) -> bool:
    return bool((speech := speech_in(record)) and speech.begins_turn)


def _clean_end(newest_first: list[Record]) -> int:
    """Say how many to keep so that no turn is split, or else no call from its result."""
    waiting, after_turn, after_call = set[str](), 0, 0
    for count, record in enumerate(newest_first, start=1):
        waiting |= {block.tool_use_id for block in record.blocks if block.tool_use_id}
        waiting -= {record.uuid, *(block.id for block in record.blocks)}
        if _begins_turn(record):
            after_turn = count
        elif not waiting:
            after_call = count
    return after_turn or after_call or len(newest_first)


def _turn(records: list[Record]) -> StoredTurn:
    first, last = records[0], records[-1]
    turn = Turn(first.uuid, "completed", first.at_ms // 1000 or None, last.at_ms // 1000 or None)
    has_reply = any(record.type == "assistant" for record in records)
    items = items_of(_with_all_calls(records), turn.id, has_reply=has_reply)
    return StoredTurn(turn, finished=True, items=items)


def _with_all_calls(records: list[Record]) -> list[Record]:
    """A result is shown in its call, so one is put before each result that came without."""
    called, whole = set[str](), list[Record]()
    for record in records:
        for number, block in enumerate(record.blocks):
            if block.type == "tool_use":
                called.add(block.id)
            elif block.type == "tool_result" and block.tool_use_id not in called:
                block.tool_use_id = f"{record.uuid}-{number}"
                call = Block("tool_use", id=block.tool_use_id, name="Result")
                whole.append(Record("assistant", message=Message([call])))
        whole.append(record)
    return whole
