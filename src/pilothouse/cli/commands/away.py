"""`pilothouse away`: having terminals' approvals come here."""

import functools
import os
import shlex

import click

from pilothouse.cli.arguments.options import example, json_option, machine_option
from pilothouse.cli.arguments.remote import Command, print_done, print_json, with_client
from pilothouse.cli.terminal.style import aside, program
from pilothouse.client.client import Client
from pilothouse.errors import ConnectionFailedError, Reason, RefusedError
from pilothouse.protocol.catalog import LOCAL_HOST_ID
from pilothouse.protocol.requests import Away
from pilothouse.state import StateFolder
from pilothouse.text import one_line


def _redirected_on_a_node(command: Command) -> Command:
    """A waiting terminal names this command, on machines that have no gateway too."""

    @functools.wraps(command)
    def run(**arguments: str | None) -> None:
        state = StateFolder.default()
        if state.membership.exists() and not (_names_a_gateway() or state.running_gateway()):
            from pilothouse.node.machine import identity

            if membership := identity.recall(state):
                words = filter(None, ["away", arguments["switch"], "--machine", membership.name])
                raise ConnectionFailedError(
                    "This machine is not the gateway. Use the switch in the page, or run this on "
                    f"the gateway: pilothouse {shlex.join(words)}"
                )
        command(**arguments)

    return run


@click.command(epilog=example("pilothouse away on", "pilothouse away off --machine Server"))
@click.argument("switch", type=click.Choice(["on", "off"]), required=False)
@machine_option(help="Another machine, by its name or its id.")
@json_option
@_redirected_on_a_node
@with_client()
async def away(client: Client, switch: str | None, host: str | None, as_json: bool) -> None:
    """Have terminals' approvals come here, or hand them back.

    It needs the hook: see `pilothouse hook`. With neither on nor off, show each machine.
    """
    host_id = await client.resolve_host(host) if host else None
    if switch is None:
        _show(await _hosts(client, host_id), as_json)
        return
    host_id = host_id or LOCAL_HOST_ID
    await client.set_away(switch == "on", host_id=host_id)
    if switch == "off":
        print_done("Away is off. Terminals ask for themselves.", as_json)
        for other in [] if host or as_json else await client.list_away():
            if other.away:
                words = shlex.join(["away", "off", "--machine", other.label])
                aside(one_line(f"It is still on at {other.label}. Run: {program()} {words}"))
        return
    (now,) = await _hosts(client, host_id)
    if not now.problem:
        print_done("Away is on. Terminals wait for your answer in Pilothouse.", as_json)
        return
    print_done(f"Away is on, but {_caveat(now)}.", as_json)
    aside(one_line(f"On {now.label}: {now.problem}"))


async def _hosts(client: Client, only: str | None) -> list[Away]:
    hosts = [each for each in await client.list_away() if only in (None, each.host_id)]
    if only and not hosts:
        raise RefusedError(
            Reason.NODE_OFFLINE,
            "That machine is offline, or does not allow control. See `pilothouse nodes list`.",
        )
    return hosts


def _show(hosts: list[Away], as_json: bool) -> None:
    if as_json:
        print_json({"hosts": hosts})
        return
    for each in hosts:
        line = f"{'on' if each.away else 'off':4} {one_line(each.label)}"
        if each.away and each.problem:
            line += one_line(f", but {_caveat(each)}. {each.problem}")
        click.echo(line)


def _caveat(host: Away) -> str:
    return "it may not be working" if host.hook == "unknown" else "it is not working"


def _names_a_gateway() -> bool:
    return bool(click.get_current_context().params["url"] or os.environ.get("PILOTHOUSE_URL"))
