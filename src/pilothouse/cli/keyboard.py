"""Reading what the operator types, in a way that can be cancelled."""

import asyncio
import sys
import threading
from contextlib import suppress
from typing import Protocol

import click


class Keyboard(Protocol):
    async def message(self) -> str:
        """Raise `EOFError` when there will be no more."""

    async def answer(self, prompt: str, *, secret: bool = False) -> str:
        """Raise `EOFError` when there will be no more."""


def open_keyboard() -> Keyboard:
    return _Terminal() if sys.stdin and sys.stdin.isatty() else _Pipe()


class _Terminal:
    def __init__(self) -> None:
        from prompt_toolkit import PromptSession
        from prompt_toolkit.output import create_output

        output = create_output(sys.stderr)
        self._messages = PromptSession[str](output=output, interrupt_exception=StopRequestedError)
        self._output = output

    async def message(self) -> str:
        try:
            return await self._messages.prompt_async("> ", handle_sigint=False)
        except StopRequestedError:
            return ""

    async def answer(self, prompt: str, *, secret: bool = False) -> str:
        from prompt_toolkit import PromptSession
        from prompt_toolkit.input.typeahead import clear_typeahead

        session = PromptSession[str](
            output=self._output,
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

    async def message(self) -> str:
        if self._reader is None:  # Input that is never needed is left to whoever else wants it.
            loop = asyncio.get_running_loop()
            self._reader = threading.Thread(target=self._read, args=(loop,), daemon=True)
            self._reader.start()
        if (line := await self._lines.get()) is None:
            self._lines.put_nowait(None)
            raise EOFError
        return line

    async def answer(self, prompt: str, *, secret: bool = False) -> str:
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
