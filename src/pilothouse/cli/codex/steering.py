"""The commands that step into a turn which another client of a shared App Server runs."""

import click

from pilothouse.cli.arguments.options import example, home_option, json_option
from pilothouse.cli.arguments.remote import print_done, with_client
from pilothouse.cli.codex.locating import acting_host_option, locate_to_act, thread_argument
from pilothouse.client.client import Client


@click.command(epilog=example('pilothouse codex steer 5e1f09ac "Leave the tests alone"'))
@thread_argument
@click.argument("words", nargs=-1, required=True, metavar="MESSAGE")
@acting_host_option
@home_option
@json_option
@with_client()
async def steer(
    client: Client,
    thread: str,
    words: tuple[str, ...],
    host: str | None,
    home: str | None,
    as_json: bool,
) -> None:
    """Add a message to a turn on a shared App Server.

    It never starts a turn, and approvals stay with the session's own client.
    """
    if not (message := " ".join(words)).strip():
        raise click.UsageError("The MESSAGE is empty. Write something to add.")
    found = await locate_to_act(client, thread, host, home)
    await client.steer_thread(**found, message=message)
    print_done("Added to the running turn.", as_json)


@click.command(epilog=example("pilothouse codex interrupt 5e1f09ac"))
@thread_argument
@acting_host_option
@home_option
@json_option
@with_client()
async def interrupt(
    client: Client, thread: str, host: str | None, home: str | None, as_json: bool
) -> None:
    """Stop a turn on a shared App Server."""
    found = await locate_to_act(client, thread, host, home)
    await client.interrupt_thread(**found)
    print_done("Interrupted.", as_json)
