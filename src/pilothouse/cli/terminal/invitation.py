"""Showing a link that logs a device in."""

import io

import click

from pilothouse.cli.terminal.style import aside
from pilothouse.protocol.devices import Invitation
from pilothouse.protocol.levels import LEVELS, level_of
from pilothouse.protocol.shape import JsonObject
from pilothouse.text import one_line

name_option = click.option("--name", help="What to call the device; by default it names itself.")
level_option = click.option(
    "--level",
    type=click.Choice(list(LEVELS), case_sensitive=False),
    help=" ".join(f"{level.id}: {level.description}" for level in LEVELS.values()),
)


def show_invitation(invitation: Invitation, *, access_was_chosen: bool) -> None:
    _draw(invitation.link)
    click.echo(one_line(invitation.link))
    aside(f"It works once, within ten minutes, and gives: {one_line(invitation.access)}.")
    if given := level_of(invitation.scopes):
        aside(given.description + ("" if access_was_chosen else " For less, add `--level`."))


def invitation_json(invitation: Invitation) -> JsonObject:
    return {
        "link": invitation.link,
        "scopes": invitation.scopes,
        "access": invitation.access,
        "expiresAt": invitation.expires_at,
    }


def _draw(link: str) -> None:
    import segno

    drawing = io.StringIO()
    segno.make_qr(link).terminal(drawing, compact=True, border=2)
    for line in drawing.getvalue().splitlines():
        # A camera needs dark on light, whatever the terminal's own colours are.
        click.echo(click.style(line, fg="bright_white", bg="black"))
