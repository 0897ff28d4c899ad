"""`pilothouse phone`: from nothing to a phone that is logged in."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

import click

from pilothouse.cli import phone_steps
from pilothouse.cli.arguments.options import example, json_option
from pilothouse.cli.arguments.remote import print_json
from pilothouse.cli.terminal.confirming import confirm
from pilothouse.cli.terminal.invitation import (
    invitation_json,
    level_option,
    name_option,
    show_invitation,
)
from pilothouse.cli.terminal.keyboard import at_terminal
from pilothouse.cli.terminal.style import aside, program, warn
from pilothouse.client.client import Client
from pilothouse.client.discovery import NoGatewayError
from pilothouse.protocol.levels import LevelId
from pilothouse.protocol.methods.phone import SetUpPhone
from pilothouse.text import one_line

_PATIENCE_SECONDS = 240  # More than the gateway gives Tailscale and the check together.


@click.command(
    epilog=example(
        "pilothouse phone", "pilothouse phone --proxy desk.example.org", "pilothouse phone --undo"
    )
)
@click.option("--tailscale", is_flag=True, help="Use Tailscale, in place of the address in use.")
@click.option("--proxy", metavar="URL", help="Use your proxy, which serves HTTPS at this address.")
@click.option("--certificate", metavar="FILE", help="Serve HTTPS with this certificate, in PEM.")
@click.option("--key", metavar="FILE", help="The certificate's key, if it has a file of its own.")
@click.option("--address", metavar="URL", help="Where to serve with the certificate.")
@click.option("--undo", is_flag=True, help="Take back what this command set up.")
@name_option
@level_option
@click.option("--yes", is_flag=True, help="Do not ask first.")
@json_option
def phone(
    tailscale: bool,
    proxy: str | None,
    certificate: str | None,
    key: str | None,
    address: str | None,
    undo: bool,
    name: str | None,
    level: LevelId | None,
    yes: bool,
    as_json: bool,
) -> None:
    """Set up your phone: an HTTPS address, and a QR code that logs it in.

    It uses the address that the gateway has, or else Tailscale, or else a proxy or a certificate
    of yours. It asks first, and never opens the gateway to the internet.
    """
    certificate, key = phone_steps.whole_path(certificate), phone_steps.whole_path(key)
    if tailscale + undo + (proxy is not None) + (certificate is not None) > 1:
        raise click.UsageError("Give only one of --tailscale, --proxy, --certificate and --undo.")
    if (certificate is None) != (address is None) or (key and not certificate):
        raise click.UsageError("--certificate and --address go together, and --key needs them.")
    chosen = SetUpPhone("tailscale") if tailscale else None
    if proxy is not None:
        chosen = SetUpPhone("proxy", proxy)
    elif certificate is not None:
        chosen = SetUpPhone("certificate", address, certificate, key)
    steps = _undo if undo else partial(_set_up, chosen, name, level)
    asyncio.run(_with_gateway(partial(steps, yes, as_json), yes=yes, keep_serving=not undo))


async def _with_gateway(
    steps: Callable[[Client], Awaitable[None]], *, yes: bool, keep_serving: bool
) -> None:
    try:
        async with Client(timeout=_PATIENCE_SECONDS) as client:
            await steps(client)
        return
    except NoGatewayError:
        if not at_terminal():
            raise NoGatewayError(
                "No gateway is running. Start one with `pilothouse service install`, or with "
                "`pilothouse`, and run this again."
            ) from None
    from pilothouse.cli.serving import launch
    from pilothouse.cli.serving.lifetime import until_stopped

    await confirm("No gateway is running. Start one in this terminal?", yes=yes)
    async with until_stopped(), launch.set_up_and_running(None, None) as gateway:
        async with Client(gateway.url, gateway.token, timeout=_PATIENCE_SECONDS) as client:
            await steps(client)
        if keep_serving:
            aside(f"The gateway runs until Ctrl-C. To keep it running: {program()} service install")
            await asyncio.Future()


async def _set_up(
    chosen: SetUpPhone | None,
    name: str | None,
    level: LevelId | None,
    yes: bool,
    as_json: bool,
    client: Client,
) -> None:
    address = await phone_steps.reach(client, chosen, yes=yes)
    invitation = await client.invite_device(name=name, level=level)
    if as_json:
        print_json({"url": address.url, "warnings": address.warnings} | invitation_json(invitation))
        return
    click.echo(f"{one_line(address.url)} reaches this gateway, over HTTPS and WebSocket.")
    for warning in address.warnings:
        warn(one_line(warning))
    click.echo("Scan this with a phone on the same VPN or network, then turn on notifications.")
    show_invitation(invitation, access_was_chosen=level is not None)


async def _undo(yes: bool, as_json: bool, client: Client) -> None:
    outcome, warnings = await phone_steps.take_back(client, yes=yes)
    if as_json:
        print_json({"ok": True, "warnings": warnings})
        return
    click.echo(one_line(outcome))
    for warning in warnings:
        warn(one_line(warning))
