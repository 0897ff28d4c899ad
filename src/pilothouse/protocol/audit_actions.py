"""Which operations the audit log records, and what of them. It never has a message or an answer."""

import re
from typing import Any, NamedTuple

from pilothouse.protocol import operations as op
from pilothouse.protocol.ids import is_whole
from pilothouse.protocol.requests import ApprovalRequest, QuestionRequest
from pilothouse.protocol.shape import JsonObject


class Audited(NamedTuple):
    action: str
    detail: str = ""
    thread_id: str | None = None


_PLAIN: dict[type, str] = {
    op.Discard: "discard",
    op.DiscardChat: "discard",
    op.Unarchive: "unarchive",
    op.SteerThread: "steer",
    op.Steer: "steer",
    op.InterruptThread: "interrupt",
    op.Interrupt: "interrupt",
    op.Create: "create",
    op.Delete: "delete",
    op.Release: "handoff",
}
_TOOL_ACTIONS = {"codex_session_send": "steer", "codex_session_interrupt": "interrupt"}
_THREAD_ACTIONS = ("fork", "rename", "archive", "unarchive")
_PATCHED_FILE = re.compile(r"^\s*\*\*\* ((?:\w+ File|Move to): .+)$", re.MULTILINE)


def of_operation(operation: op.Operation[Any]) -> Audited | None:
    match operation:
        case op.Archive(include_descendants=descendants):
            return Audited("archive", "with its descendants" * descendants)
        case op.Branch(worktree=worktree, provider=provider):
            terms = ["in a new worktree" * worktree, provider and f"on the provider {provider}"]
            return Audited("branch", ", ".join(filter(None, terms)))
        case op.SetAway(away=away):
            return Audited("away", "on" if away else "off")
        case op.Decide(decision=decision):
            return Audited("approval", decision)
        case op.Answer(answers=answers):
            return Audited("question", "declined" if answers is None else "answered")
        case op.Adjust(sandbox=sandbox, approval_policy=approvals) if sandbox or approvals:
            return Audited("permissions", " ".join(filter(None, [sandbox, approvals])))
        case op.Rebind(clear_history=cleared):
            return Audited("reset" if cleared else "rebind")
        case op.InvokeTool(name=name, args=args):
            return of_tool(name, args)
    return Audited(_PLAIN[type(operation)]) if type(operation) in _PLAIN else None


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
    if request.session_key is None:  # A terminal's notes only say where it is, and why it asks.
        return command
    files = "\n".join(f"{change.kind} {change.path}" for change in request.changes)
    terms = [note for note in request.notes if not note.startswith("Reason: ")]
    return "\n".join([command or files or request.title, *terms])


def as_id(given: object) -> str | None:
    """Whatever else was typed where an id belongs may be a secret."""
    text = str(given).strip().lower()
    return text if is_whole(text) else None
