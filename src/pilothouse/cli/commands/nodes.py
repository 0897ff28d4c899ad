"""`pilothouse nodes`: pairing other machines, on the gateway."""

import click

from pilothouse.cli.arguments.options import example, json_option
from pilothouse.cli.arguments.remote import print_done, print_json, with_client
from pilothouse.cli.terminal.confirming import confirm, yes_option
from pilothouse.cli.terminal.style import age, aside, program, styled
from pilothouse.client.client import Client
from pilothouse.text import one_line


@click.group(epilog=example("pilothouse nodes invite"))
def nodes() -> None:
    """Pair other machines with this gateway.

    MACHINE is a machine's name, or any unique start or end of its id.
    """


@nodes.command(epilog=example("pilothouse nodes invite"))
@json_option
@with_client()
async def invite(client: Client, as_json: bool) -> None:
    """Print the command that joins another machine."""
    invitation = await client.invite_node()
    if as_json:
        print_json({"code": invitation.code, "command": invitation.command})
    else:
        aside("Run this on the other machine, within ten minutes. It lets us list and read there.")
        click.echo(one_line(invitation.command))
    if invitation.warning:
        click.echo(styled(one_line(invitation.warning), "yellow"), err=True)


@nodes.command(name="list", epilog=example("pilothouse nodes list"))
@json_option
@with_client()
async def list_(client: Client, as_json: bool) -> None:
    """List the machines, and what waits for approval."""
    found, pending = await client.list_nodes(), await client.list_node_requests()
    declined = await client.list_declined_offers()
    if as_json:
        print_json({"nodes": found, "pending": pending, "declined": declined})
        return
    if not found:
        click.echo(f"No other machines yet. Add one with: {program()} nodes invite")
        return
    click.echo(styled(f"{'ID':10}{'SEEN':11}{'VERSION':11}{'CODEX':10}{'ACCESS':9}NAME", dim=True))
    for node in found:
        seen = "connected" if node.connected else age(node.last_seen_at / 1000)
        versions = f"{one_line(node.version):10} {one_line(node.codex_version or ''):9}"
        note = (
            " (not approved)" if not node.paired else "" if node.commands else " (shares nothing)"
        )
        access = "control" if node.control else "read" if node.commands else "none"
        name = one_line(node.display_name)
        click.echo(f"{node.node_id[:8]:10}{seen:11}{versions} {access:9}{name}{note}")
    for request in pending:
        click.echo(styled(f"\n{one_line(request.display_name)} asks to let us:", "yellow"))
        for ability in request.abilities or ["Know of it. It shares no sessions."]:
            click.echo(f"  - {one_line(ability)}")
        click.echo(f"To agree: {program()} nodes approve {request.node_id[:8]}")
        if request.offers_control:
            click.echo(f"To decline only control: {program()} nodes decline {request.node_id[:8]}")
    for offer in declined:
        allow = f"{program()} nodes approve {offer.node_id[:8]}"
        aside(f"Control of {one_line(offer.display_name)} was declined. To allow it: {allow}")


@nodes.command(epilog=example("pilothouse nodes approve 4be07c19"))
@click.argument("request")
@json_option
@with_client()
async def approve(client: Client, request: str, as_json: bool) -> None:
    """Approve a machine and the commands that it offers.

    REQUEST is the id of the request or of its machine, or any unique start or end of either.
    """
    await client.approve_node(request)
    print_done("Approved.", as_json)


@nodes.command(epilog=example("pilothouse nodes decline 4be07c19"))
@click.argument("request")
@json_option
@with_client()
async def decline(client: Client, request: str, as_json: bool) -> None:
    """Turn a machine's offer of control down, and keep the machine.

    REQUEST is the id of the request or of its machine, or any unique start or end of either.
    """
    await client.decline_control(request)
    print_done("Declined control. All else stays as it was.", as_json)


@nodes.command(
    epilog=example(
        "pilothouse nodes revoke 4be07c19", "pilothouse nodes revoke Server --control-only"
    )
)
@click.argument("node", metavar="MACHINE")
@click.option(
    "--control-only",
    is_flag=True,
    help="Only end control of it, which stops its chats' turns and turns Away off there.",
)
@yes_option
@json_option
@with_client()
async def revoke(client: Client, node: str, control_only: bool, yes: bool, as_json: bool) -> None:
    """Cut a machine off at once, or turn its request down."""
    found = await client.get_node(node)
    name = f"{one_line(found.display_name)} ({found.node_id[:8]})"
    if control_only:
        when = "" if found.connected else ", as soon as it is back"
        effect = f"Its chats' turns stop and Away is turned off there{when}. It can still be read."
        question, done = f"End control of {name}?", f"Ended control of {name}. {effect}"
    else:
        effect = "Its sessions leave the list, and only a new invitation brings it back."
        question, done = f"Revoke {name}?", f"Revoked {name}."
    await confirm(question, effect, yes=yes)
    await client.revoke_node(found.host_id, control_only=control_only)
    print_done(done, as_json)
