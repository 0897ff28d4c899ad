"""The commands that discard a branch, and archive or watch a thread."""

import shlex
from functools import partial

import click

from pilothouse.cli.arguments.naming import branches_of
from pilothouse.cli.arguments.options import example, home_option, json_option
from pilothouse.cli.arguments.remote import print_done, with_client
from pilothouse.cli.codex import asking
from pilothouse.cli.codex.locating import (
    Located,
    acting_host_option,
    host_option,
    locate,
    locate_any,
    locate_to_act,
    thread_argument,
    with_other_agent,
)
from pilothouse.cli.terminal.confirming import confirm, yes_option
from pilothouse.cli.terminal.keyboard import at_terminal
from pilothouse.cli.terminal.style import program, short_id
from pilothouse.client.client import Client
from pilothouse.errors import PilothouseError, Reason, RefusedError
from pilothouse.protocol.catalog import other_agent
from pilothouse.protocol.chat import Chat
from pilothouse.text import printable


@click.command(hidden=True, epilog=example("pilothouse codex discard 5e1f09ac"))
@thread_argument
@acting_host_option
@home_option
@yes_option
@json_option
@with_client()
async def discard(
    client: Client, thread: str, host: str | None, home: str | None, yes: bool, as_json: bool
) -> None:
    """Delete a branch that never started or lost its Codex session.

    This is the session's newest branch. For an older one, use `pilothouse chats delete`.
    """
    found = await locate_to_act(client, thread, host, home)
    chat = await _only_branch(client, found) if at_terminal() else None
    name = f'"{chat.display_name}"' if chat else "this session's newest branch"
    await confirm(f"Delete {name} and its messages for good?", yes=yes)
    if chat:
        await client.discard_chat(chat.key)  # That one, even if a newer one was made meanwhile.
    else:
        await client.discard_branch(**found)
    print_done("Deleted the branch. The original session is as it was.", as_json)


async def _only_branch(client: Client, found: Located) -> Chat | None:
    """Of several, only their host knows which is the newest."""
    chats = await branches_of(client, found["host_id"], found["thread"], found["home_id"])
    chats = [chat for chat in chats if not chat.moved_from]
    return chats[0] if len(chats) == 1 else None


@click.command(epilog=example("pilothouse codex archive 5e1f09ac --confirm-no-other-runner"))
@thread_argument
@acting_host_option
@home_option
@click.option(
    "--confirm-no-other-runner",
    is_flag=True,
    help="You have made sure that no other Codex client runs this session. Pilothouse cannot see "
    "them all, and one could start between its checks and the archive.",
)
@click.option(
    "--include-descendants", is_flag=True, help="Archive the sessions it spawned too, unasked."
)
@json_option
@with_client()
async def archive(
    client: Client,
    thread: str,
    host: str | None,
    home: str | None,
    confirm_no_other_runner: bool,
    include_descendants: bool,
    as_json: bool,
) -> None:
    """Archive a session in Codex."""
    found = await locate_to_act(client, thread, host, home)
    archive_with = partial(
        client.archive_thread,
        **found,
        confirm_no_other_runner=confirm_no_other_runner,
    )
    try:
        await archive_with()
    except RefusedError as error:
        if agent := other_agent((await with_other_agent(client, found))["home_id"]):
            raise RefusedError(Reason.SESSION_READ_ONLY, f"{agent} has no archive.") from None
        may_go_on = include_descendants or (at_terminal() and not as_json)
        if error.reason != Reason.HAS_DESCENDANTS or not may_go_on:
            raise
        shown = await client.list_descendants(**found)
        asking.show_descendants(shown)
        if not (include_descendants or await asking.agrees("Archive them all?")):
            raise PilothouseError("Nothing was archived.") from None
        await archive_with(descendants=[each.thread_id for each in shown])
    place = [*(["--machine", host] if host else []), *(["--home", home] if home else [])]
    undo = printable(
        f"{program()} codex unarchive {shlex.join([short_id(found['thread']), *place])}"
    )
    print_done(f"Archived. To restore it: {undo}", as_json)


@click.command(epilog=example("pilothouse codex unarchive 5e1f09ac"))
@thread_argument
@acting_host_option
@home_option
@json_option
@with_client()
async def unarchive(
    client: Client, thread: str, host: str | None, home: str | None, as_json: bool
) -> None:
    """Restore an archived session."""
    found = await locate_any(client, thread, host, home, to_act=True)
    await client.unarchive_thread(**found)
    print_done("Restored.", as_json)


@click.command(epilog=example("pilothouse codex watch 5e1f09ac"))
@thread_argument
@host_option
@home_option
@click.option("--undo", is_flag=True, help="Stop watching it.")
@json_option
@with_client()
async def watch(
    client: Client, thread: str, host: str | None, home: str | None, undo: bool, as_json: bool
) -> None:
    """Have the gateway notify you when a running session finishes."""
    found = await with_other_agent(client, await locate(client, thread, host, home))
    await client.watch_thread(**found, watching=not undo)
    promise = "When it finishes you are notified, or else the page tells you under Needs you."
    print_done("No longer watching." if undo else f"Watching. {promise}", as_json)
