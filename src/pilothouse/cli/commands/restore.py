"""`pilothouse restore`."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pilothouse.cli.arguments.options import TypedPath, example, json_option
from pilothouse.cli.arguments.remote import print_json
from pilothouse.cli.terminal.keyboard import at_terminal
from pilothouse.cli.terminal.style import aside
from pilothouse.errors import PilothouseError
from pilothouse.state import StateFolder, require_utf8
from pilothouse.text import one_line, printable

if TYPE_CHECKING:
    from pilothouse.backup.restoring import Restore

_MOST_CHATS_NAMED = 20


@click.command(epilog=example("pilothouse restore ~/backups/pilothouse"))
@click.argument("folder", type=TypedPath(path_type=Path))
@click.option("--yes", is_flag=True, help="Do not ask first.")
@json_option
def restore(folder: Path, yes: bool, as_json: bool) -> None:
    """Put a backup back, while Pilothouse is stopped.

    What was revoked since stays revoked, nothing runs twice, and what is replaced is kept.
    """
    from pilothouse.backup.restoring import prepared

    require_utf8(folder.resolve(), "That folder")
    with prepared(StateFolder(folder), StateFolder.default()) as ready:
        for line in _consequences(ready):
            click.echo(printable(line), err=True)
        if not (yes or at_terminal()):
            raise PilothouseError("Nothing was restored. With no terminal to ask at, add --yes.")
        if not (yes or click.confirm("Restore it?", err=True)):
            aside("Nothing was restored.")
            raise click.exceptions.Exit(1)
        kept = ready.apply()
    if as_json:
        print_json({"path": str(ready.state.path), "replaced": kept and str(kept)})
    else:
        click.echo(printable(f"Restored. What it replaced is in {kept}" if kept else "Restored."))


def _consequences(ready: "Restore") -> Iterator[str]:
    made = time.localtime(ready.backup.database.stat().st_mtime)
    yield f"This puts the backup of {time.strftime('%Y-%m-%d %H:%M', made)} in {ready.state.path}."
    if going := ready.chats_that_go:
        yield "These chats are not in it, and go. Their sessions stay in Codex:"
        yield from (f"  {one_line(name)}" for name in going[:_MOST_CHATS_NAMED])
        if len(going) > _MOST_CHATS_NAMED:
            yield f"  and {len(going) - _MOST_CHATS_NAMED} more"
    if ready.knows_latest:
        yield "Access, permissions and queued messages stay as they are now."
    else:
        yield "There is no usable record of what was revoked or done since the backup, so:"
        if not ready.is_node:
            yield "  Its devices must be invited again, and its machines approved again."
            yield "  Telegram conversations are detached, and waiting notifications are dropped."
        yield "  Chats lose their queued messages, their grants and any widened permissions."
    if not (ready.is_node or ready.state.token.exists()):
        yield "The backup's token is not used again. The gateway gets a new one."
    if ready.replaces_node_key:
        yield "This machine takes back the key that it had, and with it its identity."
    if ready.backup.config.exists():
        stays = f"The configuration stays as it is. The backup's is {ready.backup.config}."
        yield stays if ready.keeps_configuration else "The configuration is the backup's."
    if ready.state.database.exists():
        yield "The present database is kept, in the folder `replaced` there."
