"""Telling what a person said from what Claude Code wrote in their name, and how a turn ended."""

import re
from typing import Literal, NamedTuple, TypeAlias

from pilothouse.agents.claude.shapes import Record
from pilothouse.text import uncoloured

Kind: TypeAlias = Literal["prompt", "slash", "shell", "notification", "output", "interrupt"]
Status: TypeAlias = Literal["completed", "failed", "interrupted", "inProgress"]

_INJECTED = re.compile(r"^\s?<(system-reminder|ide_\w+|user-prompt-submit-hook)>", re.MULTILINE)
_OPENING = re.compile(r"<([\w-]{1,40})[ >]")
_KINDS: dict[str, Kind] = {
    "command-name": "slash",
    "command-message": "slash",
    "bash-input": "shell",
    "task-notification": "notification",
    "teammate-message": "notification",
    "session-start-hook": "notification",
    "tick": "notification",
    "goal": "notification",
    "bash-stdout": "output",
    "bash-stderr": "output",
    "local-command-stdout": "output",
    "local-command-stderr": "output",
    "local-command-caveat": "output",
}
_STATUSES: dict[Kind, Status] = {"prompt": "inProgress", "interrupt": "interrupted"}


class Speech(NamedTuple):
    kind: Kind
    text: str

    @property
    def begins_turn(self) -> bool:
        return self.kind not in ("output", "interrupt")


def speech_in(record: Record) -> Speech | None:
    """A message that was sent during a turn is stored as an attachment."""
    if attachment := record.attachment:
        if (attachment.type, attachment.command_mode) != ("queued_command", "prompt"):
            return None
    elif record.type != "user" or record.is_meta or record.is_compact_summary:
        return None
    blocks = record.blocks
    if any(block.type == "tool_result" for block in blocks):
        return None
    text = "\n".join(filter(None, (without_reminders(block.text).strip() for block in blocks)))
    if text.startswith("[Request interrupted by user"):
        return Speech("interrupt", "")
    if not text and all(block.type == "text" for block in blocks):
        return None
    kind = _KINDS.get(tag[1], "prompt") if (tag := _OPENING.match(text)) else "prompt"
    return Speech(kind, text if kind == "prompt" else _unwrapped(kind, text))


def without_reminders(text: str) -> str:
    kept, start = [], 0
    while "<" in text and (opening := _INJECTED.search(text, start)):
        if (end := text.find(closing := f"</{opening[1]}>", opening.end())) < 0:
            break
        kept.append(text[start : opening.start()])
        start = end + len(closing)
    return "".join([*kept, text[start:]])


def status_after(record: Record, speech: Speech | None) -> Status | None:
    """Give a turn's status if this is its last record, or None if it has no bearing on that."""
    if speech:
        return _STATUSES.get(speech.kind)
    if record.type != "assistant" or not record.message:
        return None
    if record.is_api_error_message:
        return "failed"
    if record.message.model == "<synthetic>":  # It only fills a gap when a session is resumed.
        return None
    # Older versions store no reason for stopping.
    ends_in_words = [block.type for block in record.blocks][-1:] == ["text"]
    return (
        "completed" if ends_in_words and record.message.stop_reason != "tool_use" else "inProgress"
    )


def reply_in(record: Record) -> str:
    return "\n\n".join(block.text for block in record.blocks if block.text)


def _unwrapped(kind: Kind, text: str) -> str:
    def inside(tag: str) -> str:
        return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()

    if kind == "slash":
        return f"/{inside('command-name').lstrip('/')} {inside('command-args')}".strip()
    tags = "bash-input", "bash-stdout", "bash-stderr", "local-command-stdout", "summary"
    return uncoloured("\n".join(filter(None, map(inside, tags))))
