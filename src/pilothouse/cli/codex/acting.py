"""The commands that branch, archive or watch a thread."""

import shlex
from contextlib import suppress
from functools import partial
from pathlib import PurePath

import click

from pilothouse.cli.arguments.naming import folder_on
from pilothouse.cli.arguments.options import TypedPath, example, home_option, json_option
from pilothouse.cli.arguments.remote import print_done, print_json, with_client
from pilothouse.cli.chatting.chat_host import is_remote
from pilothouse.cli.codex import asking
from pilothouse.cli.codex.locating import (
    Located,
    acting_host_option,
    host_option,
    locate,
    locate_to_act,
    thread_argument,
    turn_named,
)
from pilothouse.cli.terminal.confirming import confirm, yes_option
from pilothouse.cli.terminal.keyboard import at_terminal
from pilothouse.cli.terminal.style import aside, program, short_id
from pilothouse.client.client import Client
from pilothouse.errors import PilothouseError, Reason, RefusedError
from pilothouse.protocol.chat import Chat
from pilothouse.text import one_line, printable

_MOST_NOTICES = 10


@click.command(
    name="continue",
    epilog=example(
        "pilothouse codex continue 5e1f09ac",
        "pilothouse codex continue 5e1f09ac --at-turn 90b7e3d1 --worktree",
    ),
)
@thread_argument
@acting_host_option
@home_option
@click.option(
    "--cwd",
    type=TypedPath(readable=False),
    help="Work here, not in the thread's own folder. With --worktree, make it here.",
)
@click.option("--fresh", is_flag=True, help="Make a new branch even if the thread has one.")
@click.option(
    "--at-turn",
    metavar="TURN",
    help="Make a new branch that ends with this turn, as `codex show` names it.",
)
@click.option("--worktree", is_flag=True, help="Make a new branch, in a new Git worktree.")
@click.option(
    "--provider",
    metavar="NAME",
    help="The model provider that gets the thread's history. It is needed when Codex's default "
    "is not the thread's own.",
)
@json_option
@with_client()
async def continue_(
    client: Client,
    thread: str,
    host: str | None,
    home: str | None,
    cwd: str | None,
    fresh: bool,
    at_turn: str | None,
    worktree: bool,
    provider: str | None,
    as_json: bool,
) -> None:
    """Branch a thread, and print its chat's key.

    The thread itself is never resumed or changed.
    """
    found = await locate_to_act(client, thread, host, home)
    folder = folder_on(found["host_id"], cwd) if cwd else None
    turn_id = None if at_turn is None else await turn_named(client, found, at_turn)
    branch = partial(
        client.continue_thread,
        **found,
        cwd=folder,
        fresh=fresh,
        at_turn=turn_id,
        worktree=worktree,
    )
    try:
        key = await branch(provider=provider)
    except RefusedError as error:
        if error.reason != Reason.PROVIDER_DIFFERS or as_json or not at_terminal():
            raise
        key = await branch(provider=await asking.provider(error))
    if as_json:
        print_json({"sessionKey": key})
        return
    click.echo(printable(key))
    chat = await client.get_chat(key)
    is_new = chat.state == "pending"
    for text in await _notices(client, key) if is_new else ():
        aside(one_line(text))
    if is_remote(chat):
        aside(one_line(f"It runs on {chat.host_label}, in {chat.cwd}."))
    # Only a node knows what a path such as `~/src` comes to there.
    named = PurePath(folder) if folder and not worktree else None
    if named and named.is_absolute() and named != PurePath(chat.cwd):
        aside(f"It has a chat already, in {one_line(chat.cwd)}. Add `--fresh` for a new one.")
    elif chat.newer_than_branch and not is_new:
        aside("The thread has changed since this branch. Add `--fresh` for a branch of it now.")
    if await _is_read_only_beside_source(client, found, chat):
        aside("Add `--worktree` for a branch that can write, in a folder of its own.")
    aside(f"Talk to it with: {program()} chat {short_id(key)}")


@click.command(epilog=example("pilothouse codex discard 5e1f09ac"))
@thread_argument
@acting_host_option
@home_option
@yes_option
@json_option
@with_client()
async def discard(
    client: Client, thread: str, host: str | None, home: str | None, yes: bool, as_json: bool
) -> None:
    """Drop a branch that never started or lost its thread.

    This is the thread's newest branch. For an older one, use `pilothouse chats discard`.
    """
    found = await locate_to_act(client, thread, host, home)
    chat = await _newest_branch(client, found) if at_terminal() else None
    name = f'"{chat.display_name}"' if chat else "this thread's newest branch"
    await confirm(f"Discard {name} and its messages for good?", yes=yes)
    if chat:
        await client.discard_chat(chat.key)  # That one, even if a newer one was made meanwhile.
    else:
        await client.discard_branch(**found)
    print_done("Discarded the branch. Its source is as it was.", as_json)


async def _newest_branch(client: Client, found: Located) -> Chat | None:
    with suppress(RefusedError):
        if key := (await client.get_thread(**found)).session_key:
            return await client.get_chat(key)
    return None


@click.command(epilog=example("pilothouse codex archive 5e1f09ac --confirm-no-other-runner"))
@thread_argument
@acting_host_option
@home_option
@click.option(
    "--confirm-no-other-runner",
    is_flag=True,
    help="You have made sure that no other Codex client runs this thread. Pilothouse cannot see "
    "them all, and one could start between its checks and the archive.",
)
@click.option(
    "--include-descendants", is_flag=True, help="Archive the threads it spawned too, unasked."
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
    """Archive a thread in Codex."""
    found = await locate_to_act(client, thread, host, home)
    archive_with = partial(
        client.archive_thread,
        **found,
        confirm_no_other_runner=confirm_no_other_runner,
    )
    try:
        await archive_with()
    except RefusedError as error:
        may_go_on = include_descendants or (at_terminal() and not as_json)
        if error.reason != Reason.HAS_DESCENDANTS or not may_go_on:
            raise
        shown = await client.list_descendants(**found)
        asking.show_descendants(shown)
        if not (include_descendants or await asking.agrees("Archive them all?")):
            raise PilothouseError("Nothing was archived.") from None
        await archive_with(descendants=[each.thread_id for each in shown])
    place = [*(["--host", host] if host else []), *(["--home", home] if home else [])]
    undo = printable(
        f"{program()} codex unarchive {shlex.join([short_id(found['thread']), *place])}"
    )
    print_done(f"Archived. To undo that within ten minutes: {undo}", as_json)


@click.command(epilog=example("pilothouse codex unarchive 5e1f09ac"))
@thread_argument
@acting_host_option
@home_option
@json_option
@with_client()
async def unarchive(
    client: Client, thread: str, host: str | None, home: str | None, as_json: bool
) -> None:
    """Undo an archive made in the last ten minutes."""
    found = await locate_to_act(client, thread, host, home)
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
    """Have the gateway notify you when a running thread finishes."""
    found = await locate(client, thread, host, home)
    await client.watch_thread(**found, watching=not undo)
    promise = "When it finishes, the gateway tells its notification channels and open pages."
    print_done("No longer watching." if undo else f"Watching. {promise}", as_json)


async def _notices(client: Client, key: str) -> list[str]:
    """Give what a chat that has not started says of itself, such as what it leaves out."""
    messages = (await client.history(key, limit=_MOST_NOTICES)).messages
    return [each.text for each in messages if each.role == "system" and not each.run_id]


async def _is_read_only_beside_source(client: Client, source: Located, chat: Chat) -> bool:
    """A branch starts read-only while its source runs in the same folder."""
    if chat.sandbox == "read-only":
        with suppress(RefusedError):
            row = await client.get_thread(**source)
            return row.activity == "running" and row.cwd == chat.cwd
    return False
