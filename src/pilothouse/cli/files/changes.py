"""`chats diff`, `chats restore` and `codex diff`."""

import shlex
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

import click

from pilothouse.cli.arguments.naming import chat_named
from pilothouse.cli.arguments.options import example, home_option, json_option, key_argument
from pilothouse.cli.arguments.remote import print_json, with_client
from pilothouse.cli.chatting import runs
from pilothouse.cli.codex.locating import host_option, locate_any, thread_argument
from pilothouse.cli.terminal.diffs import diff_text
from pilothouse.cli.terminal.style import aside, program, short_id, styled, warn
from pilothouse.client.client import Client
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.changes import Changes, FileDiff
from pilothouse.text import one_line, one_safe_line

_files_argument = click.argument("paths", nargs=-1, metavar="[FILE]...")
_stat_option = click.option("--stat", is_flag=True, help="Only list the files.")


@click.command(
    epilog=example(
        "pilothouse chats diff 7c41d2be --stat", "pilothouse chats diff 7c41d2be --turn last src"
    )
)
@key_argument
@_files_argument
@click.option(
    "--turn", metavar="TURN", help="Only `last`, or a number or a run from `chats turns`."
)
@_stat_option
@home_option
@json_option
@with_client()
async def diff(
    client: Client,
    key: str,
    paths: tuple[str, ...],
    turn: str | None,
    stat: bool,
    home: str | None,
    as_json: bool,
) -> None:
    """Show what a chat has changed, by any means.

    A FILE is a file or a folder, from the top of the repository.
    """
    key = (await chat_named(client, key, home)).key
    run_id = None if turn is None else await _run_named(client, key, turn)
    changes = await client.list_changes(key, run_id=run_id)
    await _print(changes, paths, partial(client.get_diff, key, run_id=run_id), stat, as_json)


@click.command(name="diff", epilog=example("pilothouse codex diff 5e1f09ac --stat"))
@thread_argument
@_files_argument
@_stat_option
@host_option
@home_option
@json_option
@with_client()
async def uncommitted(
    client: Client,
    thread: str,
    paths: tuple[str, ...],
    stat: bool,
    host: str | None,
    home: str | None,
    as_json: bool,
) -> None:
    """Show the uncommitted changes in a session's folder, whoever made them."""
    found = await locate_any(client, thread, host, home)
    changes = await client.list_uncommitted(**found)
    aside(one_line(f"The uncommitted changes in {changes.root}:"))

    def page(path: str, offset: int) -> Awaitable[FileDiff]:
        return client.get_uncommitted_diff(path=path, offset=offset, **found)

    await _print(changes, paths, page, stat, as_json)


@click.command(
    epilog=example(
        "pilothouse chats restore 7c41d2be", "pilothouse chats restore 7c41d2be --before 1 src/a.py"
    )
)
@key_argument
@_files_argument
@click.option(
    "--before",
    default="last",
    metavar="TURN",
    help="Undo this turn and all after it: `last`, the default, or a number from `chats turns`.",
)
@home_option
@json_option
@with_client()
async def restore(
    client: Client, key: str, paths: tuple[str, ...], before: str, home: str | None, as_json: bool
) -> None:
    """Put the files that a chat changed back as they were before a turn.

    It refuses if anyone else has changed one of them since, and it can be undone. The conversation
    stays as it is: to go back in that too, use `chats branch --before`.
    """
    chat = await chat_named(client, key, home)
    run_id = await _run_named(client, chat.key, before)
    restored = await client.restore_files(chat.key, run_id, list(map(_plain, paths)) or None)
    if as_json:
        print_json(restored)
        return
    for path in restored.paths:
        click.echo(f"Restored {one_safe_line(path)}")
    for notice in restored.notices:
        warn(one_safe_line(notice))
    chats, key = f"{program()} chats", short_id(chat.key)
    if not restored.undo_run_id:
        click.echo("The files are as they were before that turn already.")
        aside(f"To see which turns changed any: {chats} turns {key}")
        return
    if not paths and run_id in (each.run_id for each in await runs.prompts_of(client, chat.key)):
        here = one_safe_line(f"--cwd {shlex.quote(chat.cwd)}") if chat.in_worktree else ""
        branch = f"{chats} branch {key} --before {short_id(run_id)} {here}"
        aside(f"To go back in the chat too: {branch.rstrip()}")
    aside(f"To undo this: {chats} restore {key} --before {short_id(restored.undo_run_id)}")


async def _run_named(client: Client, key: str, typed: str) -> str:
    """A restore, and a turn that Codex began by itself, have a run but no number."""
    try:
        return await runs.run_named(client, key, typed)
    except RefusedError:
        for turn in (await client.list_changes(key)).turns:
            if typed.strip().lower() in (turn.run_id, short_id(turn.run_id)):
                return turn.run_id
        raise


async def _print(
    changes: Changes,
    paths: Sequence[str],
    page: Callable[..., Awaitable[FileDiff]],
    only_names: bool,
    as_json: bool,
) -> None:
    if paths and "." not in map(_plain, paths):
        wanted = tuple(f"{_plain(path)}/" for path in paths)
        changes.files = [
            file
            for file in changes.files
            if any(
                f"{name}/".startswith(wanted) for name in (file.path, file.old_path or file.path)
            )
        ]
        if not changes.files:
            words = "None of those has changed. Paths start at the top of the repository."
            raise RefusedError(Reason.NOT_FOUND, words)
    if as_json:
        print_json(changes)
        return
    for file in changes.files:
        click.echo(styled(file.described, bold=not only_names))
        offset = None if only_names or file.binary else 0
        while offset is not None:
            found = await page(file.path, offset=offset)
            click.echo(diff_text(found), nl=False)
            offset = found.next_offset
    if not changes.files:
        click.echo("No file has changed.")
    for caveat in changes.caveats:
        warn(one_line(caveat))


def _plain(path: str) -> str:
    return path.removeprefix("./").rstrip("/") or "."
