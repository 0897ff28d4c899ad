"""The commands that archive, restore and delete a chat."""

import click

from pilothouse.cli.arguments.naming import chat_named
from pilothouse.cli.arguments.options import (
    example,
    home_option,
    json_option,
    key_argument,
)
from pilothouse.cli.arguments.remote import print_done, with_client
from pilothouse.cli.terminal.confirming import confirm, yes_option
from pilothouse.cli.terminal.style import program, short_id
from pilothouse.client.client import Client
from pilothouse.protocol.chat import Chat


@click.command(epilog=example("pilothouse chats archive 7c41d2be"))
@key_argument
@home_option
@json_option
@with_client()
async def archive(client: Client, key: str, home: str | None, as_json: bool) -> None:
    """Take a chat out of the lists, until you restore it.

    Its work is not stopped, and its session in Codex is not archived.
    """
    await _set_archived(client, key, home, as_json, archived=True)


@click.command(epilog=example("pilothouse chats unarchive 7c41d2be"))
@key_argument
@home_option
@json_option
@with_client()
async def unarchive(client: Client, key: str, home: str | None, as_json: bool) -> None:
    """Restore an archived chat."""
    await _set_archived(client, key, home, as_json, archived=False)


@click.command(hidden=True, epilog=example("pilothouse chats hide 7c41d2be"))
@key_argument
@home_option
@click.option("--undo", is_flag=True, help="Restore it.")
@json_option
@with_client()
async def hide(client: Client, key: str, home: str | None, undo: bool, as_json: bool) -> None:
    """The former name of `archive` and, with --undo, of `unarchive`."""
    await _set_archived(client, key, home, as_json, archived=not undo)


async def _set_archived(
    client: Client, key: str, home: str | None, as_json: bool, *, archived: bool
) -> None:
    key = (await chat_named(client, key, home)).key
    await client.hide_chat(key, hidden=archived)
    undo = f"{program()} chats unarchive {short_id(key)}"
    print_done(f"Archived. To restore it: {undo}" if archived else "Restored.", as_json)


@click.command(epilog=example("pilothouse chats delete 7c41d2be"))
@key_argument
@home_option
@yes_option
@json_option
@with_client()
async def delete(client: Client, key: str, home: str | None, yes: bool, as_json: bool) -> None:
    """Delete a chat and its messages, for good.

    Your sessions in Codex stay as they are. So a chat that is stored in Codex can be deleted only
    if it never started, or once its session there is archived or gone.
    """
    chat = await chat_named(client, key, home)
    if chat.model_locked:
        await _confirm_deletion(chat, "Your sessions in Codex stay as they are.", yes=yes)
        await client.discard_chat(chat.key)
    else:
        also = "All that Pilothouse stores of it goes, even turns taken in a terminal."
        await _confirm_deletion(chat, also, yes=yes)
        await client.delete_chat(chat.key)
    print_done("Deleted.", as_json)


@click.command(hidden=True, epilog=example("pilothouse chats discard 7c41d2be"))
@key_argument
@home_option
@yes_option
@json_option
@with_client()
async def discard(client: Client, key: str, home: str | None, yes: bool, as_json: bool) -> None:
    """As `delete`, but only for a chat that is stored in Codex."""
    chat = await chat_named(client, key, home)
    await _confirm_deletion(chat, yes=yes)
    await client.discard_chat(chat.key)
    print_done("Deleted.", as_json)


async def _confirm_deletion(chat: Chat, effect: str = "", *, yes: bool) -> None:
    effect += " Its worktree goes too, unless that holds work." * chat.in_worktree
    await confirm(f'Delete "{chat.display_name}" and its messages for good?', effect, yes=yes)
