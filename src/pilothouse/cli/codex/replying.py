"""The commands that talk to a session which another Codex has open."""

import asyncio
import os
import shlex
from typing import Any, NoReturn

import click
import msgspec

from pilothouse import exits
from pilothouse.cli.arguments.options import example, home_option, json_option
from pilothouse.cli.arguments.remote import print_json, with_client
from pilothouse.cli.codex.locating import (
    Located,
    acting_host_option,
    locate_to_act,
    place_options,
    thread_argument,
)
from pilothouse.cli.terminal.style import aside, complain, program, short_id
from pilothouse.cli.waiting.replies import AwaitedReply
from pilothouse.client.base import matching, only
from pilothouse.client.client import Client
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.catalog import Reply
from pilothouse.text import one_line, printable

_ENDINGS = {"failed": "The turn failed.", "stopped": "The turn was stopped."}


@click.command(
    epilog=example(
        'pilothouse codex reply 5e1f09ac "Now run the tests"',
        'pilothouse codex reply 5e1f09ac "Then commit" --no-wait',
    )
)
@thread_argument
@click.argument("words", nargs=-1, required=True, metavar="MESSAGE")
@click.option("--no-wait", is_flag=True, help="Leave it waiting, and print its id.")
@click.option(
    "--id",
    "reply_id",
    metavar="ID",
    help="MESSAGE is sent only once, however often it has this id.",
)
@acting_host_option
@home_option
@json_option
@with_client()
async def reply(
    client: Client,
    thread: str,
    words: tuple[str, ...],
    no_wait: bool,
    reply_id: str | None,
    host: str | None,
    home: str | None,
    as_json: bool,
) -> None:
    """Send a message to a session that is open in a terminal.

    That Codex takes it within about ten seconds, or after its running turn, and runs it with its
    own permissions. This prints the answer. Ctrl-C withdraws a message that it has yet to take.
    """
    if not (message := " ".join(words)).strip():
        raise click.UsageError("The MESSAGE is empty. Write something to send.")
    found = await locate_to_act(client, thread, host, home)
    reply_id = reply_id or os.urandom(16).hex()
    await _send(client, found, message, reply_id)
    if no_wait:
        _print_unawaited(found, await AwaitedReply(client, found, reply_id).now(), as_json)
        return
    try:
        async with client.events(rows=True) as events:
            awaited = AwaitedReply(client, found, reply_id)
            left = await awaited.until_it_leaves_the_queue(events)
            if left.turn_id is None:
                _give_back(found, left, as_json)
            aside("Taken.")
            ending, answer = await awaited.until_answered(events, left.turn_id)
    except asyncio.CancelledError:  # Ctrl-C.
        await _leave(client, found, reply_id)
        raise
    if as_json:
        _print_json(left, ending=ending, answer=answer)
    elif answer:
        click.echo(printable(answer))
    if ending != "finished":
        complain(_ENDINGS[ending])
        raise click.exceptions.Exit(exits.FAILED)


@click.command(epilog=example("pilothouse codex withdraw 5e1f09ac"))
@thread_argument
@click.argument("reply_id", required=False, metavar="[ID]")
@acting_host_option
@home_option
@json_option
@with_client()
async def withdraw(
    client: Client,
    thread: str,
    reply_id: str | None,
    host: str | None,
    home: str | None,
    as_json: bool,
) -> None:
    """Take back a reply that waits, and print its text.

    It is the newest that waits or was returned, unless ID names another.
    """
    found = await locate_to_act(client, thread, host, home)
    replies = {each.id: each for each in await client.list_replies(**found)}
    if reply_id:
        ids = matching({id_.lower(): id_ for id_ in replies}, reply_id)
        chosen = replies[only(ids, "reply", reply_id, "`pilothouse codex show` lists them.")]
    elif untaken := [each for each in replies.values() if each.state in ("waiting", "returned")]:
        chosen = untaken[-1]
    else:
        raise RefusedError(Reason.NOT_FOUND, "No reply waits for that session.")
    await client.withdraw_reply(**found, reply_id=chosen.id)
    if as_json:
        print_json({"ok": True, "id": chosen.id, "message": chosen.message})
    else:
        aside("Withdrawn:")
        click.echo(printable(chosen.message))


async def _send(client: Client, found: Located, message: str, reply_id: str) -> None:
    try:
        await client.reply_to_thread(**found, message=message, idempotency_key=reply_id)
    except RefusedError as error:
        if error.details.get("mayHaveHappened"):
            aside(one_line(f"To send it again safely, add: --id {reply_id}"))
        if error.reason != Reason.NOT_OPEN:
            raise
        words = f"No other Codex has that session open. {_continue_hint(found)}"
        raise RefusedError(Reason.NOT_OPEN, words) from None


async def _leave(client: Client, found: Located, reply_id: str) -> None:
    try:
        await client.withdraw_reply(**found, reply_id=reply_id)
        aside("Withdrawn. It will not run.")
    except RefusedError as error:
        if error.reason == Reason.ALREADY_TAKEN:
            aside(f"It was taken, and its turn goes on. See: {_command('show', found)} --follow")
        else:
            complain(one_line(f"It may still run. {error}"))


def _give_back(found: Located, left: Reply, as_json: bool) -> NoReturn:
    if left.state == "withdrawn":
        complain("It was withdrawn, and never ran:")
    else:
        complain("Its Codex closed the session or dropped the message, so it never ran:")
    if as_json:
        _print_json(left)
    else:
        click.echo(printable(left.message), err=True)
    if left.state == "returned":
        aside(_continue_hint(found))
    raise click.exceptions.Exit(exits.FAILED)


def _print_unawaited(found: Located, sent: Reply, as_json: bool) -> None:
    if as_json:
        _print_json(sent)
        return
    click.echo(printable(sent.id))
    if sent.state == "waiting":
        aside(f"It waits for its Codex. To take it back: {_command('withdraw', found)}")
    else:
        aside(f"It was {sent.state} already.")


def _print_json(sent: Reply, **more: Any) -> None:
    print_json(msgspec.to_builtins(sent) | more)


def _continue_hint(found: Located) -> str:
    return f"To go on in a chat: {_command('continue', found)}"


def _command(name: str, found: Located) -> str:
    words = shlex.join(["codex", name, short_id(found["thread"]), *place_options(found)])
    return one_line(f"{program()} {words}")
