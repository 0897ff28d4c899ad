"""`pilothouse backup`."""

import itertools
import shlex
import time
from pathlib import Path

import click

from pilothouse.cli.arguments.options import TypedPath, example, json_option
from pilothouse.cli.arguments.remote import print_json
from pilothouse.cli.terminal.style import aside, program
from pilothouse.state import StateFolder, require_utf8
from pilothouse.text import printable


@click.command(epilog=example("pilothouse backup", "pilothouse backup ~/backups/pilothouse"))
@click.argument("folder", required=False, type=TypedPath(path_type=Path))
@json_option
def backup(folder: Path | None, as_json: bool) -> None:
    """Copy this machine's state, even while it is in use.

    FOLDER must not exist yet. By default it is a dated one beside the state folder, where
    no turn can read it.
    """
    from pilothouse.backup.copying import back_up

    state = StateFolder.default()
    if folder is None and state.path.is_dir():
        state.backups.mkdir(mode=0o700, exist_ok=True)
    folder = (folder or _dated_folder(state.backups)).expanduser().absolute()
    require_utf8(folder, "That folder")
    back_up(state, folder)
    if as_json:
        print_json({"path": str(folder)})
        return
    click.echo(printable(str(folder)))
    command = f"{program()} restore {shlex.quote(str(folder))}"
    aside(printable(f"It holds your token. To put it back, stop Pilothouse and run: {command}"))


def _dated_folder(parent: Path) -> Path:
    now = time.strftime("%Y%m%d-%H%M%S")
    names = itertools.chain([now], (f"{now}-{number}" for number in itertools.count(2)))
    return next(parent / name for name in names if not (parent / name).exists())
