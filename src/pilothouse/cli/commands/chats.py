"""`pilothouse chats`: listing, making and tidying chats."""

import click

from pilothouse.cli.arguments.options import (
    example,
)
from pilothouse.cli.group import LazyGroup, from_modules


@click.group(
    cls=LazyGroup,
    sources=from_modules(
        {
            "pilothouse.cli.chats.changing": ("rename", "move", "background_", "release"),
            "pilothouse.cli.chats.making": ("new", "branch"),
            "pilothouse.cli.chats.removing": ("archive", "unarchive", "hide", "delete", "discard"),
            "pilothouse.cli.chats.showing": ("list_", "turns"),
            "pilothouse.cli.files.changes": ("diff", "restore"),
            "pilothouse.cli.files.publishing": ("commit", "merge", "push", "pull_request"),
        }
    ),
    epilog=example("pilothouse chats list", "pilothouse chats new --cwd ."),
)
def chats() -> None:
    """List, make, review, commit, branch, hand back, archive and delete chats.

    KEY is a chat's key or the id of the session that it was made from, or a unique start or end of
    either.
    """
