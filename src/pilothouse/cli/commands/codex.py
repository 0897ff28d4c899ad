"""`pilothouse codex`: the catalog."""

import click

from pilothouse.cli.arguments.options import example
from pilothouse.cli.group import LazyGroup, from_modules


@click.group(
    cls=LazyGroup,
    sources=from_modules(
        {
            "pilothouse.cli.codex.acting": ("discard", "archive", "unarchive", "watch"),
            "pilothouse.cli.codex.continuing": ("continue_", "branches"),
            "pilothouse.cli.codex.exporting": ("export",),
            "pilothouse.cli.codex.finding": ("sessions", "why"),
            "pilothouse.cli.codex.replying": ("reply", "withdraw"),
            "pilothouse.cli.codex.showing": ("show",),
            "pilothouse.cli.codex.steering": ("steer", "interrupt"),
            "pilothouse.cli.commands.find": ("find",),
        }
    )
    | {"diff": "pilothouse.cli.files.changes:uncommitted"},
    epilog=example("pilothouse codex sessions", "pilothouse codex show 5e1f09ac"),
)
def codex() -> None:
    """Find, read, answer, branch and archive Codex's sessions.

    SESSION is a session's id, or any unique start or end of it.
    """
