"""`pilothouse deny`: turning down what waits."""

import click

from pilothouse.cli.arguments.options import example, json_option
from pilothouse.cli.arguments.remote import print_done, with_client
from pilothouse.cli.terminal.requests import subject
from pilothouse.cli.waiting.requests import request_named
from pilothouse.client.client import Client
from pilothouse.protocol.requests import Question


@click.command(epilog=example("pilothouse deny 3fa85c10"))
@click.argument("request_id", metavar="ID")
@json_option
@with_client()
async def deny(client: Client, request_id: str, as_json: bool) -> None:
    """Deny an approval, or decline a question.

    The turn goes on without it. ID is its id, as `pilothouse inbox` shows it, or any unique start
    or end of it.
    """
    waiting = await request_named(client, request_id)
    if isinstance(waiting, Question):
        await client.answer(waiting.id, None)
        print_done(f"Declined: {subject(waiting)}", as_json)
    else:
        await client.decide(waiting.id, "deny")
        print_done(f"Denied: {subject(waiting)}", as_json)
