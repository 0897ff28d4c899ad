"""`pilothouse approve`: allowing what waits."""

import click

from pilothouse.cli.arguments.options import example, json_option
from pilothouse.cli.arguments.remote import print_done, with_client
from pilothouse.cli.terminal.requests import subject
from pilothouse.cli.terminal.style import program, short_id
from pilothouse.cli.waiting.requests import request_named
from pilothouse.client.client import Client
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.requests import Question


@click.command(epilog=example("pilothouse approve 3fa85c10"))
@click.argument("request_id", metavar="ID")
@click.option("--always", is_flag=True, help="Allow the same again in this chat, unasked.")
@json_option
@with_client()
async def approve(client: Client, request_id: str, always: bool, as_json: bool) -> None:
    """Allow an approval that waits.

    ID is its id, as `pilothouse inbox` shows it, or any unique start or end of it.
    """
    waiting = await request_named(client, request_id)
    if isinstance(waiting, Question):
        command = f"{program()} answer {short_id(waiting.id)} ANSWER"
        raise RefusedError(Reason.BAD_PARAMS, f"That is a question. Answer it with: {command}")
    await client.decide(waiting.id, "allow-always" if always else "allow-once")
    print_done(f"Allowed{', always in this chat' * always}: {subject(waiting)}", as_json)
