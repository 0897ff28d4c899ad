"""What a list needs of a session, from only the two ends of its file."""

import io
import sys
from pathlib import Path
from typing import NamedTuple

from pilothouse.agents import jsonl
from pilothouse.agents.claude import files
from pilothouse.agents.claude.shapes import Record, record_in
from pilothouse.agents.claude.speech import Status, reply_in, speech_in, status_after
from pilothouse.agents.index import Summary
from pilothouse.agents.records import ThreadFile
from pilothouse.agents.titles import excerpt, prompt_title, reply_start
from pilothouse.protocol.overview import LONGEST_NAME
from pilothouse.text import fold

PROVIDER = "anthropic"
_HEAD_BYTES = 1 << 20  # A title is sought no further, but a first prompt may be longer.
_TAIL_BYTES = 1 << 16  # Claude Code repeats a session's name so that it stays within this much.


class Stored(NamedTuple):
    file: ThreadFile
    summary: Summary
    status: Status
    ended_ms: int
    reply: str
    is_listed: bool
    parent_id: str | None


def read(file: ThreadFile) -> Stored:
    """One in which nothing was asked of a model, as after `/clear`, is not listed."""
    is_sub_agent = files.is_sub_agents(file.path)
    with Path(file.path).open("rb") as opened:
        first, title, name = _head(opened)
        name = _last_name(opened, file.size) or name
        last, status = _last_word(opened, file.size, is_sub_agent=is_sub_agent)
    name, modified_ms = excerpt(name, LONGEST_NAME), file.modified_ns // 10**6
    ended_ms = last.at_ms or modified_ms  # To close or to rename a session writes its file too.
    summary = Summary(
        id=file.thread_id,
        status="notLoaded",
        active_flags=(),
        title=name or title or None,
        title_is_prompt=not name,
        folded_title=fold(name or title),
        cwd=sys.intern(first.cwd) or None,
        created_at=first.at_ms // 1000 or None,
        updated_at=ended_ms // 1000,
        recency_at=ended_ms // 1000,
        source="subAgent" if is_sub_agent else source_of(first),
        model_provider=PROVIDER,
        cli_version=sys.intern(last.version) or None,
        git_branch=branch_in(last),
        fingerprint=hash(file),
    )
    reply = reply_start(reply_in(last)) if last.type == "assistant" else ""
    parent_id = (first.session_id or None) if is_sub_agent else None
    is_listed = bool(status) and not is_sub_agent
    return Stored(file, summary, status or "completed", ended_ms, reply, is_listed, parent_id)


def source_of(record: Record) -> str:
    return "claude-desktop" if record.entrypoint == "claude-desktop" else "claude-cli"


def branch_in(record: Record) -> str | None:
    """It writes `HEAD` where there is no branch."""
    return sys.intern(name) if (name := record.git_branch) and name != "HEAD" else None


def _head(file: io.BufferedIOBase) -> tuple[Record, str, str]:
    """Give the first record that has a folder, the start of the first prompt, and any name."""
    first, command, name = None, "", ""
    for start, _, raw in jsonl.lines(file, 0):
        if start > _HEAD_BYTES:
            break
        record = record_in(raw) or Record()
        first, name = first or (record if record.cwd else None), record.custom_title or name
        speech = speech_in(record)
        if speech and speech.kind == "prompt" and speech.text:
            return first or record, prompt_title(speech.text), name
        if speech and speech.kind == "slash":
            command = speech.text
        elif command and record.type == "assistant":  # It was a task, and not a setting.
            return first or record, prompt_title(command), name
    return first or Record(), "", name


def _last_name(file: io.BufferedIOBase, size: int) -> str:
    """The user's own outranks the one that a model gave."""
    file.seek(max(size - _TAIL_BYTES, 0))
    tail = file.read(_TAIL_BYTES).split(b"\n") if size else []
    named = [record_in(line) or Record() for line in reversed(tail) if b'Title"' in line]
    names = (*(each.custom_title for each in named), *(each.ai_title for each in named))
    return next(filter(None, names), "")


def _last_word(
    file: io.BufferedIOBase, size: int, *, is_sub_agent: bool
) -> tuple[Record, Status | None]:
    for record in filter(None, map(record_in, jsonl.backwards(file, size))):
        is_own = record.uuid and (is_sub_agent or not record.is_sidechain)
        if is_own and (status := status_after(record, speech_in(record))):
            return record, status
    return Record(), None
