"""A command in a pseudo-terminal."""

import asyncio
import fcntl
import os
import pty
import re
import struct
import termios
from contextlib import asynccontextmanager

from tests.kit.gateway import PILOTHOUSE


class Terminal:
    def __init__(self, descriptor):
        self.screen = ""
        self._descriptor = descriptor
        self._read_up_to = 0
        self._grown = asyncio.Event()

    def type(self, keys):
        os.write(self._descriptor, keys.encode())

    async def expect(self, text):
        while (at := self.screen.find(text, self._read_up_to)) < 0:
            self._grown.clear()
            await self._grown.wait()
        self._read_up_to = at + len(text)

    def plain(self):
        return re.sub(r"\x1b\[[\d;?]*\w|\r", "", self.screen)

    def read(self):
        self.screen += os.read(self._descriptor, 1 << 16).decode(errors="replace")
        self._grown.set()


def in_terminal(gateway, *arguments):
    return running([PILOTHOUSE, *arguments], gateway.env | {"PROMPT_TOOLKIT_NO_CPR": "1"})


@asynccontextmanager
async def running(command, env, *, cwd=None, kind=Terminal):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    terminal = kind(ours)
    terminal.process = await asyncio.create_subprocess_exec(
        *command,
        env=env | {"TERM": "xterm"},
        cwd=cwd,
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    asyncio.get_running_loop().add_reader(ours, terminal.read)
    try:
        yield terminal
    finally:
        asyncio.get_running_loop().remove_reader(ours)
        if terminal.process.returncode is None:
            terminal.process.kill()
        os.close(ours)
        os.close(theirs)
        await terminal.process.wait()
