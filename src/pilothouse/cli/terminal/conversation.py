"""Transcripts and chat messages as terminal text."""

import json
from collections.abc import Iterator
from contextlib import suppress

from pilothouse.cli.terminal.style import styled
from pilothouse.protocol.catalog import Item
from pilothouse.protocol.chat import Message
from pilothouse.protocol.shape import JsonObject
from pilothouse.text import printable

_FOLDED_LINES = 12
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_SPEAKERS = {"user": ("You", "cyan"), "assistant": ("Codex", "magenta")}
_KINDS = {
    "dynamicToolCall": "tool",
    "enteredReviewMode": "review",
    "exitedReviewMode": "end of review",
    "fileChange": "changed files",
    "mcpToolCall": "tool",
    "webSearch": "web search",
}
_VOID: dict[object, str] = {"unsent": " (the model never got this)", "undone": " (undone)"}
_ROLES = {"userMessage": "user", "agentMessage": "assistant"}


def speaker(role: str) -> str:
    name, colour = _SPEAKERS[role]
    return styled(name, colour, bold=True)


def item_text(item: Item, *, folded: bool) -> str:
    if role := _ROLES.get(item.type):
        text = f"{speaker(role)}\n{printable(item.text or '')}"
    else:
        text = _work(item.raw, item.text or "", folded)
    if item.truncated:
        text += "\n" + styled(printable(f"(clipped; `--item {item.id}` shows it whole)"), dim=True)
    return text


def message_text(message: Message) -> str:
    if message.role == "system":
        return styled(f"! {printable(message.text)}", "yellow")
    if message.role == "tool":
        return _work(message.item or {}, message.text, folded=True)
    images = ["[Image attachment]" for part in message.content if part.type == "image"]
    heading = speaker(message.role) + styled(_VOID.get(message.void, ""), "yellow")
    return "\n".join([heading, printable(message.text), *images])


def diff_lines(text: str) -> Iterator[str]:
    for line in text.splitlines():
        yield styled(line, _DIFF_COLOURS.get(line[:1]))


def _work(raw: JsonObject, text: str, folded: bool) -> str:
    kind = printable(str(raw.get("type", "item")))
    if kind == "dynamicToolCall":
        text = f"{raw.get('tool', text)}\n{_summary(raw)}"
    lines = printable(text).strip("\n").splitlines()
    if folded and len(lines) > _FOLDED_LINES and kind != "plan":
        lines[_FOLDED_LINES:] = [f"… {len(lines) - _FOLDED_LINES} more lines"]
    if kind != "commandExecution":
        lines.insert(0, f"[{_KINDS.get(kind, kind)}]")
    if raw.get("status") == "declined":
        lines[2 if kind == "fileChange" else len(lines) :] = ["(denied)"]
    elif raw.get("exitCode"):
        lines.append(printable(f"(failed, exit status {raw['exitCode']})"))
    elif raw.get("status") == "failed":
        lines.append("(failed)")
    if kind == "fileChange":
        return "\n".join(f"  {line}" for line in diff_lines("\n".join(lines)))
    return "\n".join(styled(f"  {line}", dim=True) for line in lines)


def _summary(call: JsonObject) -> str:
    """Our tools answer in JSON that has a summary. Another client's may answer anything."""
    with suppress(LookupError, TypeError, ValueError, RecursionError):
        return str(json.loads(call["contentItems"][0]["text"])["summary"])
    return ""
