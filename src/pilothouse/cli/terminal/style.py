"""Small pieces of terminal output."""

import os
import sys
import time
from pathlib import Path

import click

_SHORT_ID = 8
_UNITS = (("y", 365 * 86400), ("mo", 30 * 86400), ("d", 86400), ("h", 3600), ("m", 60))

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def styled(text: str, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    """`click.echo` takes the style out again when it is not writing to a terminal."""
    if os.environ.get("NO_COLOR"):
        return text
    return click.style(text, fg=colour, bold=bold or None, dim=dim or None)


def diff_line(line: str) -> str:
    """Colour a line of a unified diff."""
    return styled(line, _DIFF_COLOURS.get(line[:1]))


def aside(text: str) -> None:
    """Tell the person something that a script reading our output should not get."""
    click.echo(styled(text, dim=True), err=True)


def warn(text: str) -> None:
    """Say what an answer lacks."""
    click.echo(styled(text, "yellow"), err=True)


def complain(text: str) -> None:
    """Say why something was refused, where that does not end the command."""
    click.echo(styled(text, "red"), err=True)


def short_id(id_: str) -> str:
    """An id starts with its time, which neighbours share, so the end tells it best."""
    return id_[-_SHORT_ID:]


def age(seconds: float | None) -> str:
    if not seconds:
        return ""
    passed = time.time() - seconds
    return next((f"{int(passed // n)}{unit} ago" for unit, n in _UNITS if passed >= n), "now")


def program() -> str:
    """Spell the command so that a hint can be pasted, even from a checkout's own environment."""
    import shlex
    import shutil

    own = Path(sys.argv[0])
    if own.name != "pilothouse" or shutil.which("pilothouse"):
        return "pilothouse"
    return shlex.quote(str(own))
