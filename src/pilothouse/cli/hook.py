"""`pilothouse hook` and `pilothouse away`: answering a terminal's approvals from elsewhere."""

import asyncio
import functools
import logging
import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pilothouse.cli.remote import Command, example, json_option, print_done, print_json, with_client
from pilothouse.cli.serve import config_option
from pilothouse.cli.style import aside, program, styled
from pilothouse.client.client import Client
from pilothouse.errors import PilothouseError
from pilothouse.protocol.catalog import LOCAL_HOST_ID
from pilothouse.state import StateFolder
from pilothouse.text import one_line, revealed

if TYPE_CHECKING:
    from pilothouse.codex.hook.install import Change
    from pilothouse.doctor.hook import Standing

_COLOURS = {"+": "green", "-": "red"}


@click.group(epilog=example("pilothouse hook install"))
def hook() -> None:
    """Let Codex in a terminal ask you here while you are away."""


@hook.command(epilog=example("pilothouse hook install"))
@json_option
def install(as_json: bool) -> None:
    """Add the approval hook to Codex's hooks.json on this machine.

    Other hooks stay as they are. Codex skips ours until you trust it there.
    """
    from pilothouse.codex.hook import install as entry
    from pilothouse.doctor.hook import HOW_TO_TRUST

    path = _hooks_file()
    change = entry.install(path, entry.command_for(StateFolder.default()))
    then = f"Then, before you leave: {program()} away on"
    done = f"The hook is in {path}. Codex skips it until you trust it.\n{HOW_TO_TRUST}\n{then}"
    same = f"The hook is already in {path}. Check it with: {program()} hook status"
    _report(path, change, done, same, as_json)


@hook.command(epilog=example("pilothouse hook status"))
@json_option
@config_option
def status(as_json: bool, config: Path | None) -> None:
    """Say whether the hook is not installed, untrusted or working."""
    found = asyncio.run(_standing(config))
    if as_json:
        print_json({"state": found.state, "message": found.message, "path": str(_hooks_file())})
    else:
        click.echo(revealed(found.message))


@hook.command(epilog=example("pilothouse hook uninstall"))
@json_option
def uninstall(as_json: bool) -> None:
    """Take the approval hook out again. Other hooks keep their trust."""
    from pilothouse.codex.hook import install as entry

    path = _hooks_file()
    done, same = f"Removed the hook from {path}.", "The hook is not installed."
    _report(path, entry.uninstall(path), done, same, as_json)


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
        found = await _standing(None)
    except PilothouseError as error:
        return f"The hook may not be working. {error}"
    return None if found.state == "working" else found.message


def _names_a_gateway() -> bool:
    return bool(click.get_current_context().params["url"] or os.environ.get("PILOTHOUSE_URL"))


async def _standing(config: Path | None) -> "Standing":
    from pilothouse.config.load import load
    from pilothouse.doctor.hook import standing

    logging.basicConfig(handlers=[logging.NullHandler()])  # The standing tells what went wrong.
    state = StateFolder.default()
    path = config or click.get_current_context().find_root().params.get("config") or state.config
    return await standing(state, load(path.expanduser()))


def _hooks_file() -> Path:
    from pilothouse.codex.appserver.endpoint import user_home
    from pilothouse.codex.hook.install import file_in

    return file_in(user_home())


def _report(path: Path, change: "Change", done: str, same: str, as_json: bool) -> None:
    import difflib

    before, after = change.before.splitlines(), change.after.splitlines()
    diff = list(difflib.unified_diff(before, after, lineterm=""))[2:]
    message = done if diff else same
    if as_json:
        print_json(
            {"ok": True, "path": str(path), "changed": bool(diff), "diff": diff, "message": message}
        )
        return
    for line in diff:
        click.echo(styled(revealed(line), _COLOURS.get(line[:1])))
    click.echo(revealed("\n" * bool(diff) + message))
