"""The commands that make a chat."""

from functools import partial

import click

from pilothouse.cli.arguments.naming import chat_named, folder_on, host_named
from pilothouse.cli.arguments.options import (
    TypedPath,
    example,
    home_option,
    json_option,
    key_argument,
    machine_option,
    with_changes_option,
)
from pilothouse.cli.arguments.remote import print_json, with_client
from pilothouse.cli.chatting import runs
from pilothouse.cli.chatting.new_chat import AGENT, home_named
from pilothouse.cli.codex import branching, moving
from pilothouse.cli.terminal.style import aside, program, short_id
from pilothouse.client.client import Client
from pilothouse.protocol.chat import HistoryKind
from pilothouse.text import one_line, printable


@click.command(
    epilog=example("pilothouse chats new --cwd ~/src/parser", "pilothouse chats new --home work")
)
@click.option(
    "--cwd",
    type=TypedPath(readable=False),
    metavar="FOLDER",
    help="Work here, not in the machine's default folder.",
)
@machine_option(help="Run it on this machine, not on the gateway.")
@click.option("--model", metavar="MODEL", help="One of the models that Codex lists.")
@click.option(
    "--home",
    metavar="HOME",
    help="`user` for your own Codex, a Codex home's id, or `agent` for a separate Codex, which is "
    "the default.",
)
@click.option(
    "--worktree",
    is_flag=True,
    help="Work in a new Git worktree of the repository at --cwd, or in the current folder.",
)
@with_changes_option
@json_option
@with_client()
async def new(
    client: Client,
    cwd: str | None,
    host: str | None,
    model: str | None,
    home: str | None,
    worktree: bool,
    with_changes: bool,
    as_json: bool,
) -> None:
    """Make a chat, and print its key."""
    host_id = await host_named(client, host)
    worktree |= with_changes
    folder = (folder_on(host_id, cwd or "") or None) if cwd or worktree else None
    place = await home_named(client, host_id, home or AGENT)
    key = await client.create_chat(
        cwd=folder,
        model=model or None,
        host_id=host_id,
        worktree=worktree,
        with_changes=with_changes,
        **place,
    )
    if as_json:
        print_json({"key": key})
    else:
        click.echo(printable(key))
        for message in (await client.history(key)).messages if worktree else ():
            aside(one_line(message.text))
        aside(f"Talk to it with: {program()} chat {short_id(key)}")


@click.command(
    epilog=example(
        "pilothouse chats branch 7c41d2be --worktree",
        "pilothouse chats branch 7c41d2be --to Server",
        'pilothouse chats branch 7c41d2be --before last "Use a table instead"',
    )
)
@key_argument
@click.argument("words", nargs=-1, metavar="[MESSAGE]")
@click.option(
    "--before",
    metavar="TURN",
    help="Leave out this turn and all after it: `last`, or a number or a run from `chats turns`.",
)
@click.option(
    "--cwd",
    type=TypedPath(readable=False),
    metavar="FOLDER",
    help="Work here, not in the chat's folder. With --worktree, make it here.",
)
@click.option("--worktree", is_flag=True, help="Work in a new Git worktree.")
@with_changes_option
@moving.options
@branching.options
@home_option
@json_option
@with_client()
async def branch(
    client: Client,
    key: str,
    words: tuple[str, ...],
    before: str | None,
    cwd: str | None,
    worktree: bool,
    with_changes: bool,
    to: str | None,
    dry_run: bool,
    model: str | None,
    provider: str | None,
    history: HistoryKind | None,
    home: str | None,
    as_json: bool,
) -> None:
    """Make a new chat from a chat, and print its key.

    With MESSAGE it takes a turn there instead, as `pilothouse chat` does. So `--before` and a
    MESSAGE edit an earlier message and send it again. The first chat stays as it is.
    """
    if words and not "".join(words).strip():
        raise click.UsageError("The MESSAGE is empty. Write something, or leave it out.")
    parent = await chat_named(client, key, home)
    to_host_id = await moving.destination(client, to, dry_run=dry_run)
    run_id = None if before is None else await runs.run_named(client, parent.key, before)
    fork = partial(
        client.branch_chat,
        parent.key,
        before_run=run_id,
        worktree=worktree or with_changes,
        with_changes=with_changes,
    )
    folder = folder_on(to_host_id or parent.host_id, cwd) if cwd else None
    choices = branching.choices(to_host_id, folder, model, provider, history)
    if to_host_id:
        origin = {"session_key": parent.key, "before_run_id": run_id}
        chat, notices = await moving.make(
            client, fork, choices, origin=origin, dry_run=dry_run, as_json=as_json
        )
    else:
        chat, notices = await branching.make(client, fork, choices, as_json=as_json)
    if as_json and not words:
        branching.print_as_json(chat, notices)
        return
    if not words:
        click.echo(printable(chat.key))
    for text in notices:
        aside(one_line(text))
    aside(f"Talk to the branch with: {program()} chat {short_id(chat.key)}")
    if words:
        from pilothouse.cli.chatting.one_turn import take_one_turn  # No other here needs it.

        await take_one_turn(client, chat, " ".join(words), as_json=as_json)
