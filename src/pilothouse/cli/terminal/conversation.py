"""Transcripts and chat messages as terminal text."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby

import click

from pilothouse.cli.terminal.folding import fold
from pilothouse.cli.terminal.marking import marked, pattern_of
from pilothouse.cli.terminal.style import diff_line, short_id, styled
from pilothouse.protocol.catalog import AGENTS, CATALOG_ID, CatalogId, Item, Turn
from pilothouse.protocol.chat import Message
from pilothouse.protocol.items import ItemView
from pilothouse.text import one_line, printable

_LABELS = {"fileChange": "Changed files", "other": "Item"}
_VOID: dict[object, str] = {"unsent": " (the model never got this)", "undone": " (undone)"}
_ROLES = {"prompt": "user", "reply": "assistant"}


def speaker(role: str, catalog_id: CatalogId = CATALOG_ID) -> str:
    name, colour = ("You", "cyan") if role == "user" else (AGENTS[catalog_id], "magenta")
    return styled(name, colour, bold=True)


def print_turns(
    catalog_id: CatalogId,
    items: Iterable[Item],
    turns: Iterable[Turn],
    folded: bool,
    words_in: Callable[[Item], Sequence[str]] = lambda _: (),
) -> None:
    by_id: dict[str | None, Turn] = {turn.id: turn for turn in turns}
    for turn_id, turn_items in groupby(items, key=lambda each: each.turn_id):
        print_heading(turn_id)
        for item in turn_items:
            print_item(catalog_id, item, folded, words_in(item))
        print_ending(by_id.get(turn_id))


def print_heading(turn_id: str | None) -> None:
    if turn_id:
        click.echo(styled(f"Turn {one_line(short_id(turn_id))}", dim=True))


def print_item(catalog_id: CatalogId, item: Item, folded: bool, words: Sequence[str] = ()) -> None:
    """`words` are marked, and no fold hides the first lines that have them."""
    if item.text or not (item.view and item.view.kind == "reasoning"):
        click.echo(_item_text(catalog_id, item, folded, pattern_of(words)) + "\n")


def print_ending(turn: Turn | None) -> None:
    match turn:
        case Turn(status="interrupted", completed_at=None):
            words = "This turn was interrupted, or still runs elsewhere."
        case Turn(status="interrupted"):
            words = "This turn was interrupted."
        case Turn(status="inProgress"):
            words = "This turn is still running."
        case Turn(status="failed", error=reason):
            words = f"This turn failed: {one_line(reason)}" if reason else "This turn failed."
        case _:
            return
    click.echo(styled(f"({words})", "yellow") + "\n")


def _item_text(catalog_id: CatalogId, item: Item, folded: bool, words: re.Pattern[str]) -> str:
    if item.view and (role := _ROLES.get(item.view.kind)):
        text = f"{speaker(role, catalog_id)}\n{marked(printable(item.text or ''), words)}"
    else:
        text = _work(item.view, item.text or "", folded, words)
    if item.truncated:
        text += "\n" + styled(printable(f"(clipped; `--item {item.id}` shows it whole)"), dim=True)
    return text


def message_text(message: Message) -> str:
    if message.role == "system":
        return styled(f"! {printable(message.text)}", "yellow")
    if message.role == "tool":
        return _work(message.view, message.text, folded=True, words=pattern_of([]))
    images = ["[Image attachment]" for part in message.content if part.type == "image"]
    heading = speaker(message.role) + styled(_VOID.get(message.void, ""), "yellow")
    return "\n".join([heading, printable(message.text), *images])


def diff_lines(text: str) -> Iterator[str]:
    for line in text.splitlines():
        yield diff_line(line)


def _agent_text(view: ItemView, text: str) -> str:
    """Its text repeats its label, and has the whole id of each sub-agent."""
    for thread_id in view.agent_ids:
        text = text.replace(f"Sub-agent {thread_id}", f"Sub-agent {short_id(thread_id)}")
    return text.removeprefix(view.label).removeprefix(": ")


def _work(view: ItemView | None, text: str, folded: bool, words: re.Pattern[str]) -> str:
    view = view or ItemView("other")
    text = _agent_text(view, text) if view.kind == "agent" else f"{text}\n{view.summary}"
    lines = printable(text).strip("\n").splitlines()
    if folded and view.kind != "plan":
        lines = fold(lines, words, has_failed=bool(view.exit_code) or view.outcome == "failed")
    if view.kind != "command":
        lines.insert(0, f"[{one_line(view.label) or _LABELS.get(view.kind, view.kind.title())}]")
    if view.outcome == "declined":
        lines[2 if view.kind == "fileChange" else len(lines) :] = ["(denied)"]
    elif view.exit_code:
        lines.append(f"(failed, exit status {view.exit_code})")
    elif view.outcome == "failed":
        lines.append("(failed)")
    elif view.exit_code == 0:
        lines.append("(exit status 0)")
    if view.kind == "fileChange":
        return "\n".join(f"  {line}" for line in diff_lines(marked("\n".join(lines), words)))
    return "\n".join(marked(f"  {line}", words, dim=True) for line in lines)
