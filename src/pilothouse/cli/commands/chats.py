"""`pilothouse chats`: listing, making and tidying chats."""

import click

from pilothouse.cli.arguments.naming import chat_named, folder_on, host_named
from pilothouse.cli.arguments.options import TypedPath, example, home_option, json_option
from pilothouse.cli.arguments.remote import print_done, print_json, with_client
from pilothouse.cli.chatting.new_chat import AGENT, home_named
from pilothouse.cli.terminal import listing
from pilothouse.cli.terminal.confirming import confirm, yes_option
from pilothouse.cli.terminal.style import aside, program, short_id
from pilothouse.client.client import Client
from pilothouse.text import one_line, printable

_key_argument = click.argument("key")


@click.group(epilog=example("pilothouse chats list", "pilothouse chats new --cwd ."))
def chats() -> None:
    """List, make, rename, hide, hand back, discard and delete chats.

    KEY is a chat's key or its source thread's id, or a unique start or end of either.
    """


@chats.command(name="list", epilog=example("pilothouse chats list --search parser"))
@click.option("--search", metavar="TEXT", help="Only chats with this in their name.")
@click.option("--hidden", is_flag=True, help="Include the hidden chats.")
@click.option("--limit", type=click.IntRange(1, 1000), default=50, help="Rows; 50 by default.")
@json_option
@with_client()
async def list_(
    client: Client, search: str | None, hidden: bool, limit: int, as_json: bool
) -> None:
    """List chats, newest activity first."""
    found = await client.list_chats(search=search, limit=limit, include_hidden=hidden)
    if as_json:
        print_json(found)
    elif found.sessions:
        click.echo("\n".join(listing.chat_table(found.sessions)))
        if found.has_more:
            aside("There are more. Raise `--limit`, or use `--search`.")
    else:
        click.echo("No name matches." if search else f"No chats. Start one with: {program()} chat")
        if not hidden and (await client.list_chats(search=search, include_hidden=True)).sessions:
            aside("Add `--hidden` to see the hidden ones.")


@chats.command(
    epilog=example("pilothouse chats new --cwd ~/src/parser", "pilothouse chats new --home work")
)
@click.option(
    "--cwd",
    type=TypedPath(readable=False),
    metavar="FOLDER",
    help="Work here, not in the machine's default folder.",
)
@click.option("--host", metavar="ID", help="Run it on this machine, not on the gateway's.")
@click.option("--model", metavar="MODEL", help="One of the models that Codex lists.")
@click.option(
    "--home",
    metavar="HOME",
    help="`agent` makes an ordinary chat. `user`, or a home's id, makes a supervised one there.",
)
@json_option
@with_client()
async def new(
    client: Client,
    cwd: str | None,
    host: str | None,
    model: str | None,
    home: str | None,
    as_json: bool,
) -> None:
    """Make a chat, by default an ordinary one, and print its key."""
    host_id = await host_named(client, host)
    folder = folder_on(host_id, cwd) if cwd else None
    place = await home_named(client, host_id, home or AGENT)
    key = await client.create_chat(cwd=folder, model=model or None, host_id=host_id, **place)
    if as_json:
        print_json({"key": key})
    else:
        click.echo(printable(key))
        aside(f"Talk to it with: {program()} chat {short_id(key)}")


@chats.command(epilog=example('pilothouse chats rename 7c41d2be "Parser rewrite"'))
@_key_argument
@home_option
@click.argument("words", nargs=-1, required=True, metavar="NAME")
@json_option
@with_client()
async def rename(
    client: Client, key: str, home: str | None, words: tuple[str, ...], as_json: bool
) -> None:
    """Rename a chat. An empty NAME gives it its own name back."""
    key = (await chat_named(client, key, home)).key
    await client.rename_chat(key, " ".join(words))
    print_done(f"Its name is now: {one_line((await client.get_chat(key)).display_name)}", as_json)


@chats.command(epilog=example("pilothouse chats hide 7c41d2be"))
@_key_argument
@home_option
@click.option("--undo", is_flag=True, help="Put it back in the list.")
@json_option
@with_client()
async def hide(client: Client, key: str, home: str | None, undo: bool, as_json: bool) -> None:
    """Take a chat out of the list, and keep it."""
    key = (await chat_named(client, key, home)).key
    await client.hide_chat(key, hidden=not undo)
    hidden = f"Hidden. To undo that: {program()} chats hide {short_id(key)} --undo"
    print_done("It is back in the list." if undo else hidden, as_json)


@chats.command(epilog=example("pilothouse chats release 7c41d2be"))
@_key_argument
@home_option
@json_option
@with_client()
async def release(client: Client, key: str, home: str | None, as_json: bool) -> None:
    """Hand a chat's thread back, and print its `codex resume` command.

    Turns that you take there appear in the chat. Quit that Codex to go on here.
    """
    released = await client.release_chat((await chat_named(client, key, home)).key)
    if as_json:
        print_json(released)
    else:
        aside(f"The thread is free. On {one_line(released.host_label)}, run:")
        click.echo(printable(released.command))


@chats.command(epilog=example("pilothouse chats discard 7c41d2be"))
@_key_argument
@home_option
@yes_option
@json_option
@with_client()
async def discard(client: Client, key: str, home: str | None, yes: bool, as_json: bool) -> None:
    """Drop a supervised chat that never started or lost its thread."""
    chat = await chat_named(client, key, home)
    await confirm(f'Discard "{chat.display_name}" and its messages for good?', yes=yes)
    await client.discard_chat(chat.key)
    print_done("Discarded.", as_json)


@chats.command(epilog=example("pilothouse chats delete 7c41d2be"))
@_key_argument
@home_option
@yes_option
@json_option
@with_client()
async def delete(client: Client, key: str, home: str | None, yes: bool, as_json: bool) -> None:
    """Delete an ordinary chat and its messages, for good."""
    chat = await chat_named(client, key, home)
    if not chat.model_locked:  # The gateway refuses that, so there is nothing to ask.
        also = "A thread that it made in the agent's home goes too, with turns taken in a terminal."
        await confirm(f'Delete "{chat.display_name}" and its messages for good?', also, yes=yes)
    await client.delete_chat(chat.key)
    print_done("Deleted.", as_json)
