"""Taking one turn, and ending the command as that turn ended."""

import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

import click

from pilothouse import exits
from pilothouse.cli.chatting.event_lines import EventLines
from pilothouse.cli.chatting.heading import print_heading
from pilothouse.cli.chatting.turn import TurnView
from pilothouse.cli.failures import status_for
from pilothouse.cli.terminal.keyboard import open_keyboard
from pilothouse.cli.terminal.style import aside, program, short_id
from pilothouse.client.client import Client
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import Chat, Image, RunUpdate
from pilothouse.text import one_line


async def take_one_turn(
    client: Client,
    chat: Chat,
    message: str,
    images: Sequence[Image] = (),
    *,
    run_id: str | None = None,
    queue: bool = False,
    as_json: bool = False,
) -> None:
    run_id = run_id or new_run_id()
    try:
        async with _view(client, chat, as_json) as view:
            ending = await view.send(message, run_id, images, queue=queue)
    except RefusedError as error:
        if error.details.get("mayHaveHappened"):
            aside(one_line(f"To send it again safely, add: --run-id {run_id}"))
        elif error.reason == Reason.RUN_IN_PROGRESS:
            aside("To send it anyway, add --queue or --steer. To end the turn, use --stop.")
        raise
    if ending is None:
        aside(f"See what came of it with: {program()} chat {short_id(chat.key)}")
    else:
        require_success(ending)


def require_success(ending: RunUpdate) -> None:
    """The chat has just said why not. Only a refused command is `final` with a reason."""
    if ending.state != "final":
        raise click.exceptions.Exit(exits.FAILED)
    if ending.reason:
        raise click.exceptions.Exit(status_for(ending.reason))


def new_run_id() -> str:
    return os.urandom(16).hex()


@asynccontextmanager
async def _view(client: Client, chat: Chat, as_json: bool) -> AsyncIterator[TurnView | EventLines]:
    if as_json:
        async with client.events() as events:
            lines = EventLines(client, events)
            await lines.open(chat.key)
            yield lines
    else:
        print_heading(chat)
        with client.updates(chat.key) as updates:
            yield TurnView(client, open_keyboard(), chat.key, updates)
        await mark_read(client, chat.key)


async def mark_read(client: Client, key: str) -> None:
    with suppress(RefusedError):  # A command may have deleted the chat.
        await client.mark_chat(key, unread=False)
