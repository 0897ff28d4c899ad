"""Reading what the operator types, in a way that can be cancelled."""

import asyncio
import os
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

import click

from pilothouse.cli.whereabouts import absence, is_remote
from pilothouse.client.client import Client
from pilothouse.protocol.chat import Chat, SlashCommand
from pilothouse.text import one_line


class Keyboard(Protocol):
    def suit(self, client: Client, chat: Chat, commands: Sequence[SlashCommand]) -> None:
        """Fit the prompt for messages to a chat, even while it is showing."""

    async def message(self, draft: str = "") -> str:
        """Offer `draft` to edit, if possible. Raise `EOFError` when there will be no more."""

    def set_aside(self) -> str:
        """Give what is typed at the prompt for messages, which is about to be cancelled."""

    async def answer(self, prompt: str, *, secret: bool = False, folders: bool = False) -> str:
        """Raise `EOFError` when there will be no more."""


def at_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def open_keyboard() -> Keyboard:
    return _Terminal() if at_terminal() else _Pipe()


class _Terminal:
    def __init__(self) -> None:
        from prompt_toolkit import PromptSession
        from prompt_toolkit.filters import Condition
        from prompt_toolkit.output import create_output

        from pilothouse.cli.completion import wants_menu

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

    def suit(self, client: Client, chat: Chat, commands: Sequence[SlashCommand]) -> None:
        from prompt_toolkit.completion import merge_completers

        from pilothouse.cli.completion import MentionCompleter, SlashCompleter

        warning = one_line(f"[widened: {chat.sandbox}, approvals {chat.approval_policy}]")
        style = "" if os.environ.get("NO_COLOR") else "ansired bold"
        machine = f"{one_line(chat.host_label)} " * is_remote(chat)
        self._messages.message = [
            ("", machine),
            (style, f"[{absence(chat)}] " * bool(chat.unreachable)),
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

    def set_aside(self) -> str:
        self._messages.app.erase_when_done = True
        return self._messages.default_buffer.text

    async def answer(self, prompt: str, *, secret: bool = False, folders: bool = False) -> str:
        from prompt_toolkit import PromptSession
        from prompt_toolkit.completion import PathCompleter
        from prompt_toolkit.input.typeahead import clear_typeahead

        session = PromptSession[str](
            output=self._output,
            completer=PathCompleter(only_directories=True, expanduser=True) if folders else None,
            complete_while_typing=False,
            interrupt_exception=StopRequestedError,
            eof_exception=StopRequestedError,
        )
        # What was typed before the request showed cannot be an answer to it.
        clear_typeahead(session.input)
        if sys.platform != "win32":
            import termios

            termios.tcflush(sys.stdin, termios.TCIFLUSH)
        return await session.prompt_async(prompt, is_password=secret, handle_sigint=False)


class StopRequestedError(Exception):
    """Ctrl-C was pressed at a prompt, or Ctrl-D at a request's."""


class _Pipe:
    def __init__(self) -> None:
        self._lines = asyncio.Queue[str | None]()
        self._reader: threading.Thread | None = None

    def suit(self, client: Client, chat: Chat, commands: Sequence[SlashCommand]) -> None:
        """A pipe has no prompt."""

    def set_aside(self) -> str:
        return ""

    async def message(self, draft: str = "") -> str:
        if self._reader is None:  # Input that is never needed is left to whoever else wants it.
            loop = asyncio.get_running_loop()
            self._reader = threading.Thread(target=self._read, args=(loop,), daemon=True)
            self._reader.start()
        if (line := await self._lines.get()) is None:
            self._lines.put_nowait(None)
            raise EOFError
        return line

    async def answer(self, prompt: str, *, secret: bool = False, folders: bool = False) -> str:
        click.echo(prompt, err=True)
        return await self.message()

    def _read(self, loop: asyncio.AbstractEventLoop) -> None:
        with suppress(RuntimeError):  # The loop has closed, as the chat ended first.
            # A file of its own: Python aborts at exit if a thread holds the lock of `sys.stdin`.
            with (
                suppress(OSError),
                open(0, encoding="utf-8-sig", errors="replace", closefd=False) as lines,
            ):
                for line in lines:
                    loop.call_soon_threadsafe(self._lines.put_nowait, line.rstrip("\n"))
            loop.call_soon_threadsafe(self._lines.put_nowait, None)
