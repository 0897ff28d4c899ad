"""The commands that change a chat, stop its background work or hand it back."""

import click

from pilothouse.cli.arguments.naming import chat_named, folder_on
from pilothouse.cli.arguments.options import (
    TypedPath,
    example,
    home_option,
    json_option,
    key_argument,
)
from pilothouse.cli.arguments.remote import print_done, print_json, with_client
from pilothouse.cli.chatting import background
from pilothouse.cli.terminal.confirming import confirm, yes_option
from pilothouse.cli.terminal.keyboard import at_terminal
from pilothouse.cli.terminal.style import aside
from pilothouse.client.client import Client
from pilothouse.text import one_line, printable


@click.command(epilog=example('pilothouse chats rename 7c41d2be "Parser rewrite"'))
@key_argument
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


@click.command(epilog=example("pilothouse chats move 7c41d2be ~/src/parser"))
@key_argument
@click.argument("folder", type=TypedPath(readable=False))
@home_option
@json_option
@with_client()
async def move(client: Client, key: str, folder: str, home: str | None, as_json: bool) -> None:
    """Have a chat work in another folder, and keep its turns.

    This is for a project that was renamed or moved. It moves no files. To go on at another machine,
    use `chats branch --to`.
    """
    if not folder:
        raise click.UsageError("FOLDER is empty. Give the folder to work in.")
    chat = await chat_named(client, key, home)
    await client.move_chat(chat.key, folder_on(chat.host_id, folder))
    print_done(f"It now works in {one_line((await client.get_chat(chat.key)).cwd)}.", as_json)


@click.command(
    name="background",
    epilog=example(
        "pilothouse chats background 7c41d2be", "pilothouse chats background 7c41d2be --stop all"
    ),
)
@key_argument
@click.option(
    "--stop", metavar="ID", help="End a command, stop a sub-agent or pause a goal, or `all`."
)
@home_option
@json_option
@with_client()
async def background_(
    client: Client, key: str, stop: str | None, home: str | None, as_json: bool
) -> None:
    """List or stop a chat's commands, sub-agents and goal."""
    key = (await chat_named(client, key, home)).key
    alive = await client.list_background(key)
    for work in [] if stop is None else background.named(alive, stop):
        if work in alive:  # It may have ended with the one before.
            alive = await client.stop_background(key, work.id)
        aside(f"Stopped the {background.described(work)}")
    if as_json:
        print_json({"background": alive})
    else:
        click.echo("\n".join(background.table(alive)) or "Nothing is alive in it.")


@click.command(epilog=example("pilothouse chats release 7c41d2be"))
@key_argument
@home_option
@yes_option
@json_option
@with_client()
async def release(client: Client, key: str, home: str | None, yes: bool, as_json: bool) -> None:
    """Hand a chat back, and print its `codex resume` command.

    That ends its background commands, sub-agents and goal. Turns that you take there appear in
    the chat. Quit that Codex to go on here.
    """
    key = (await chat_named(client, key, home)).key
    if at_terminal() and not yes and (alive := await client.list_background(key)):
        background.show("Handing it back ends:", alive)
        await confirm("Hand it back?", yes=yes)
    released = await client.release_chat(key)
    if as_json:
        print_json(released)
    else:
        background.show("Ended:", released.ended)
        aside(f"The session is handed back. On {one_line(released.host_label)}, run:")
        click.echo(printable(released.command))
