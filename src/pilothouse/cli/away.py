"""`pilothouse away`: having terminals' approvals come here."""

import functools
import os
import shlex

import click

from pilothouse.cli.hook import hook_standing
from pilothouse.cli.options import example, json_option
from pilothouse.cli.remote import Command, print_done, print_json, with_client
from pilothouse.cli.style import aside
from pilothouse.client.client import Client
from pilothouse.errors import PilothouseError
from pilothouse.protocol.catalog import LOCAL_HOST_ID
from pilothouse.state import StateFolder
from pilothouse.text import one_line


def _redirected_on_a_node(command: Command) -> Command:
    """A waiting terminal names this command, on machines that have no gateway too."""

    @functools.wraps(command)
    def run(**arguments: str | None) -> None:
        state = StateFolder.default()
        if state.membership.exists() and not (_names_a_gateway() or state.running_gateway()):
            from pilothouse.node import identity

            if membership := identity.recall(state):
                words = filter(None, ["away", arguments["switch"], "--host", membership.name])
                raise PilothouseError(
                    "This machine is a node. Use the switch in its gateway's page, or run this on "
                    f"the gateway's machine: pilothouse {shlex.join(words)}"
                )
        command(**arguments)

    return run


@click.command(epilog=example("pilothouse away on", "pilothouse away off --host Server"))
@click.argument("switch", type=click.Choice(["on", "off"]), required=False)
@click.option("--host", metavar="ID", help="A node, by its id or its name.")
@json_option
@_redirected_on_a_node
@with_client()
async def away(client: Client, switch: str | None, host: str | None, as_json: bool) -> None:
    """Have terminals' approvals come here, or hand them back.

    It needs the hook: see `pilothouse hook`. With neither on nor off, show each host.
    """
    host_id = await client.resolve_host(host) if host else None
    if switch is None:
        await _show_hosts(client, host_id, as_json)
        return
    host_id = host_id or LOCAL_HOST_ID
    await client.set_away(switch == "on", host_id=host_id)
    if switch == "off":
        print_done("Away is off. Terminals ask for themselves.", as_json)
        return
    print_done("Away is on. Terminals wait for your answer in Pilothouse.", as_json)
    if warning := await _hook_warning(host_id):
        aside(one_line(warning))


async def _show_hosts(client: Client, only: str | None, as_json: bool) -> None:
    hosts = [each for each in await client.list_away() if only in (None, each.host_id)]
    if only and not hosts:
        raise PilothouseError(
            "That host is offline, or does not allow control. See `pilothouse nodes list`."
        )
    if as_json:
        print_json({"hosts": hosts})
        return
    for each in hosts:
        click.echo(f"{'on' if each.away else 'off':4} {one_line(each.label)}")


async def _hook_warning(host_id: str) -> str | None:
    if host_id != LOCAL_HOST_ID or _names_a_gateway():
        return "It needs the hook on that machine. Check there with: pilothouse hook status"
    try:
        found = await hook_standing(click.get_current_context().find_root().params["config"])
    except PilothouseError as error:
        return f"The hook may not be working. {error}"
    return None if found.state == "working" else found.message


def _names_a_gateway() -> bool:
    return bool(click.get_current_context().params["url"] or os.environ.get("PILOTHOUSE_URL"))
