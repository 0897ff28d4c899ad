"""An item of a legacy rollout, in the shape that App Server has for its kind."""

import re
import shlex
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import astuple

from pilothouse.agents import jsonl
from pilothouse.agents.codex.rollouts import calls, shapes
from pilothouse.agents.items import omission
from pilothouse.protocol.shape import JsonObject

_TOO_LONG = f"A line of Codex's file is over {jsonl.LONGEST_LINE_MIB} MiB, and is left out."
_REFUSAL = re.compile(r"rejected by (the )?user|Rejected\(")
_ATTACHMENTS = (
    ("images", "image", "url"),
    ("local_images", "localImage", "path"),
    ("audio", "audio", "url"),
    ("local_audio", "localAudio", "path"),
)


def item(item_id: str, lines: list[bytes], may_run: bool) -> JsonObject:
    """`may_run` says that a call with no output may yet get one."""
    if not lines:
        return omission(item_id, _TOO_LONG)
    try:
        payloads = [shapes.LEGACY.decode(line).payload for line in lines]
        match payloads:
            case [shapes.Response(role=None) as call, *outputs]:
                done = [each for each in outputs if isinstance(each, shapes.Response)]
                made = _call(call, calls.result_in(done[-1]) if done else None, may_run)
            case [shapes.Thought(), *_]:
                made = _reasoning([each for each in payloads if isinstance(each, shapes.Thought)])
            case _:
                made = _event(payloads[0], msgspec.json.decode(lines[0])["payload"])
    except shapes.MALFORMED:
        return omission(item_id, "A line of Codex's file cannot be read, and is left out.")
    return made | {"id": item_id}


def _call(call: shapes.Response, result: calls.Result | None, may_run: bool) -> JsonObject:
    kind, text = astuple(calls.call_in(call))
    status = _status(kind, result) if result else "inProgress" if may_run else "failed"
    output, exit_code = (result.output, result.exit_code) if result else (None, None)
    if kind == "command":
        ran = {"command": text, "aggregatedOutput": output, "exitCode": exit_code}
        return {"type": "commandExecution", "status": status, **ran}
    if kind == "file":
        return {"type": "fileChange", "status": status, "changes": _changes(calls.changes_in(text))}
    arguments: Any = text
    with suppress(*shapes.MALFORMED):
        arguments = msgspec.json.decode(text)
    return {
        "type": "dynamicToolCall",
        "status": status,
        "tool": call.name,
        "arguments": arguments,
        "contentItems": [{"type": "inputText", "text": output}] if output else None,
    }


def _status(kind: str, result: calls.Result) -> str:
    """A command or a patch whose output does not say how it went never ran."""
    if result.has_failed is not None:
        return "failed" if result.has_failed else "completed"
    if kind == "tool" or result.output.startswith("Success"):
        return "completed"
    return "declined" if _REFUSAL.search(result.output) else "failed"


def _reasoning(thoughts: list[shapes.Thought]) -> JsonObject:
    return {
        "type": "reasoning",
        "summary": [each.text for each in thoughts if not isinstance(each, shapes.RawThought)],
        "content": [each.text for each in thoughts if isinstance(each, shapes.RawThought)],
    }


def _event(payload: shapes.Payload, whole: JsonObject) -> JsonObject:
    match payload:
        case shapes.Prompt():
            content = _inputs(payload.message, whole)
            return {"type": "userMessage", "clientId": whole.get("client_id"), "content": content}
        case shapes.Reply():
            rest = _renamed(whole, without="message")
            return rest | {"type": "agentMessage", "text": payload.message}
        case shapes.PatchDone():
            status = whole.get("status") or ("completed" if whole.get("success") else "failed")
            return {"type": "fileChange", "changes": _changes(payload.changes), "status": status}
        case shapes.ItemDone(item=done):
            made = _renamed(whole["item"]) | {"type": done.type[:1].lower() + done.type[1:]}
            return made | ({"command": shlex.join(done.command)} if done.command else {})
        case shapes.Work():
            called = whole["invocation"] if isinstance(whole.get("invocation"), dict) else {}
            rest = _renamed(whole, without="invocation")
            return rest | called | {"type": shapes.OTHER_WORK[whole["type"]]}
    return {"type": "hookPrompt", "fragments": whole.get("content")}


def _inputs(message: str, whole: JsonObject) -> list[JsonObject]:
    marked = elements if isinstance(elements := whole.get("text_elements"), list) else []
    marked = [_renamed(each) for each in marked if isinstance(each, dict)]
    parts = [{"type": "text", "text": message, "text_elements": marked}] if message.strip() else []
    for name, kind, key in _ATTACHMENTS:
        if isinstance(attached := whole.get(name), list):
            parts += [{"type": kind, key: each} for each in attached]
    return parts


def _changes(changes: dict[str, shapes.Change]) -> list[JsonObject]:
    return [
        {
            "path": path,
            "kind": {"type": change.type, "move_path": change.move_path},
            "diff": change.content or change.unified_diff,
        }
        for path, change in sorted(changes.items())
    ]


def _renamed(fields: JsonObject, without: str = "") -> JsonObject:
    return {
        re.sub("_(.)", lambda found: found[1].upper(), name): value
        for name, value in fields.items()
        if name != without
    }
