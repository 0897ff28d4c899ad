"""The commands that list chats and their turns."""

import click

from pilothouse.cli.arguments.naming import chat_named
from pilothouse.cli.arguments.options import (
    Renamed,
    example,
    home_option,
    json_option,
    key_argument,
)
from pilothouse.cli.arguments.remote import print_json, with_client
from pilothouse.cli.chatting import runs
from pilothouse.cli.terminal import listing
from pilothouse.cli.terminal.style import aside, program
from pilothouse.client.client import Client


@click.command(name="list", epilog=example("pilothouse chats list --search parser"))
@click.option("--search", metavar="TEXT", help="Only chats with this in their name.")
@click.option("--archived", "--hidden", cls=Renamed, is_flag=True, help="Include archived chats.")
@click.option("--limit", type=click.IntRange(1, 1000), default=50, help="Rows; 50 by default.")
@json_option
@with_client()
async def list_(
    client: Client, search: str | None, archived: bool, limit: int, as_json: bool
) -> None:
    """List chats, newest activity first."""
    found = await client.list_chats(search=search, limit=limit, include_hidden=archived)
    if as_json:
        print_json(found)
    elif found.sessions:
        click.echo("\n".join(listing.chat_table(found.sessions)))
        if found.has_more:
            aside("There are more. Raise `--limit`, or use `--search`.")
    else:
        click.echo("No name matches." if search else f"No chats. Start one with: {program()} chat")
        if not archived and (await client.list_chats(search=search, include_hidden=True)).sessions:
            aside("Add `--archived` to see the archived ones.")


@click.command(epilog=example("pilothouse chats turns 7c41d2be"))
@key_argument
@home_option
@json_option
@with_client()
async def turns(client: Client, key: str, home: str | None, as_json: bool) -> None:
    """List a chat's turns, for `branch`, `diff` and `restore`."""
    key = (await chat_named(client, key, home)).key
    prompts = await runs.prompts_of(client, key)
    if as_json:
        numbered = enumerate(prompts, start=1)
        print_json(
            {"turns": [{"number": n, "runId": m.run_id, "message": m.text} for n, m in numbered]}
        )
    elif prompts:
        click.echo("\n".join(listing.prompt_table(prompts, await runs.files_changed(client, key))))
    else:
        click.echo("It has taken no turn yet.")
