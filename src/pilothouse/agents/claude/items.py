"""The items of a part of a turn, as a transcript shows them."""

import io
import math
from collections.abc import Iterable, Iterator

from pilothouse.agents import jsonl
from pilothouse.agents.claude.calls import Call, image_of
from pilothouse.agents.claude.outline import Segment
from pilothouse.agents.claude.shapes import Block, Record, record_in, value_of
from pilothouse.agents.claude.speech import Speech, speech_in, status_after
from pilothouse.agents.items import omission
from pilothouse.protocol.catalog import Item
from pilothouse.protocol.items import ItemView

_TOO_LONG = f"A line of Claude Code's file is over {jsonl.LONGEST_LINE_MIB} MiB, and is left out."
_ATTACHMENTS = {"image": "[Image attachment]", "document": "[Attachment]"}


def item_id(record: Record, number: int, block: Block) -> str:
    if block.type == "tool_use" and block.id:
        return block.id
    return f"{record.uuid}-{number}" if number else record.uuid


def is_models(record: Record) -> bool:
    """Claude Code's own errors and fillers are stored as replies too."""
    return record.type == "assistant" and status_after(record, None) not in (None, "failed")


def items_in(file: io.BufferedIOBase, segment: Segment, *, may_run: bool) -> list[Item]:
    turn = segment.turn
    starts = turn.segments[segment.number]
    records = (record_in(jsonl.line_at(file, start)) or _left_out(start) for start in starts)
    live = sum(start <= segment.cut_after for start in starts)
    return items_of(records, turn.id, has_reply=turn.has_reply, may_run=may_run, live=live)


def items_of(
    records: Iterable[Record | Item],
    turn_id: str,
    *,
    has_reply: bool,
    may_run: bool = False,
    live: float = math.inf,
) -> list[Item]:
    """Only the first `live` records are shown. The rest were undone, but may have results."""
    steps, calls = list[Item | tuple[str, Call]](), dict[str, Call]()
    for number, record in enumerate(records):
        if isinstance(record, Item):
            steps.append(record)
            continue
        for block in record.blocks:
            if block.tool_use_id and (call := calls.get(block.tool_use_id)):
                call.result, call.answer = block, record
        if number < live:
            steps += _steps_in(record, calls, has_reply=has_reply)
    for call in calls.values():
        call.may_run = may_run
    items = [step if isinstance(step, Item) else _of_call(*step) for step in steps]
    for item in items:
        item.turn_id = turn_id
    return items


def _left_out(start: int) -> Item:
    raw = omission(f"omission-{start}", _TOO_LONG)
    return Item(raw["id"], "other", raw, text=_TOO_LONG, view=_other("Left out"))


def _steps_in(
    record: Record, calls: dict[str, Call], *, has_reply: bool
) -> Iterator[Item | tuple[str, Call]]:
    """A call becomes an item only when its result has been sought."""
    if speech := speech_in(record):
        yield from _of_speech(record, speech, has_reply=has_reply)
    elif record.subtype == "compact_boundary":
        yield Item(record.uuid, "other", {"type": record.subtype}, view=_other("Context compacted"))
    for number, block in enumerate(record.blocks if is_models(record) else ()):
        if block.type == "tool_use":
            calls[block.id] = Call(block)
            yield item_id(record, number, block), calls[block.id]
        elif (block.text or block.thinking).strip():
            yield _of_words(item_id(record, number, block), block)


def _of_speech(record: Record, speech: Speech, *, has_reply: bool) -> Iterator[Item]:
    kind, text = speech
    raw = {"type": kind, "text": text}
    if kind == "prompt" or (kind == "slash" and has_reply):
        named = [_ATTACHMENTS[each.type] for each in record.blocks if each.type in _ATTACHMENTS]
        images = list(filter(None, (image_of(value_of(each.source)) for each in record.blocks)))
        view = ItemView("prompt", images=[["images", n, "url"] for n in range(len(images))])
        words = "\n".join(filter(None, [text, *named]))
        yield Item(record.uuid, "userMessage", raw | {"images": images}, text=words, view=view)
    elif kind == "shell":
        view = ItemView("command", command=text)
        yield Item(record.uuid, "toolCall", raw, text=f"$ {text}\n", view=view)
    elif text:
        label = {"slash": "Command", "output": "Output"}.get(kind, "Notification")
        yield Item(record.uuid, "other", raw, text=text, view=_other(label))


def _of_words(id_: str, block: Block) -> Item:
    if block.text:
        raw = {"type": "text", "text": block.text}
        return Item(id_, "agentMessage", raw, text=block.text, view=ItemView("reply"))
    raw = {"type": "thinking", "thinking": block.thinking}
    return Item(id_, "reasoning", raw, text=block.thinking, view=ItemView("reasoning"))


def _of_call(id_: str, call: Call) -> Item:
    raw = {"type": "tool_use", "id": id_, "name": call.use.name, "input": call.given}
    text, view = call.shown()
    kind = "toolResult" if call.result else "toolCall"
    return Item(id_, kind, raw | {"result": call.content}, text=text, view=view)


def _other(label: str) -> ItemView:
    return ItemView("other", label)
