"""`chats commit`, `chats merge`, `chats push` and `chats pull-request`."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

import click
import msgspec

from pilothouse.cli.arguments.naming import chat_named
from pilothouse.cli.arguments.options import example, home_option, json_option, key_argument
from pilothouse.cli.arguments.remote import print_json, with_client
from pilothouse.cli.terminal.confirming import confirm
from pilothouse.cli.terminal.keyboard import at_terminal
from pilothouse.cli.terminal.style import aside, program, short_id, warn
from pilothouse.client.client import Client
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.publishing import Programs
from pilothouse.text import one_line, one_safe_line, printable, revealed

T = TypeVar("T")

_seen_option = click.option(
    "--seen", metavar="DIGEST", help="Agree to the changed programs that were shown with it."
)


@click.command(
    epilog=example(
        'pilothouse chats commit 7c41d2be -m "Fix the parser"',
        'pilothouse chats commit 7c41d2be -m "Add its tests" tests',
    )
)
@key_argument
@click.argument("paths", nargs=-1, metavar="[FILE]...")
@click.option(
    "-m", "--message", multiple=True, required=True, help="The message. Each is a paragraph."
)
@_seen_option
@home_option
@json_option
@with_client()
async def commit(
    client: Client,
    key: str,
    paths: tuple[str, ...],
    message: tuple[str, ...],
    seen: str | None,
    home: str | None,
    as_json: bool,
) -> None:
    """Commit a chat's changes, with your hooks, and nothing else that you have staged.

    A FILE is a file or a folder, from the top of the repository. `.` is all that is uncommitted.
    """
    if not (text := "\n\n".join(message).strip()):
        raise click.UsageError("The message is empty.")
    key = (await chat_named(client, key, home)).key
    named = [path.removeprefix("./").rstrip("/") or "." for path in paths] or None
    done = await _with_programs(partial(client.commit, key, text, named), seen)
    where = f" on {done.branch}" if done.branch else ""
    _report(done, f"Committed {done.commit[:8]}{where}.", done.notices, as_json)


@click.command(
    epilog=example("pilothouse chats merge 7c41d2be", "pilothouse chats merge 7c41d2be --resolve")
)
@key_argument
@click.option("--resolve", is_flag=True, help="Instead, ask the chat to resolve the conflicts.")
@home_option
@json_option
@with_client()
async def merge(client: Client, key: str, resolve: bool, home: str | None, as_json: bool) -> None:
    """Merge a chat's worktree into the branch that it came from.

    With a conflict, or changes of yours in the way, nothing is changed.
    """
    key = (await chat_named(client, key, home)).key
    command = f"{program()} chats {{}} {short_id(key)}"
    if resolve:
        asked = await client.resolve_conflicts(key)
        words = f"The chat is resolving {', '.join(asked.paths)}."
        _report(asked, words if asked.paths else "No conflict is left.", [], as_json)
        aside(f"Then run `{command.format('commit')} -m MESSAGE`, and merge again.")
        return
    try:
        done = await client.merge(key)
    except RefusedError as error:
        if error.reason != Reason.MERGE_CONFLICT:
            raise
        words = f"{error} Run `{command.format('merge')} --resolve`."
        raise RefusedError(error.reason, words, error.details) from None
    _report(done, f"Merged into {done.into}, now at {done.commit[:8]}.", done.notices, as_json)


@click.command(epilog=example("pilothouse chats push 7c41d2be"))
@key_argument
@_seen_option
@home_option
@json_option
@with_client()
async def push(client: Client, key: str, seen: str | None, home: str | None, as_json: bool) -> None:
    """Push the Git branch of a chat's folder, with your hooks, and never by force."""
    key = (await chat_named(client, key, home)).key
    done = await _with_programs(partial(client.push, key), seen)
    _report(done, f"Pushed {done.branch} to {done.remote}.", [], as_json)


@click.command(
    name="pull-request", epilog=example("pilothouse chats pull-request 7c41d2be --draft")
)
@key_argument
@click.option("--title", help="The default is the subject of the last commit.")
@click.option("--body", default="", help="The description.")
@click.option("--draft", is_flag=True, help="Open it as a draft.")
@home_option
@json_option
@with_client()
async def pull_request(
    client: Client,
    key: str,
    title: str | None,
    body: str,
    draft: bool,
    home: str | None,
    as_json: bool,
) -> None:
    """Open a pull request for what a chat has pushed, through GitHub's `gh`."""
    key = (await chat_named(client, key, home)).key
    title = title or (await client.preview_push(key)).subject
    done = await client.open_pull_request(key, title, body, draft=draft)
    _report(done, done.url, [], as_json)


async def _with_programs(action: Callable[..., Awaitable[T]], seen: str | None) -> T:
    """Show what a turn may have changed and ask, and show all that a failed hook said."""
    try:
        return await action(seen_programs=seen and seen.strip().lower())
    except RefusedError as error:
        if output := error.details.get("output"):
            click.echo(printable(str(output)), err=True)
            raise RefusedError(error.reason, "Git, or one of your hooks, refused.") from None
        if error.reason != Reason.CONFIRMATION_REQUIRED:
            raise
        programs = msgspec.convert(error.details["programs"], Programs)
        for each in programs.changed:
            warn(f"{one_safe_line(each.name)}:")
            for line in revealed(each.text).splitlines():
                click.echo(f"  | {line}", err=True)
        if not at_terminal():
            words = f"{error} To agree, add `--seen {programs.digest}`."
            raise RefusedError(error.reason, words) from None
    consequence = "A turn may have changed these, and Git would run them outside the sandbox."
    await confirm("Run them?", consequence, yes=False)
    return await _with_programs(action, programs.digest)


def _report(result: object, words: str, notices: list[str], as_json: bool) -> None:
    if as_json:
        print_json(result)
        return
    click.echo(one_safe_line(words))
    for notice in notices:
        warn(one_line(notice))
