"""`pilothouse hook`: the entry in Codex's hooks.json through which a terminal asks us."""

import asyncio
import logging
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pilothouse.cli.arguments.options import config_option, example, json_option
from pilothouse.cli.arguments.remote import print_json
from pilothouse.cli.terminal.style import program, styled
from pilothouse.state import StateFolder
from pilothouse.text import revealed

if TYPE_CHECKING:
    from pilothouse.agents.codex.hook.install import Change

_COLOURS = {"+": "green", "-": "red"}


@click.group(epilog=example("pilothouse hook install"))
def hook() -> None:
    """Let Codex in a terminal ask you here while you are away."""


@hook.command(epilog=example("pilothouse hook install"))
@json_option
def install(as_json: bool) -> None:
    """Add the approval hook to Codex's hooks.json on this machine.

    Other hooks stay as they are. Codex skips ours until you trust it there.
    """
    from pilothouse.agents.codex.hook import install as entry
    from pilothouse.agents.codex.hook.status import HOW_TO_TRUST

    path = _hooks_file()
    change = entry.install(path, entry.command_for(StateFolder.default()))
    then = f"Then, before you leave: {program()} away on"
    done = f"The hook is in {path}. Codex skips it until you trust it.\n{HOW_TO_TRUST}\n{then}"
    same = f"The hook is already in {path}. Check it with: {program()} hook status"
    _report(path, change, done, same, as_json)


@hook.command(epilog=example("pilothouse hook status"))
@json_option
@config_option
def status(as_json: bool, config: Path | None) -> None:
    """Say whether the hook is not installed, untrusted or working."""
    from pilothouse.agents.codex.hook.status import hook_status
    from pilothouse.config.load import load

    logging.basicConfig(handlers=[logging.NullHandler()])  # The status tells what went wrong.
    state = StateFolder.default()
    found = asyncio.run(hook_status(state, load((config or state.config).expanduser())))
    if as_json:
        print_json({"state": found.state, "message": found.message, "path": str(_hooks_file())})
    else:
        click.echo(revealed(found.message))


@hook.command(epilog=example("pilothouse hook uninstall"))
@json_option
def uninstall(as_json: bool) -> None:
    """Take the approval hook out again. Other hooks keep their trust."""
    from pilothouse.agents.codex.hook import install as entry

    path = _hooks_file()
    done, same = f"Removed the hook from {path}.", "The hook is not installed."
    _report(path, entry.uninstall(path), done, same, as_json)


def _hooks_file() -> Path:
    from pilothouse.agents.codex.appserver.endpoint import user_home
    from pilothouse.agents.codex.hook.install import file_in

    return file_in(user_home())


def _report(path: Path, change: "Change", done: str, same: str, as_json: bool) -> None:
    import difflib

    before, after = change.before.splitlines(), change.after.splitlines()
    diff = list(difflib.unified_diff(before, after, lineterm=""))[2:]
    message = done if diff else same
    if as_json:
        print_json(
            {"ok": True, "path": str(path), "changed": bool(diff), "diff": diff, "message": message}
        )
        return
    for line in diff:
        click.echo(styled(revealed(line), _COLOURS.get(line[:1])))
    click.echo(revealed("\n" * bool(diff) + message))
