"""Transcripts and chat messages as terminal text."""

from collections.abc import Iterator

from pilothouse.cli.terminal.style import short_id, styled
from pilothouse.protocol.catalog import Item
from pilothouse.protocol.chat import Message
from pilothouse.protocol.items import ItemView
from pilothouse.text import one_line, printable

_FOLDED_LINES = 12
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_SPEAKERS = {"user": ("You", "cyan"), "assistant": ("Codex", "magenta")}
_LABELS = {"fileChange": "Changed files", "other": "Item"}
_VOID: dict[object, str] = {"unsent": " (the model never got this)", "undone": " (undone)"}
_ROLES = {"prompt": "user", "reply": "assistant"}


def speaker(role: str) -> str:
    name, colour = _SPEAKERS[role]
    return styled(name, colour, bold=True)


def item_text(item: Item, *, folded: bool) -> str:
    if item.view and (role := _ROLES.get(item.view.kind)):
        text = f"{speaker(role)}\n{printable(item.text or '')}"
    else:
        text = _work(item.view, item.text or "", folded)
    if item.truncated:
        text += "\n" + styled(printable(f"(clipped; `--item {item.id}` shows it whole)"), dim=True)
    return text


def message_text(message: Message) -> str:
    if message.role == "system":
        return styled(f"! {printable(message.text)}", "yellow")
    if message.role == "tool":
        return _work(message.view, message.text, folded=True)
    images = ["[Image attachment]" for part in message.content if part.type == "image"]
    heading = speaker(message.role) + styled(_VOID.get(message.void, ""), "yellow")
    return "\n".join([heading, printable(message.text), *images])


def diff_lines(text: str) -> Iterator[str]:
    for line in text.splitlines():
        yield styled(line, _DIFF_COLOURS.get(line[:1]))


def _agent_text(view: ItemView, text: str) -> str:
    """Its text repeats its label, and has the whole id of each sub-agent."""
    for thread_id in view.agent_ids:
        text = text.replace(f"Thread {thread_id}", f"Sub-agent {short_id(thread_id)}")
    return text.removeprefix(view.label).removeprefix(": ")


def _work(view: ItemView | None, text: str, folded: bool) -> str:
    view = view or ItemView("other")
    text = _agent_text(view, text) if view.kind == "agent" else f"{text}\n{view.summary}"
    lines = printable(text).strip("\n").splitlines()
    if folded and len(lines) > _FOLDED_LINES and view.kind != "plan":
        lines[_FOLDED_LINES:] = [f"… {len(lines) - _FOLDED_LINES} more lines"]
    if view.kind != "command":
        lines.insert(0, f"[{one_line(view.label) or _LABELS.get(view.kind, view.kind.title())}]")
    if view.outcome == "declined":
        lines[2 if view.kind == "fileChange" else len(lines) :] = ["(denied)"]
    elif view.exit_code:
        lines.append(f"(failed, exit status {view.exit_code})")
    elif view.outcome == "failed":
        lines.append("(failed)")
    if view.kind == "fileChange":
        return "\n".join(f"  {line}" for line in diff_lines("\n".join(lines)))
    return "\n".join(styled(f"  {line}", dim=True) for line in lines)
