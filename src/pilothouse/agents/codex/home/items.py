"""Codex's items and turns, in our terms. Any field of an item may be missing or strange."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from pilothouse.agents.codex.appserver import native
from pilothouse.agents.codex.appserver.api import TOOL_SERVER
from pilothouse.agents.codex.home import agent_items
from pilothouse.agents.codex.rollouts.words import SIGILS
from pilothouse.agents.home import StoredTurn, Turns
from pilothouse.agents.items import OMISSION, clipped
from pilothouse.agents.titles import excerpt
from pilothouse.protocol.catalog import Item, Turn
from pilothouse.protocol.items import ItemKind, ItemView, Outcome
from pilothouse.protocol.requests import FileChange
from pilothouse.protocol.shape import KIB, JsonObject
from pilothouse.text import cut

_LONGEST_TASK = 200
_MAX_ERROR_BYTES = KIB
_ATTACHMENTS = {
    "image": "[Image attachment]",
    "localImage": "[Image attachment]",
    "audio": "[Audio attachment]",
    "localAudio": "[Audio attachment]",
}
_OWN_TYPES = ("userMessage", "agentMessage", "reasoning")
_TOOLS = (
    "collabAgentToolCall",
    "commandExecution",
    "dynamicToolCall",
    "fileChange",
    "functionCallOutput",
    "imageGeneration",
    "imageView",
    "mcpToolCall",
    "webSearch",
)
_RESULTS = ("aggregatedOutput", "result", "contentItems", "output")
_KINDS: dict[object, ItemKind] = {
    "userMessage": "prompt",
    "agentMessage": "reply",
    "reasoning": "reasoning",
    "plan": "plan",
}
_LABELS = {
    "collabAgentToolCall": "Sub-agent",
    "contextCompaction": "Context compacted",
    "dynamicToolCall": "Tool",
    "enteredReviewMode": "Review began",
    "exitedReviewMode": "Review ended",
    "imageView": "Looked at an image",
    "mcpToolCall": "Tool",
    "webSearch": "Searched the web",
    OMISSION: "Left out",
}
_OUTCOMES: dict[str, Outcome] = {
    "inProgress": "running",
    "declined": "declined",
    "failed": "failed",
}


def turn_of(turn: native.Turn) -> Turn:
    error = cut(turn.error.message, _MAX_ERROR_BYTES) if turn.error else None
    return Turn(turn.id, turn.status, turn.started_at, turn.completed_at, error)


def turns_of(page: native.Page[native.Turn]) -> Turns:
    turns = [
        StoredTurn(turn_of(turn), turn.finished, [whole(raw, turn.id) for raw in turn.items])
        for turn in page.data
    ]
    return Turns(turns, page.next_cursor, page.backwards_cursor)


def native_page(page: Turns) -> native.Page[native.Turn]:
    """Give turns as Codex would, but clipped."""
    turns = [
        native.Turn(
            turn.id,
            [clipped(item).raw for item in items],
            turn.status,
            turn.started_at,
            turn.completed_at,
            None if turn.error is None else native.TurnError(turn.error),
        )
        for turn, _, items in page.turns
    ]
    return native.Page(turns, page.next_cursor, page.backwards_cursor)


def whole(raw: JsonObject, turn_id: str | None) -> Item:
    item_id, text = str(raw.get("id", "")), text_of(raw) or None
    return Item(item_id, _type(raw), raw, turn_id, text, view=view_of(raw))


def view_of(raw: JsonObject) -> ItemView:
    kind = str(raw.get("type", "item"))
    view = ItemView(_KINDS.get(kind, "other"), outcome=_OUTCOMES.get(str(raw.get("status"))))
    match raw:
        case {"type": "userMessage", "content": list(parts)}:
            view.images = [["content", n, "url"] for n, part in enumerate(parts) if _is_image(part)]
        case {"type": "commandExecution", "command": str(command)}:
            view.kind, view.command = "command", command
            view.exit_code = code if type(code := raw.get("exitCode")) is int else None
        case {"type": "fileChange", "changes": list(changes)}:
            view.kind, view.changes = "fileChange", list(changes_in(changes))
        case {"type": "imageGeneration", "result": str(result)} if result:
            view.kind, view.images = "image", [["result"]]
        case _ if step := agent_items.step_in(raw):
            view.kind, view.label, view.agent_ids = "agent", step.label, list(step.answers)
            view.summary = excerpt(step.task, _LONGEST_TASK)
        case _ if view.kind == "other":
            view.label, view.summary = _LABELS.get(kind, kind), _summary(raw)
    return view


def text_of(raw: JsonObject) -> str:
    """Give an item in words. An attachment is only named, with neither its bytes nor its path."""
    match raw:
        case {"type": "userMessage", "content": list(parts)}:
            return "\n".join(filter(None, map(_input_text, parts)))
        case {"type": "reasoning", "summary": list(parts)}:
            return "\n\n".join(map(str, parts))
        case {"type": "commandExecution", "command": str(command)}:
            return f"$ {command}\n{raw.get('aggregatedOutput') or ''}"
        case {"type": "fileChange", "changes": list(changes)}:
            return "\n".join(f"{c.kind} {c.path}\n{c.diff}" for c in changes_in(changes))
        case _ if step := agent_items.step_in(raw):
            return step.text
        case {"tool": str(tool)}:
            return tool if raw.get("server") in (None, TOOL_SERVER) else f"{raw['server']}.{tool}"
        case {"text": str(text)} | {"query": str(text)} | {"review": str(text)}:
            return text
    return ""


def changes_in(changes: list[Any]) -> Iterator[FileChange]:
    for change in changes:
        match change:
            case {"path": str(path), "kind": {"type": str(kind), **rest}, "diff": str(diff)}:
                moved_to = rest.get("move_path")
                yield FileChange(
                    path, kind, _as_diff(kind, diff), str(moved_to) if moved_to else None
                )


def _as_diff(kind: str, content: str) -> str:
    """For a file that is added or deleted, Codex gives the bare content and not a diff."""
    sign = {"add": "+", "delete": "-"}.get(kind)
    if not sign:
        return content
    return "".join(f"{sign}{line}\n" for line in content.removesuffix("\n").split("\n"))


def _type(raw: JsonObject) -> str:
    kind = raw.get("type")
    if kind in _TOOLS:
        return "toolResult" if any(raw.get(key) for key in _RESULTS) else "toolCall"
    return str(kind) if kind in _OWN_TYPES else "other"


def _input_text(part: Any) -> str:
    match part:
        case {"type": "text", "text": str(text)}:
            return text
        case {"type": "skill" | "mention" as kind, "name": str(name)}:
            return SIGILS[kind] + name
        case {"type": str(kind)}:
            return _ATTACHMENTS.get(kind, "[Attachment]")
    return ""


def _is_image(part: Any) -> bool:
    return isinstance(part, dict) and str(part.get("url"))[:11] == "data:image/"


def _summary(call: JsonObject) -> str:
    """Our tools answer in JSON that has a summary. Another client's may answer anything."""
    with suppress(LookupError, TypeError, ValueError, RecursionError):
        is_by_mcp = call.get("server") == TOOL_SERVER
        parts = call["result"]["content"] if is_by_mcp else call["contentItems"]
        texts = [part["text"] for part in parts if "text" in part]
        return str(msgspec.json.decode(texts[0])["summary"])
    return ""
