"""`pilothouse chat`: talking in a chat."""

import os
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

import click

from pilothouse.cli import conversation, new_chat
from pilothouse.cli.keyboard import Keyboard, open_keyboard
from pilothouse.cli.naming import chat_named, host_named
from pilothouse.cli.prompts import put_to_operator
from pilothouse.cli.remote import example, with_client
from pilothouse.cli.style import aside, complain, program, short_id, styled
from pilothouse.cli.turn import TurnView
from pilothouse.cli.whereabouts import comings_and_goings, standing
from pilothouse.client.client import Client, Update
from pilothouse.errors import RefusedError
from pilothouse.protocol.chat import Chat, Image, ItemUpdate, Message, SlashCommand
from pilothouse.protocol.requests import Approval, Question
from pilothouse.tasks import Tasks
from pilothouse.text import one_line

_RECENT_MESSAGES = 12
_QUIT = SlashCommand("/quit", "", "Leave; the chat stays", "", "always")
_IMAGE_TYPES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"}


@click.command(
    epilog=example(
        "pilothouse chat",
        "pilothouse chat --host Server",
        "pilothouse chat 7c41d2be",
        'pilothouse chat 7c41d2be "Now add a test"',
        'pilothouse chat 7c41d2be "/codex status"',
    )
)
@click.argument("key", required=False)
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
@click.option("--host", metavar="ID", help="Start the new chat on this machine, not the gateway's.")
@click.option(
    "--run-id", metavar="ID", help="MESSAGE runs only once, however often it has this id."
)
@with_client()
async def chat(
    client: Client,
    key: str | None,
    words: tuple[str, ...],
    images: tuple[Path, ...],
    steer: bool,
    stop: bool,
    host: str | None,
    run_id: str | None,
) -> None:
    """Talk to Codex in a chat, and approve its work.

    With MESSAGE it takes one turn and exits. Without, it shows the latest messages, joins any
    turn that is running, and goes on until Ctrl-D. Ctrl-C stops a turn. The message
    `/codex help` lists the slash commands.

    KEY is the chat's key or its source thread's id, or a unique start or end of either.
    With no KEY it starts a new chat, and asks for its folder and model.
    """
    message = " ".join(words) if words else None
    if (steer or images) and message is None:
        raise click.UsageError("--steer and --image need a MESSAGE.")
    if (stop and message is not None) or (steer and images):
        raise click.UsageError("--stop takes no MESSAGE, and --steer no --image.")
    if stop and key is None:
        raise click.UsageError("--stop needs a KEY.")
    if host and key is not None:
        raise click.UsageError("--host is for a new chat. One with a KEY stays on its machine.")
    if run_id and (steer or message is None):
        raise click.UsageError("--run-id needs a MESSAGE, and cannot go with --steer.")
    if key is None:
        keyboard = open_keyboard()
        key = await new_chat.start(client, keyboard, await host_named(client, host))
        aside(f"To come back to it: {program()} chat {short_id(key)}\n")
        await _converse(client, keyboard, key)
        return
    found = await chat_named(client, key)
    if stop:
        click.echo("Stopped." if await client.abort(found.key) else "No turn is running.")
    elif message is None:
        await _converse(client, open_keyboard(), found.key)
    elif steer:
        await client.steer(found.key, message)
    else:
        _introduce(found)
        attached = [_image(path) for path in images]
        await _take_one_turn(client, found.key, message, run_id or _new_run_id(), attached)


async def _take_one_turn(
    client: Client, key: str, message: str, run_id: str, images: Sequence[Image]
) -> None:
    try:
        ending = await TurnView(client, open_keyboard(), key).send(message, run_id, images)
    except RefusedError as error:
        if error.details.get("mayHaveHappened"):
            aside(one_line(f"To send it again safely, add: --run-id {run_id}"))
        raise
    if ending is None:
        aside(f"See what came of it with: {program()} chat {short_id(key)}")
    elif ending.state != "final" or ending.reason:  # The chat has just said why.
        raise click.exceptions.Exit(1)


def _new_run_id() -> str:
    return os.urandom(16).hex()


def _introduce(chat: Chat) -> None:
    model = (chat.model or "Codex's choice of model") + " (locked)" * chat.model_locked
    click.echo(styled(one_line(chat.display_name), bold=True), err=True)
    aside(one_line(f"{model} · {chat.sandbox} · approvals {chat.approval_policy}"))
    if chat.widened:
        complain("Its permissions are widened. `/codex permissions default` undoes that.")
    if chat.unreachable:
        complain(standing(chat))
    aside(one_line(f"On {chat.host_label} · {chat.cwd} · {chat.tokens.total:,} tokens used"))
    aside(one_line(f"Codex thread {chat.thread_id or 'not started yet'}") + "\n")


async def _converse(client: Client, keyboard: Keyboard, key: str) -> None:
    commands = [*await client.slash_commands(), _QUIT]
    await _enter(client, keyboard, key)
    draft = ""
    unsure: dict[str, str] = {}  # The run ids of messages that may have arrived, by their text.
    while True:
        try:
            message, draft = await _next_message(client, keyboard, key, commands, draft), ""
        except EOFError:
            return
        if message.strip().lower() in (_QUIT.name, "/exit"):
            return
        if not message.strip():
            continue
        run_id = unsure.get(message) or _new_run_id()
        try:
            ending = await TurnView(client, keyboard, key).send(message, run_id)
        except RefusedError as error:
            complain(one_line(str(error)) + "\n")
            draft = message
            if error.details.get("mayHaveHappened"):
                unsure[message] = run_id
            continue
        unsure.pop(message, None)
        click.echo(err=True)
        if ending is None:
            await _catch_up(client, keyboard, key)
        elif ending.opened_key:
            key = ending.opened_key
            await _enter(client, keyboard, key)


async def _enter(client: Client, keyboard: Keyboard, key: str) -> None:
    _introduce(await client.find_chat(key))
    await _catch_up(client, keyboard, key)
    aside("Type / for commands. Ctrl-C stops a turn, and Ctrl-D leaves.")


async def _next_message(
    client: Client, keyboard: Keyboard, key: str, commands: Sequence[SlashCommand], draft: str
) -> str:
    async def keep_prompt_true(updates: AsyncIterator[Update]) -> None:
        """Another client may widen the chat's permissions meanwhile, which leaves a notice."""
        async for update in updates:
            match update:
                case ItemUpdate(message=Message(role="system")):
                    keyboard.suit(await client.find_chat(key), commands)

    async def follow_machine(chat: Chat) -> None:
        async for now in comings_and_goings(client, chat):
            keyboard.suit(now, commands)

    tasks = Tasks()
    with client.updates(key) as updates:
        keyboard.suit(found := await client.find_chat(key), commands)
        tasks.spawn(keep_prompt_true(updates))
        tasks.spawn(follow_machine(found))
        try:
            return await keyboard.message(draft)
        finally:
            await tasks.close()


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


def _image(path: Path) -> Image:
    if kind := _IMAGE_TYPES.get(path.suffix.lower()):
        return Image(f"image/{kind}", path.read_bytes())
    raise click.UsageError(f"{path.name} is not a PNG, JPEG, GIF or WebP image.")
