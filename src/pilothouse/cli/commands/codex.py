"""`pilothouse codex`: the catalog."""

import click

from pilothouse.cli.arguments.options import example
from pilothouse.cli.group import LazyGroup

_MODULES = {
    "acting": ("discard", "archive", "unarchive", "watch"),
    "continuing": ("continue_", "branches"),
    "exporting": ("export",),
    "finding": ("sessions", "why"),
    "replying": ("reply", "withdraw"),
    "showing": ("show",),
    "steering": ("steer", "interrupt"),
}


@click.group(
    cls=LazyGroup,
    sources={
        name.rstrip("_"): f"pilothouse.cli.codex.{module}:{name}"
        for module, names in _MODULES.items()
        for name in names
    }
    | {
        "find": "pilothouse.cli.commands.find:find",
        "diff": "pilothouse.cli.files.changes:uncommitted",
    },
    epilog=example("pilothouse codex sessions", "pilothouse codex show 5e1f09ac"),
)
def codex() -> None:
    """Find, read, answer, branch and archive Codex's sessions.

    SESSION is a session's id, or any unique start or end of it.
    """
