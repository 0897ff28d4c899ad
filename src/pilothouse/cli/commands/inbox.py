"""`pilothouse inbox`: what waits for the operator."""

import click

from pilothouse.cli.arguments.options import example, json_option
from pilothouse.cli.arguments.remote import print_json, with_client
from pilothouse.cli.terminal.requests import card
from pilothouse.cli.waiting.requests import waiting_requests
from pilothouse.client.client import Client


@click.command(epilog=example("pilothouse inbox", "pilothouse inbox --json"))
@json_option
@with_client()
async def inbox(client: Client, as_json: bool) -> None:
    """List the approvals and questions that wait.

    They are from every machine, oldest first. A terminal session's are here while Away is on.
    """
    requests = await waiting_requests(client)
    if as_json:
        print_json({"requests": requests})
    else:
        click.echo("\n\n".join(map(card, requests)) or "Nothing waits for you.")
