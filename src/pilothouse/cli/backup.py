"""`pilothouse backup`."""

import time
from pathlib import Path

import click

from pilothouse.cli.options import example, json_option
from pilothouse.cli.remote import print_json
from pilothouse.cli.style import aside
from pilothouse.state import StateFolder
from pilothouse.text import printable


@click.command(epilog=example("pilothouse backup", "pilothouse backup ~/backups/pilothouse"))
@click.argument("folder", required=False, type=click.Path(path_type=Path))
@json_option
def backup(folder: Path | None, as_json: bool) -> None:
    """Copy this machine's state, even while it is in use.

    FOLDER must not exist yet. By default it is a dated one in the current folder.
    """
    from pilothouse.backup import back_up

    state = StateFolder.default()
    folder = (
        (folder or Path(time.strftime("pilothouse-backup-%Y%m%d-%H%M%S"))).expanduser().absolute()
    )
    back_up(state, folder)
    if as_json:
        print_json({"path": str(folder)})
        return
    click.echo(printable(str(folder)))
    aside(
        printable(f"It holds your token. To restore it, stop Pilothouse and put it at {state.path}")
    )
