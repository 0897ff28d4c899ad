"""The questions that a terminal is asked before a thread is branched or archived."""

from collections.abc import Sequence

import click

from pilothouse.cli.terminal.keyboard import StopRequestedError, open_keyboard
from pilothouse.cli.terminal.style import complain, short_id
from pilothouse.errors import PilothouseError, RefusedError
from pilothouse.protocol.catalog import Descendant
from pilothouse.text import one_line


async def provider(refusal: RefusedError) -> str:
    """Ask where a thread's history may go. There is no default, so Enter alone sends nothing."""
    its_own, usual = refusal.details["sourceProvider"], refusal.details["defaultProvider"]
    _say(f"This session ran on the model provider {its_own}, but Codex's default is {usual}.")
    if agent := refusal.details.get("sourceAgent"):
        _say(f"Codex takes over from {agent}, and gets its prompts, replies and plans.")
    elif its_own not in refusal.details["providers"]:
        _say(f"To stay on {its_own}, first put it back in Codex's config.toml.")
    names: dict[str, str] = {}
    for number, name in enumerate(refusal.details["providers"], start=1):
        names |= {str(number): name, name: name}
        effect = "It has the history already" if name == its_own else "It will get the history"
        click.echo(f"{number:3}. {one_line(name)}: {effect}", err=True)
    while not (chosen := names.get(await _answer("Provider, by number or name: "))):
        complain("Type one of those, or press Ctrl-C to leave.")
    return chosen


async def clone(refusal: RefusedError) -> str:
    """Ask which of another machine's clones gets the work. It may be one that is not offered."""
    offered = {str(n): path for n, path in enumerate(refusal.details.get("clones", ()), start=1)}
    _say("That machine has several clones of the project." if offered else str(refusal))
    for number, path in offered.items():
        click.echo(f"{number:>3}. {one_line(path)}", err=True)
    while not (typed := await _answer(f"Clone, by {'number or ' * bool(offered)}path: ")):
        complain("Type a folder on that machine, or press Ctrl-C to leave.")
    return str(offered.get(typed, typed))


async def require_messages_only(refusal: RefusedError) -> None:
    _say(str(refusal))
    if not await agrees("Branch with only its messages, and no tool output or images?"):
        raise PilothouseError("No branch was made.") from None


def show_descendants(descendants: Sequence[Descendant]) -> None:
    _say("The sessions that it spawned go with it:")
    for each in descendants:
        _say(f"- {short_id(each.thread_id)} {each.name or ''}")


async def agrees(question: str) -> bool:
    return (await _answer(f"{question} [y/N]: ")).lower() in ("y", "yes")


async def _answer(prompt: str) -> str:
    try:
        return (await open_keyboard().answer(prompt)).strip()
    except StopRequestedError:
        raise click.Abort from None


def _say(text: str) -> None:
    click.echo(one_line(text), err=True)
