"""`pilothouse chat`: talking in a chat."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import click

from pilothouse.cli.arguments.images import read_images
from pilothouse.cli.arguments.naming import chat_named, host_named
from pilothouse.cli.arguments.options import TypedPath, example, machine_option, with_changes_option
from pilothouse.cli.arguments.remote import print_json, with_client
from pilothouse.cli.chatting import new_chat
from pilothouse.cli.chatting.chat_host import (
    reachability_changes,
)
from pilothouse.cli.chatting.event_lines import EventLines
from pilothouse.cli.chatting.heading import print_heading
from pilothouse.cli.chatting.one_turn import mark_read, new_run_id, require_success, take_one_turn
from pilothouse.cli.chatting.turn import TurnView
from pilothouse.cli.terminal.keyboard import Keyboard, Pipe, at_terminal, open_keyboard
from pilothouse.cli.terminal.style import aside, complain, program, short_id
from pilothouse.client.client import Client
from pilothouse.errors import RefusedError
from pilothouse.protocol.chat import Chat, RunUpdate, SlashCommand
from pilothouse.tasks import Tasks
from pilothouse.text import one_line

_RECENT_MESSAGES = 12
_QUIT = SlashCommand("/quit", "", "Leave; the chat stays", "", "always")


@click.command(
    epilog=example(
        "pilothouse chat",
        "pilothouse chat --machine Server",
        "pilothouse chat 7c41d2be",
        'pilothouse chat 7c41d2be "Now add a test"',
        'pilothouse chat 7c41d2be "Then the docs" --queue',
        'pilothouse chat 7c41d2be "/codex status"',
        'pilothouse chat 7c41d2be "Run the tests" --json',
    )
)
@click.argument("key", required=False)
@click.argument("words", nargs=-1, metavar="[MESSAGE]")
@click.option(
    "--image",
    "images",
    multiple=True,
    type=TypedPath(exists=True, dir_okay=False, path_type=Path),
    help="Attach an image to MESSAGE. May be repeated.",
)
@click.option("--steer", is_flag=True, help="Add MESSAGE to the turn that is running.")
@click.option("--queue", is_flag=True, help="If a turn is running, leave MESSAGE to run after it.")
@click.option("--stop", is_flag=True, help="Stop the turn that is running.")
@machine_option(help="Start the new chat on this machine, not on the gateway.")
@click.option(
    "--home",
    metavar="HOME",
    type=lambda typed: typed.strip().lower(),
    help="For a new chat: `user` for your own Codex, a Codex home's id, or `agent` for a separate "
    "Codex. With a session as KEY: its Codex home, if several have it.",
)
@click.option("--worktree", is_flag=True, help="Start the new chat in a new Git worktree.")
@with_changes_option
@click.option(
    "--run-id", metavar="ID", help="MESSAGE runs only once, however often it has this id."
)
@click.option("--json", "as_json", is_flag=True, help="Print one event a line, and ask nothing.")
@with_client()
async def chat(
    client: Client,
    key: str | None,
    words: tuple[str, ...],
    images: tuple[Path, ...],
    steer: bool,
    queue: bool,
    stop: bool,
    host: str | None,
    home: str | None,
    worktree: bool,
    with_changes: bool,
    run_id: str | None,
    as_json: bool,
) -> None:
    """Talk to Codex in a chat, and approve its work.

    With MESSAGE it takes one turn and exits. Without, it shows the latest messages, joins any
    turn that is running, and goes on until Ctrl-D. Ctrl-C stops a turn. The message
    `/codex help` lists the slash commands.

    KEY is the chat's key or the id of the session that it was made from, or a unique start or end
    of either. With no KEY it starts a new chat, and asks which Codex, folder and model to use.
    """
    message = " ".join(words) if words else None
    has_message, is_new = message is not None, key is None
    misuses = {
        "--steer, --queue and --image need a MESSAGE.": (steer or queue or images)
        and not has_message,
        "--stop takes no MESSAGE.": stop and has_message,
        "--steer cannot go with --queue.": steer and queue,
        "--stop needs a KEY.": stop and is_new,
        "--machine is for a new chat, with no KEY.": host and not is_new,
        "--worktree and --with-changes are for a new chat, with no KEY. Use `chats branch`.": (
            (worktree or with_changes) and not is_new
        ),
        "--run-id needs a MESSAGE, and cannot go with --steer.": run_id
        and (steer or not has_message),
    }
    if misuse := next((words for words, holds in misuses.items() if holds), None):
        raise click.UsageError(misuse)
    if key is None:
        create = partial(
            client.create_chat, worktree=worktree or with_changes, with_changes=with_changes
        )
        host_id = await host_named(client, host)
        key = await new_chat.start(client, open_keyboard(), create, host_id, home)
        aside(f"To come back to it: {program()} chat {short_id(key)}\n")
    attached, found = read_images(images), await chat_named(client, key, home)
    if stop:
        await _stop(client, found.key, as_json)
    elif message is None:
        await (_converse_as_json if as_json else _converse)(client, found.key)
    elif steer:
        await client.steer(found.key, message, images=attached)
        aside("Added to the running turn.")
        if as_json:
            print_json({"ok": True}, indent=None)
    else:
        await take_one_turn(
            client, found, message, attached, run_id=run_id, queue=queue, as_json=as_json
        )


async def _stop(client: Client, key: str, as_json: bool) -> None:
    aborted = await client.abort(key)
    if as_json:
        print_json({"ok": True, "aborted": aborted}, indent=None)
    else:
        click.echo("Stopped." if aborted else "No turn is running.")


async def _converse_as_json(client: Client, key: str) -> None:
    """Each line of input is a message, and the first that fails ends the command."""
    keyboard = Pipe()
    async with client.events() as events:
        lines = EventLines(client, events)
        await lines.open(key)
        with suppress(EOFError):
            while True:
                message = await lines.next_message(keyboard)
                await lines.join()
                if message.strip() and (end := await lines.send(message, new_run_id(), queue=True)):
                    require_success(end)
                    if end.opened_key:
                        await lines.open(end.opened_key)
        await lines.join()


async def _converse(client: Client, key: str) -> None:
    keyboard = open_keyboard()
    commands = [*await client.list_slash_commands(), _QUIT]
    next_key: str | None = key
    while next_key:
        print_heading(await client.get_chat(next_key))
        # One stream for as long as it is open, since a queued turn may begin at any moment.
        with client.updates(next_key) as updates:
            view = TurnView(client, keyboard, next_key, updates)
            next_key = await _OpenChat(client, keyboard, next_key, view, commands).run()


@dataclass
class _OpenChat:
    client: Client
    keyboard: Keyboard
    key: str
    view: TurnView
    commands: Sequence[SlashCommand]
    draft: str = ""
    unsure: dict[str, str] = field(default_factory=dict)
    """The run ids of messages that may have arrived, by their text."""

    async def run(self) -> str | None:
        """Give the key of another chat, if a command led to one."""
        await self.view.catch_up(_RECENT_MESSAGES)
        aside("Type / for commands, @ for files or $ for skills. Ctrl-C stops, Ctrl-D leaves.")
        while True:
            try:
                message = await self._next_message()
            except EOFError:
                return None
            if message.strip().lower() in (_QUIT.name, "/exit"):
                return None
            if message.strip() and (ending := await self._send(message)) and ending.opened_key:
                return ending.opened_key

    async def _send(self, message: str) -> RunUpdate | None:
        """A failure ends piped input, whose next line may rest on this one."""
        run_id = self.unsure.get(message) or new_run_id()
        try:
            ending = await self.view.send(message, run_id, queue=True)
        except RefusedError as error:
            if not at_terminal():
                raise
            complain(one_line(str(error)) + "\n")
            self.draft = message
            if error.details.get("mayHaveHappened"):
                self.unsure[message] = run_id
            return None
        click.echo(err=True)
        if self.unsure.pop(message, None) and ending is None:
            await self.view.catch_up(_RECENT_MESSAGES)
        if ending and not at_terminal():
            require_success(ending)
        return ending

    async def _next_message(self) -> str:
        while True:
            self.view.release_notices()
            if self.view.running:
                await self.view.follow(self.view.running)
                click.echo(err=True)
            elif self.view.has_requests:
                await self.view.put_requests()
            elif (message := await self._prompt()) is not None:
                return message

    async def _prompt(self) -> str | None:
        """Give None if there is news to show first. What was typed is then kept as the draft."""
        tasks = Tasks()
        chat = await self.client.get_chat(self.key)
        await mark_read(self.client, self.key)
        self.keyboard.fit_to_chat(self.client, chat, self.commands)
        tasks.spawn(self._follow_machine(chat))
        typing = asyncio.create_task(self.keyboard.message(self.draft))
        news = asyncio.create_task(self.view.wait_for_news())
        try:
            await asyncio.wait([typing, news], return_when=asyncio.FIRST_COMPLETED)
            if typing.done():
                self.draft = ""
                return typing.result()
            self.draft = self.keyboard.take_draft()
            news.result()
            return None
        finally:
            typing.cancel()
            news.cancel()
            await asyncio.gather(typing, news, tasks.close(), return_exceptions=True)

    async def _follow_machine(self, chat: Chat) -> None:
        async for now in reachability_changes(self.client, chat):
            self.keyboard.fit_to_chat(self.client, now, self.commands)
