"""`pilothouse wait`: blocking until a session ends or needs the operator."""

import asyncio
from contextlib import suppress

import click

from pilothouse import exits
from pilothouse.cli.arguments.moments import duration
from pilothouse.cli.arguments.options import example, home_option, json_option
from pilothouse.cli.arguments.remote import print_json, with_client
from pilothouse.cli.codex.locating import Located, chat_or_thread, host_option
from pilothouse.cli.terminal.requests import card
from pilothouse.cli.waiting.sessions import (
    ChatSession,
    Events,
    Session,
    SessionStatus,
    State,
    TerminalSession,
    statuses,
)
from pilothouse.client.client import Client
from pilothouse.errors import RefusedError

_OUTCOMES: dict[State, tuple[int, str]] = {
    "finished": (0, "It has finished."),
    "failed": (exits.FAILED, "Its turn failed."),
    "stopped": (exits.FAILED, "It was stopped before it finished."),
    "needsYou": (exits.NEEDS_OPERATOR, "It waits for you in its own terminal."),
    "running": (exits.TIMED_OUT, "The time is up, and it has not ended."),
}


@click.command(
    epilog=example("pilothouse wait 7c41d2be", "pilothouse wait 5e1f09ac --timeout 10m --json")
)
@click.argument("session")
@click.option(
    "--timeout",
    "seconds",
    type=duration,
    metavar="DURATION",
    help="Give up after so long, with its unit: 30s, 10m or 2h. By default there is no limit.",
)
@host_option
@home_option
@json_option
@with_client(timeout_option=False)
async def wait(
    client: Client,
    session: str,
    seconds: int | None,
    host: str | None,
    home: str | None,
    as_json: bool,
) -> None:
    """Block until a session ends or needs you.

    SESSION is a chat's key, or the id of a session that runs in a terminal, or a unique start or
    end of either. If only its branch is at work, a session stands for that branch.

    The exit status is 0 if it finished, 1 if it failed or was stopped, 6 if it needs you, and
    124 if the time ran out.
    """
    found = await _session_named(client, session, host, home)
    async with client.events(rows=isinstance(found, TerminalSession)) as events:
        status = await _outcome(found, events, seconds)
    code, words = _OUTCOMES[status.state]
    if as_json:
        print_json({"state": status.state, **found.place, "requests": status.requests})
    else:
        click.echo("\n\n".join(map(card, status.requests)) or words)
    raise click.exceptions.Exit(code)


async def _session_named(client: Client, name: str, host: str | None, home: str | None) -> Session:
    if isinstance(found := await chat_or_thread(client, name, host, home), str):
        return ChatSession(client, found)
    return await _thread_or_its_chat(client, found)


async def _thread_or_its_chat(client: Client, found: Located) -> Session:
    """`chat` takes a thread's id for its branch, so the work may be there and not in the thread."""
    with suppress(RefusedError):  # Its machine may be offline, which is waited for.
        key = (await client.get_thread(**found)).session_key
        if key and await _is_busy(ChatSession(client, key)):
            is_own_work = await _is_busy(TerminalSession(client, found))
            return TerminalSession(client, found) if is_own_work else ChatSession(client, key)
    return TerminalSession(client, found)


async def _is_busy(session: Session) -> bool:
    return (await session.status()).state in ("running", "needsYou")


async def _outcome(session: Session, events: Events, seconds: int | None) -> SessionStatus:
    """The time starts after a first look, so that `0s` tells how the session stands."""
    loop = asyncio.get_running_loop()
    with suppress(TimeoutError):
        async with asyncio.timeout(None) as limit:
            async for status in statuses(session, events):
                if status.state != "running":
                    return status
                if seconds is not None and limit.when() is None:
                    limit.reschedule(loop.time() + seconds)
    return SessionStatus("running")
