"""`pilothouse homes`: the Codex homes in this machine's configuration file."""

import asyncio
import shlex
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pilothouse.cli.arguments.options import config_option, example, json_option, trimmed
from pilothouse.cli.arguments.remote import print_json
from pilothouse.cli.terminal.confirming import confirm, yes_option
from pilothouse.cli.terminal.style import aside, program, styled
from pilothouse.errors import PilothouseError
from pilothouse.state import StateFolder, is_demo_running
from pilothouse.text import one_line, printable, revealed

if TYPE_CHECKING:
    from pilothouse.config.schema import Home


@click.group(epilog=example("pilothouse homes add ~/.codex-work", "pilothouse homes list"))
def homes() -> None:
    """Use more Codex homes, such as one for each login.

    These commands work on this machine's configuration, which a running Pilothouse follows.
    """


@homes.command(name="list", epilog=example("pilothouse homes list"))
@json_option
@config_option
def list_(as_json: bool, config: Path | None) -> None:
    """List the Codex homes, and say whether their folders are there."""
    from pilothouse.cli.homes_file import HomesFile

    found = HomesFile(config).homes
    if as_json:
        print_json({"homes": [_described(home) for home in found]})
        return
    width = max(len(home.id) for home in found) + 2
    click.echo(styled(f"{'ID':{width}}{'FOLDER':9}PATH", dim=True))
    for home in found:
        state = "found    " if home.is_there else styled("missing  ", "red")
        has_own_label = home.label and home.label.lower() != home.id
        label = styled(f"  ({one_line(home.label or '')})", dim=True) * bool(has_own_label)
        click.echo(f"{home.id:{width}}{state}{one_line(revealed(str(home.folder)))}{label}")
    if len(found) == 1:
        aside(f"Add another with: {program()} homes add PATH")


@homes.command(
    epilog=example(
        "pilothouse homes add ~/.codex-work",
        'pilothouse homes add /srv/codex --id team --label "The team\'s login"',
    )
)
@click.argument("path")
@click.option(
    "--id", "home_id", metavar="ID", help="A short word; by default from the folder's name."
)
@click.option("--label", metavar="TEXT", help="What the page calls it; by default its id.")
@json_option
@config_option
def add(
    path: str, home_id: str | None, label: str | None, as_json: bool, config: Path | None
) -> None:
    """Add a Codex home: a folder that you give to Codex as CODEX_HOME."""
    from pilothouse.cli.homes_file import HomesFile

    file = HomesFile(config)
    home = file.add(trimmed(path), home_id, label)
    if as_json:
        print_json({"ok": True, "home": _described(home), "config": str(file.path)})
        return
    click.echo(one_line(f'Added {home.folder} as "{home.id}", in {file.path}.'))
    if StateFolder.default().membership.exists():
        aside("It needs no restart. This machine shares its sessions with the gateway.")
    elif is_demo_running():
        aside(f"The demo does not use it. Stop that, and run `{program()}`.")
    else:
        aside(f"It needs no restart. Start a chat there with: {program()} chat --home {home.id}")
    if _has_hook(file.homes[0]) and not _has_hook(home):
        aside(
            f"The approval hook is not in this Codex home yet. "
            f"Add it with: {program()} hook install"
        )


@homes.command(epilog=example("pilothouse homes remove work"))
@click.argument("home_id", metavar="ID")
@yes_option
@json_option
@config_option
def remove(home_id: str, yes: bool, as_json: bool, config: Path | None) -> None:
    """Stop using a Codex home. Nothing in its folder is changed."""
    from pilothouse.cli.homes_file import HomesFile

    home = HomesFile(config).removable(home_id)
    effect = (
        f"Nothing in {home.folder} is changed. Its sessions leave the list, and its chats stop: "
        "they can only be read until it is back."
    )
    asyncio.run(confirm(f'Remove the Codex home "{home.id}"?', effect, yes=yes))
    file = HomesFile(config)  # It may have been edited while we asked.
    file.remove(home.id)
    if as_json:
        print_json({"ok": True, "home": _described(home), "config": str(file.path)})
        return
    click.echo(one_line(f'Removed "{home.id}". {effect}'))
    undo = ["homes", "add", str(home.folder), "--id", home.id]
    undo += ["--label", home.label] if home.label else []
    undo += ["--config", str(config)] if config else []
    if _has_hook(home):
        aside(f"The approval hook stays in {one_line(str(home.folder))}/hooks.json.")
    aside(printable(f"To put it back: {program()} {shlex.join(undo)}"))


def _described(home: "Home") -> dict[str, object]:
    label = home.label or home.id
    return {"id": home.id, "label": label, "path": str(home.folder), "exists": home.is_there}


def _has_hook(home: "Home") -> bool:
    from pilothouse.agents.codex.hook import install

    with suppress(PilothouseError):  # `hook status` tells of a file that cannot be used.
        return bool(install.file_in(home.folder).installed_command())
    return False
