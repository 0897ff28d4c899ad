"""Telling of a long wait, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TypeAlias

from pilothouse.cli.terminal.style import aside

_LOGGED_EVERY_SECONDS = 5

Report: TypeAlias = Callable[[str], None]


def progress(words: str, *, hint: str = "") -> AbstractContextManager[Report]:
    """Give a function that replaces the words. Only a terminal gets the `hint`."""
    return _spinner(words, hint) if sys.stderr.isatty() else _lines(words)


@contextmanager
def _spinner(words: str, hint: str) -> Iterator[Report]:
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    description = TextColumn("{task.description}", markup=False)  # It may name a machine.
    columns = (SpinnerColumn(), description, TimeElapsedColumn(), hint)
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as shown:
        task = shown.add_task(words)
        yield lambda newer: shown.update(task, description=newer)


@contextmanager
def _lines(words: str) -> Iterator[Report]:
    due = 0.0

    def report(newer: str) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _LOGGED_EVERY_SECONDS
            aside(newer)

    report(words)
    yield report
