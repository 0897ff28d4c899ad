"""The texts to search in one line of a rollout."""

from typing import TypeAlias

from pilothouse.agents.codex.rollouts import calls, shapes
from pilothouse.protocol.search import HitKind

Words: TypeAlias = dict[HitKind, str]

SIGILS = {"skill": "$", "mention": "@"}


def words_in(payload: shapes.Payload | None) -> Words:
    if isinstance(payload, shapes.Response):  # Most lines are, and a pattern costs more.
        return _of_response(payload)
    match payload:
        case shapes.ItemDone():
            return _of_item(payload.item)
        case shapes.Prompt(kind=None | "plain"):
            return {"prompt": payload.message}
        case shapes.Reply():
            return {"reply": payload.message}
        case shapes.PatchDone():
            return _of_changes(payload.changes)
    return {}


def _of_response(response: shapes.Response) -> Words:
    if response.type in calls.OUTPUTS:
        return {"output": calls.result_in(response).output}
    if response.type not in calls.CALLS:
        return {}
    call = calls.call_in(response)
    if call.kind == "file":
        return _of_changes(calls.changes_in(call.text))
    return {"command": call.text} if call.kind == "command" else {}


def _of_item(item: shapes.Item) -> Words:
    match item.type:
        case "CommandExecution":
            script = calls.script_of(item.command or [])
            return {"command": script, "output": item.aggregated_output or ""}
        case "AgentMessage":
            return {"reply": "".join(part.text or "" for part in item.content or ())}
        case "UserMessage":
            return {"prompt": "\n".join(filter(None, map(_typed, item.content or ())))}
        case "FileChange":
            return _of_changes(item.changes or {})
        case "Plan":
            return {"plan": item.text or ""}
    return {}


def _of_changes(changes: dict[str, shapes.Change]) -> Words:
    parts = (
        part
        for path, change in changes.items()
        for part in (path, change.move_path, change.content, change.unified_diff)
    )
    return {"file": "\n".join(filter(None, parts))}


def _typed(part: shapes.Part) -> str | None:
    return SIGILS[part.type] + part.name if part.name and part.type in SIGILS else part.text
