"""Asking before something is deleted, revoked or unpaired."""

from contextlib import suppress

import click

from pilothouse.cli.terminal.keyboard import StopRequestedError, at_terminal, open_keyboard
from pilothouse.cli.terminal.style import aside
from pilothouse.text import one_line

yes_option = click.option(
    "--yes", is_flag=True, help="Do not ask first. Only a terminal is ever asked."
)


async def confirm(question: str, consequence: str = "", *, yes: bool) -> None:
    """End the command unless the operator agrees. A script has nobody to ask, and goes on."""
    if yes or not at_terminal():
        return
    if consequence:
        click.echo(one_line(consequence), err=True)
    with suppress(StopRequestedError):
        answer = await open_keyboard().answer(f"{one_line(question)} [y/N]: ")
        if answer.strip().lower() in ("y", "yes"):
            return
    aside("Nothing was changed.")
    raise click.exceptions.Exit(1)
