"""The audit log's shapes, and what it records. Times are epoch milliseconds."""

import re
from typing import NamedTuple

from pilothouse.protocol.ids import is_whole
from pilothouse.protocol.requests import ApprovalRequest, QuestionRequest
from pilothouse.protocol.shape import JsonObject, Shape

DONE = "ok"
UNKNOWN = "unknown"
GRANT_USED = "grant-used"

_TOOL_ACTIONS = {"codex_session_send": "steer", "codex_session_interrupt": "interrupt"}
_THREAD_ACTIONS = ("fork", "rename", "archive", "unarchive")
_PATCHED_FILE = re.compile(r"^\s*\*\*\* ((?:\w+ File|Move to): .+)$", re.MULTILINE)


class Audited(NamedTuple):
    action: str
    detail: str = ""
    thread_id: str | None = None


class AuditEntry(Shape, kw_only=True):
    """`outcome` is `ok`, a refusal's reason, or `unknown` if the action's end was not seen.

    `summary` is the action and its detail in plain words. `subject` is the command, the files or
    the question that was answered. Names and titles are as they were at the time.
    """

    id: int
    at_ms: int
    actor: str
    action: str
    outcome: str
    host_id: str | None = None
    thread_id: str | None = None
    source_thread_id: str | None = None
    session_key: str | None = None
    detail: str | None = None
    summary: str = ""
    device_id: str | None = None
    host_label: str | None = None
    title: str | None = None
    subject: str | None = None
    cwd: str | None = None


class AuditEntries(Shape):
    """Newest first. `next_before` leads to older ones."""

    entries: list[AuditEntry]
    next_before: int | None = None


def of_tool(name: str, args: JsonObject) -> Audited | None:
    action = _TOOL_ACTIONS.get(name)
    if name == "codex_threads" and args.get("action") in _THREAD_ACTIONS:
        action = args["action"]
    return Audited(action, f"by {name}", as_id(args.get("thread_id"))) if action else None


def subject_of(request: ApprovalRequest | QuestionRequest) -> str:
    """Give the command, the files or the questions, with no diff and none of a model's reasons."""
    if isinstance(request, QuestionRequest):
        return "\n".join(field.question for field in request.questions)
    command = request.command or ""
    if request.kind == "patch":
        return "\n".join(_PATCHED_FILE.findall(command)) or command
    files = "\n".join(f"{change.kind} {change.path}" for change in request.changes)
    if request.session_key is None:  # A terminal's notes say where and why, or hold a tool's input.
        return command or files or request.title
    terms = [note for note in request.notes if not note.startswith("Reason: ")]
    return "\n".join([command or files or request.title, *terms])


def as_id(given: object) -> str | None:
    """Whatever else was typed where an id belongs may be a secret."""
    text = str(given).strip().lower()
    return text if is_whole(text) else None
