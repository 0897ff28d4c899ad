"""`pilothouse chat`: talking to a branch."""

from contextlib import suppress
from pathlib import Path

import click

from pilothouse.cli import conversation
from pilothouse.cli.keyboard import Keyboard, open_keyboard
from pilothouse.cli.prompts import put_to_operator
from pilothouse.cli.remote import example, with_client
from pilothouse.cli.style import aside, styled
from pilothouse.cli.turn import TurnView
from pilothouse.client.client import Client
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import Chat, Image, RunUpdate
from pilothouse.protocol.requests import Approval, Question
from pilothouse.text import one_line

_RECENT_MESSAGES = 12
_IMAGE_TYPES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"}


@click.command(
    epilog=example("pilothouse chat 7c41d2be", 'pilothouse chat 7c41d2be "Now add a test"')
)
@click.argument("key")
@click.argument("words", nargs=-1, metavar="[MESSAGE]")
@click.option(
    "--image",
    "images",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Attach an image to MESSAGE. May be repeated.",
)
@click.option("--steer", is_flag=True, help="Add MESSAGE to the turn that is running.")
@click.option("--stop", is_flag=True, help="Stop the turn that is running.")
@with_client()
async def chat(
    client: Client,
    key: str,
    words: tuple[str, ...],
    images: tuple[Path, ...],
    steer: bool,
    stop: bool,
) -> None:
    """Talk to a branch, and approve its work.

    With MESSAGE it takes one turn and exits. Without, it shows the latest messages, joins any
    turn that is running, and goes on until Ctrl-D. Ctrl-C stops a turn.

    KEY is the chat's key or its source thread's id, or a unique start or end of either.
    """
    message = " ".join(words) if words else None
    if (steer or images) and message is None:
        raise click.UsageError("--steer and --image need a MESSAGE.")
    if (stop and message is not None) or (steer and images):
        raise click.UsageError("--stop takes no MESSAGE, and --steer no --image.")
    found = await _chat_named(client, key)
    if stop:
        click.echo("Stopped." if await client.abort(found.key) else "No turn is running.")
    elif message is None:
        _introduce(found)
        await _converse(client, open_keyboard(), found.key)
    elif steer:
        await client.steer(found.key, message)
    else:
        _introduce(found)
        attached = [_image(path) for path in images]
        ending = await _take_turn(client, open_keyboard(), found.key, message, attached)
        if ending.state != "final":  # The chat has just said why.
            raise click.exceptions.Exit(1)


async def _chat_named(client: Client, key: str) -> Chat:
    try:
        return await client.find_chat(key)
    except RefusedError as error:
        if error.reason == Reason.NOT_FOUND:
            with suppress(RefusedError):
                row = await client.get_thread(key)
                if row.session_key:
                    return await client.find_chat(row.session_key)
        raise error from None


def _introduce(chat: Chat) -> None:
    model = chat.model or "Codex's choice of model"
    click.echo(styled(one_line(chat.display_name), bold=True), err=True)
    aside(one_line(f"{model} (locked) · {chat.sandbox} · approvals {chat.approval_policy}"))
    aside(one_line(f"{chat.cwd} · {chat.tokens.total:,} tokens used"))
    aside(one_line(f"Codex thread {chat.thread_id or 'not started yet'}") + "\n")


async def _converse(client: Client, keyboard: Keyboard, key: str) -> None:
    await _catch_up(client, keyboard, key)
    aside("Ctrl-C stops a turn, and Ctrl-D leaves.")
    while True:
        try:
            message = await keyboard.message()
        except EOFError:
            return
        if message.strip().lower() in ("/quit", "/exit"):
            return
        if message.strip():
            try:
                await _take_turn(client, keyboard, key, message, [])
            except RefusedError as error:
                click.echo(styled(one_line(str(error)), "red"), err=True)
            click.echo(err=True)


async def _catch_up(client: Client, keyboard: Keyboard, key: str) -> None:
    with client.updates(key) as updates:
        history = await client.history(key, limit=_RECENT_MESSAGES)
        requests: list[Approval | Question] = [*await client.approvals(), *await client.questions()]
        waiting = [each for each in requests if each.request.session_key == key]
        streaming = [m for m in history.messages if m.streaming and m.role == "assistant"]
        for message in history.messages:
            if message not in streaming:
                click.echo(conversation.message_text(message) + "\n")
        if history.run_id:
            await TurnView(client, keyboard, key).follow(
                updates, history.run_id, after_seq=history.seq, streaming=streaming, waiting=waiting
            )
        else:  # A sub-agent can outlast its turn.
            for request in waiting:
                await put_to_operator(client, keyboard, request)


async def _take_turn(
    client: Client, keyboard: Keyboard, key: str, message: str, images: list[Image]
) -> RunUpdate:
    with client.updates(key) as updates:
        sent = await client.send(key, message, images=images)
        return await TurnView(client, keyboard, key).follow(updates, sent.run_id)


def _image(path: Path) -> Image:
    if kind := _IMAGE_TYPES.get(path.suffix.lower()):
        return Image(f"image/{kind}", path.read_bytes())
    raise click.UsageError(f"{path.name} is not a PNG, JPEG, GIF or WebP image.")
