"""`pilothouse devices`: phones and other browsers."""

import click

from pilothouse.cli.options import example, json_option
from pilothouse.cli.remote import print_done, print_json, with_client
from pilothouse.cli.style import age, aside, program, styled
from pilothouse.client.client import Client
from pilothouse.protocol.scopes import Scope
from pilothouse.text import one_line

_PREFIX = "operator."
_SCOPES = [scope.removeprefix(_PREFIX) for scope in Scope]


@click.group(epilog=example("pilothouse devices invite"))
def devices() -> None:
    """Log a phone or another browser in, and out again."""


def _scope(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[str]:
    names = [
        name.strip().lower().removeprefix(_PREFIX) for each in given for name in each.split(",")
    ]
    if not set(names) <= set(_SCOPES):
        raise click.BadParameter(f"it must be one of {', '.join(_SCOPES)}.")
    return [_PREFIX + name for name in names]


@devices.command(epilog=example("pilothouse devices invite --name Phone --scope write,approvals"))
@click.option("--name", help="What to call the device; by default it names itself.")
@click.option(
    "--scope",
    "scopes",
    multiple=True,
    callback=_scope,
    help=f"Grant only this: {', '.join(_SCOPES)}. May be repeated.",
)
@json_option
@with_client()
async def invite(client: Client, name: str | None, scopes: list[str], as_json: bool) -> None:
    """Print a link and a QR code that log one device in."""
    invitation = await client.invite_device(name=name, scopes=scopes)
    if as_json:
        print_json(
            {
                "link": invitation.link,
                "scopes": invitation.scopes,
                "expiresAt": invitation.expires_at,
            }
        )
    else:
        _draw(invitation.link)
        click.echo(one_line(invitation.link))
        aside("It works once, within ten minutes.")
    if invitation.warning:
        click.echo(styled(one_line(invitation.warning), "yellow"), err=True)


@devices.command(name="list", epilog=example("pilothouse devices list"))
@json_option
@with_client()
async def list_(client: Client, as_json: bool) -> None:
    """List the devices that have a token of their own."""
    found = await client.list_devices()
    if as_json:
        print_json({"devices": found})
    elif not found:
        click.echo(f"No devices yet. Add one with: {program()} devices invite")
    else:
        click.echo(styled(f"{'ID':10}{'SEEN':11}{'SCOPES':24}NAME", dim=True))
        for device in found:
            seen = "connected" if device.connected else age(device.last_seen_at / 1000)
            scopes = [Scope.ADMIN] if Scope.ADMIN in device.scopes else device.scopes
            allowed = ",".join(scope.removeprefix(_PREFIX) for scope in scopes)
            click.echo(f"{device.id:10}{seen:11}{allowed:23} {one_line(device.name)}")


@devices.command(epilog=example("pilothouse devices revoke 9f3c51aa"))
@click.argument("device")
@json_option
@with_client()
async def revoke(client: Client, device: str, as_json: bool) -> None:
    """Log a device out, at once.

    DEVICE is its id, or any unique start or end of it.
    """
    await client.revoke_device(device)
    print_done("Revoked.", as_json)


def _draw(link: str) -> None:
    import io

    import segno

    drawing = io.StringIO()
    segno.make_qr(link).terminal(drawing, compact=True, border=2)
    for line in drawing.getvalue().splitlines():
        # A camera needs dark on light, whatever the terminal's own colours are.
        click.echo(click.style(line, fg="bright_white", bg="black"))
