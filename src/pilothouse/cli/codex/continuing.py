"""The commands that branch a thread, and list its branches."""

import shlex
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import PurePath

import click

from pilothouse.cli.arguments.naming import branches_of, folder_on, host_named
from pilothouse.cli.arguments.options import (
    TypedPath,
    example,
    home_option,
    json_option,
    with_changes_option,
)
from pilothouse.cli.arguments.remote import print_json, with_client
from pilothouse.cli.chatting.chat_host import is_remote
from pilothouse.cli.codex import branching, moving
from pilothouse.cli.codex.locating import (
    Located,
    acting_host_option,
    host_option,
    locate,
    locate_any,
    place_options,
    thread_argument,
    turn_named,
)
from pilothouse.cli.terminal import listing
from pilothouse.cli.terminal.style import aside, program, short_id
from pilothouse.client.client import Client
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.catalog import CATALOG_ID
from pilothouse.protocol.chat import Chat, HistoryKind
from pilothouse.text import one_line, printable


@click.command(
    name="continue",
    epilog=example(
        "pilothouse codex continue 5e1f09ac",
        "pilothouse codex continue 5e1f09ac --at-turn 90b7e3d1 --worktree",
        "pilothouse codex continue 5e1f09ac --to Server",
    ),
)
@thread_argument
@acting_host_option
@home_option
@click.option(
    "--cwd",
    type=TypedPath(readable=False),
    help="Work here, not in the session's own folder. With --worktree, make it here.",
)
@click.option("--fresh", is_flag=True, help="Make a new branch even if the session has one.")
@click.option(
    "--at-turn",
    metavar="TURN",
    help="Make a new branch that ends with this turn, as `show` names it.",
)
@click.option("--worktree", is_flag=True, help="Make a new branch, in a new Git worktree.")
@with_changes_option
@moving.options
@branching.options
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
    with_changes: bool,
    to: str | None,
    dry_run: bool,
    model: str | None,
    provider: str | None,
    history: HistoryKind | None,
    as_json: bool,
) -> None:
    """Branch a session, and print its chat's key.

    The session itself is never resumed or changed. If it has branches that have all of it, this
    gives the one that was used last.
    """
    worktree |= with_changes
    to_host_id = await moving.destination(client, to, dry_run=dry_run)
    async with _pointing_to_a_move(client, thread, None if to else host):
        if to and not host:  # The machine that acts is named, so the session may be on any.
            found = await locate(client, thread, host, home)
        else:
            found = await locate_any(client, thread, host, home, to_act=True)
        folder = folder_on(to_host_id or found["host_id"], cwd) if cwd else None
        turn_id = None if at_turn is None else await turn_named(client, found, at_turn)
        branch = partial(
            client.continue_thread,
            **found,
            fresh=fresh,
            at_turn=turn_id,
            worktree=worktree,
            with_changes=with_changes,
        )
        choices = branching.choices(to_host_id, folder, model, provider, history)
        if to_host_id:
            origin = {
                "host_id": found["host_id"],
                "thread_id": found["thread"],
                "source_home_id": found["home_id"],
                "at_turn": turn_id,
            }
            chat, notices = await moving.make(
                client, branch, choices, origin=origin, dry_run=dry_run, as_json=as_json
            )
        else:
            chat, notices = await branching.make(client, branch, choices, as_json=as_json)
    if as_json:
        branching.print_as_json(chat, notices)
        return
    click.echo(printable(chat.key))
    for text in notices:
        aside(one_line(text))
    if is_remote(chat):
        aside(one_line(f"It runs on {chat.host_label}, in {chat.cwd}."))
    # Only a node knows what a path such as `~/src` comes to there.
    named = PurePath(folder) if folder and not (worktree or to) else None
    if named and named.is_absolute() and named != PurePath(chat.cwd):
        words = shlex.join(["chats", "move", short_id(chat.key), str(named)])
        aside(one_line(f"To take it there, with its turns: {program()} {words}"))
    elif chat.newer_than_branch:
        aside("Add `--fresh` for a branch of the session as it is now.")
    if not to and await _is_read_only_beside_source(client, found, chat):
        aside("Add `--worktree` for a branch that can write, in a folder of its own.")
    aside(f"Talk to it with: {program()} chat {short_id(chat.key)}")


@click.command(epilog=example("pilothouse codex branches 5e1f09ac"))
@thread_argument
@host_option
@home_option
@json_option
@with_client()
async def branches(
    client: Client, thread: str, host: str | None, home: str | None, as_json: bool
) -> None:
    """List a session's branches, the last used first."""
    found = await locate_any(client, thread, host, home)
    chats, usual = await branches_of(client, found["host_id"], found["thread"], home), None
    try:
        usual = (await client.get_thread(**found)).session_key
    except RefusedError:
        if not chats:  # They outlast their source, and can be read while its host is offline.
            raise
    if as_json:
        print_json({"sessions": chats} | ({"sessionKey": usual} if usual else {}))
    elif chats:
        click.echo("\n".join(listing.chat_table(chats)))
        opens = f"opens {short_id(usual)}" if usual else "makes a new one"
        aside(f"`{program()} codex continue` {opens}.")
    else:
        words = shlex.join(["codex", "continue", short_id(found["thread"]), *place_options(found)])
        click.echo(one_line(f"No branches. Make one with: {program()} {words}"))


@asynccontextmanager
async def _pointing_to_a_move(client: Client, thread: str, host: str | None) -> AsyncIterator[None]:
    """`--machine` is easily taken to say where the branch is to be made."""
    try:
        yield
    except RefusedError as error:
        if not host or error.reason != Reason.NOT_FOUND:
            raise
        try:
            host_id, thread_id = await client.locate_thread(thread)
            page = await client.read_thread(thread_id, host_id=host_id, limit=1)
        except RefusedError:
            raise error from None
        if page.catalog_id != CATALOG_ID or host_id == await host_named(client, host):
            raise
        command = shlex.join(["codex", "continue", short_id(thread_id), "--to", host])
        words = f"That session is on {page.label}. To take it to {host}: {program()} {command}"
        raise RefusedError(Reason.NOT_FOUND, words) from None


async def _is_read_only_beside_source(client: Client, source: Located, chat: Chat) -> bool:
    """A branch starts read-only while its source runs in the same folder."""
    if chat.sandbox == "read-only":
        with suppress(RefusedError):
            row = await client.get_thread(**source)
            return row.activity == "running" and row.cwd == chat.cwd
    return False
