"""`pilothouse devices`: phones and other browsers."""

import click

from pilothouse.cli.arguments.options import example, json_option
from pilothouse.cli.arguments.remote import print_done, print_json, with_client
from pilothouse.cli.terminal.confirming import confirm, yes_option
from pilothouse.cli.terminal.invitation import (
    invitation_json,
    level_option,
    name_option,
    show_invitation,
)
from pilothouse.cli.terminal.style import age, program, styled
from pilothouse.client.client import Client
from pilothouse.protocol.levels import LevelId
from pilothouse.protocol.scopes import Scope
from pilothouse.text import one_line

_PREFIX = "operator."
_SCOPES = [scope.removeprefix(_PREFIX) for scope in Scope]


@click.group(epilog=example("pilothouse devices invite"))
def devices() -> None:
    """Log a phone or another browser in, and out again.

    DEVICE is a device's name or its id, or any unique start or end of its id.
    """


def _scope(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[str]:
    names = [
        name.strip().lower().removeprefix(_PREFIX) for each in given for name in each.split(",")
    ]
    if not set(names) <= set(_SCOPES):
        raise click.BadParameter(f"it must be one of {', '.join(_SCOPES)}.")
    return [_PREFIX + name for name in names]


@devices.command(epilog=example("pilothouse devices invite --name Phone --level work"))
@name_option
@level_option
@click.option(
    "--scope",
    "scopes",
    multiple=True,
    callback=_scope,
    help=f"Instead of a level, grant only this: {', '.join(_SCOPES)}. May be repeated.",
)
@json_option
@with_client()
async def invite(
    client: Client, name: str | None, level: LevelId | None, scopes: list[str], as_json: bool
) -> None:
    """Print a link and a QR code that log one device in.

    Without --level or --scope, the device gets all the access that you have.
    """
    if level and scopes:
        raise click.UsageError("Give --level or --scope, not both.")
    invitation = await client.invite_device(name=name, level=level, scopes=scopes)
    if as_json:
        print_json(invitation_json(invitation))
    else:
        show_invitation(invitation, access_was_chosen=bool(level or scopes))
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
        click.echo(
            styled(f"{'ID':10}{'JOINED':10}{'SEEN':11}{'PUSH':6}{'ACCESS':24}NAME", dim=True)
        )
        for device in found:
            seen = "connected" if device.connected else age(device.last_seen_at / 1000)
            times = f"{age(device.created_at / 1000):10}{seen:11}"
            push = "on" if device.push else "off"
            click.echo(f"{device.id:10}{times}{push:6}{device.access:23} {one_line(device.name)}")


@devices.command(epilog=example('pilothouse devices rename 9f3c51aa "Work phone"'))
@click.argument("device")
@click.argument("words", nargs=-1, required=True, metavar="NAME")
@json_option
@with_client()
async def rename(client: Client, device: str, words: tuple[str, ...], as_json: bool) -> None:
    """Rename a device. The audit log keeps the name that it had at each time."""
    name = one_line(" ".join(words))
    await client.rename_device(device, name)
    print_done(f"Its name is now: {name}", as_json)


@devices.command(epilog=example("pilothouse devices revoke 9f3c51aa"))
@click.argument("device")
@yes_option
@json_option
@with_client()
async def revoke(client: Client, device: str, yes: bool, as_json: bool) -> None:
    """Log a device out, at once."""
    found = await client.get_device(device)
    effect = "It is logged out at once, and the invitations that it made stop working."
    await confirm(f"Revoke {found.full_name}?", effect, yes=yes)
    await client.revoke_device(found.id)
    print_done(f"Revoked {one_line(found.full_name)}.", as_json)
