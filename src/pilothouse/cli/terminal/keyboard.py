"""Reading what the operator types, in a way that can be cancelled."""

import asyncio
import os
import sys
from collections.abc import Sequence
from functools import cached_property
from typing import Protocol, TextIO

import click

from pilothouse.cli.chatting.chat_host import is_remote, reachability_mark
from pilothouse.client.client import Client
from pilothouse.errors import PilothouseError
from pilothouse.protocol.chat import Chat, SlashCommand
from pilothouse.tasks import in_daemon_thread
from pilothouse.text import one_line

LONGEST_LINE = 1_000_000  # The gateway takes no longer message.


class Keyboard(Protocol):
    def fit_to_chat(self, client: Client, chat: Chat, commands: Sequence[SlashCommand]) -> None:
        """Fit the prompt for messages to a chat, even while it is showing."""

    async def message(self, draft: str = "") -> str:
        """Offer `draft` to edit, if possible. Raise `EOFError` when there will be no more."""

    def take_draft(self) -> str:
        """Give what is typed at the prompt for messages, which is about to be cancelled."""

    async def answer(self, prompt: str, *, secret: bool = False, folders: bool = False) -> str:
        """Raise `EOFError` when there will be no more."""


def at_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def open_keyboard() -> Keyboard:
    return _Terminal() if at_terminal() else Pipe()


class _Terminal:
    def __init__(self) -> None:
        from prompt_toolkit import PromptSession
        from prompt_toolkit.filters import Condition
        from prompt_toolkit.output import create_output

        from pilothouse.cli.terminal.completion import wants_menu

        output = create_output(sys.stderr)
        self._messages: PromptSession[str] = PromptSession(
            "> ",
            output=output,
            interrupt_exception=StopRequestedError,
            # If this were always on, every prompt would keep room below it for the menu.
            complete_while_typing=Condition(
                lambda: wants_menu(self._messages.default_buffer.document)
            ),
        )
        self._output = output

    def fit_to_chat(self, client: Client, chat: Chat, commands: Sequence[SlashCommand]) -> None:
        from prompt_toolkit.completion import merge_completers

        from pilothouse.cli.terminal.completion import MentionCompleter, SlashCompleter

        warning = one_line(f"[widened: {chat.sandbox}, approvals {chat.approval_policy}]")
        style = "" if os.environ.get("NO_COLOR") else "ansired bold"
        machine = f"{one_line(chat.host_label)} " * is_remote(chat)
        self._messages.message = [
            ("", machine),
            (style, f"[{reachability_mark(chat)}] " * bool(chat.unreachable)),
            (style, f"{warning} " * chat.widened),
            ("", "> "),
        ]
        self._messages.completer = merge_completers(
            [SlashCompleter(commands, locked=chat.model_locked), MentionCompleter(client, chat.key)]
        )
        self._messages.app.invalidate()

    async def message(self, draft: str = "") -> str:
        self._messages.app.erase_when_done = False
        try:
            return await self._messages.prompt_async(default=draft, handle_sigint=False)
        except StopRequestedError:
            return ""

    def take_draft(self) -> str:
        self._messages.app.erase_when_done = True
        return self._messages.default_buffer.text

    async def answer(self, prompt: str, *, secret: bool = False, folders: bool = False) -> str:
        from prompt_toolkit import PromptSession
        from prompt_toolkit.completion import PathCompleter
        from prompt_toolkit.input.typeahead import clear_typeahead

        reader = PromptSession[str](
            output=self._output,
            completer=PathCompleter(only_directories=True, expanduser=True) if folders else None,
            complete_while_typing=False,
            interrupt_exception=StopRequestedError,
            eof_exception=StopRequestedError,
        )
        # What was typed before the request showed cannot be an answer to it.
        clear_typeahead(reader.input)
        if sys.platform != "win32":
            import termios

            termios.tcflush(sys.stdin, termios.TCIFLUSH)
        return await reader.prompt_async(prompt, is_password=secret, handle_sigint=False)


class StopRequestedError(Exception):
    """Ctrl-C was pressed at a prompt, or Ctrl-D at a request's."""


class LineTooLongError(PilothouseError):
    """The rest of that line cannot be told from the lines after it, so no more are read."""


class Pipe:
    """It reads only when asked, so input that is never needed is left to whoever else wants it."""

    def __init__(self) -> None:
        self._reading: asyncio.Task[str] | None = None

    def fit_to_chat(self, client: Client, chat: Chat, commands: Sequence[SlashCommand]) -> None:
        """A pipe has no prompt."""

    def take_draft(self) -> str:
        return ""

    async def message(self, draft: str = "") -> str:
        # A read cannot be cancelled, so its line is kept for whoever asks next.
        self._reading = self._reading or asyncio.create_task(in_daemon_thread(self._read_line))
        if not (line := await asyncio.shield(self._reading)):
            raise EOFError
        if len(line := line.removesuffix("\n")) > LONGEST_LINE:
            raise LineTooLongError(
                f"A line of the input is over {LONGEST_LINE:,} characters, so neither it nor the "
                "rest was sent. Put so much text in a file, and name that in the message."
            )
        self._reading = None
        return line

    async def answer(self, prompt: str, *, secret: bool = False, folders: bool = False) -> str:
        click.echo(prompt, err=True)
        return await self.message()

    @cached_property
    def _input(self) -> TextIO:
        """A file of its own: Python aborts at exit if a thread holds the lock of `sys.stdin`."""
        return open(0, encoding="utf-8-sig", errors="replace", closefd=False)

    def _read_line(self) -> str:
        try:
            return self._input.readline(LONGEST_LINE + 1)
        except OSError:  # Standard input is closed.
            return ""
