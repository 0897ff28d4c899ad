"""App Server as our own child, on its standard input and output.

Until it has answered `initialize` the child may be indexing its home, and a signal would then
lock every Codex out of that home for a quarter of an hour. So it gets a session of its own, out
of Ctrl-C's reach, and is started with `Popen`: asyncio kills its subprocesses when it closes.
"""

import asyncio
import logging
import os
import signal
import subprocess
import sys
import uuid
from contextlib import suppress
from typing import IO

from pilothouse.agents.codex.appserver import binary
from pilothouse.agents.codex.appserver.channel import MAX_MESSAGE_BYTES, OversizedError
from pilothouse.agents.codex.appserver.endpoint import Endpoint
from pilothouse.agents.codex.appserver.errors import UnavailableError, diagnose
from pilothouse.text import one_line, uncoloured

log = logging.getLogger(__name__)

_EXIT_SECONDS = 3  # Codex needs about 0.1 s to store a running turn as interrupted.
_LAST_WORDS_BYTES = 600

# Its input ends when we do, however we do. A healthy Codex then exits by itself, so the wait is
# for a hung one, and for whatever a wrapper script has left in the process group. A line of input
# says that we have seen to those.
#
# A Linux sandbox that is still starting as Codex ends misses its order to die with it, and goes on
# in a session of its own. It is known by an argument of either of its stages, and by our mark in
# its environment. The second pass is for one that forked during the first.
_REAPER = """
if ! read -r _; then
    for _ in 1 2 3 4 5 6 7 8 9 10; do kill -0 "-$2" || break; sleep 0.2; done
    kill -9 "-$2"
fi
for _ in 1 2; do
    for line in $(grep -lsxz -e --die-with-parent -e --sandbox-policy-cwd /proc/[0-9]*/cmdline); do
        process=${line%/cmdline}
        grep -qsF -e "$1" "$process/environ" && kill -9 "${process#/proc/}"
    done
done
"""


class Child:
    def __init__(self, endpoint: Endpoint, program: str) -> None:
        self._endpoint = endpoint
        self._program = program
        environment = endpoint.child_environment()
        self._mark = f"/nonexistent/pilothouse-{uuid.uuid4().hex}"
        if sys.platform == "linux":  # Codex passes little else on to the sandbox that reads files.
            environment["PATH"] = f"{environment.get('PATH') or os.defpath}:{self._mark}"
        self._process = subprocess.Popen(
            [program, *endpoint.settings.args],
            env=environment,
            cwd=endpoint.folder or endpoint.home,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        self.pid: int | None = self._process.pid
        self._output = asyncio.StreamReader(limit=MAX_MESSAGE_BYTES)
        self._errors = _LastWords()
        self._readers: list[asyncio.BaseTransport] = []
        self._input: asyncio.WriteTransport
        self._may_signal = False
        self.installation = binary.Installation()
        self._reaper: subprocess.Popen[bytes] | None = None

    @classmethod
    async def start(cls, endpoint: Endpoint) -> "Child":
        if endpoint.home_is_ours:
            endpoint.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        elif endpoint.is_missing():
            raise UnavailableError(endpoint.if_missing)
        program = await asyncio.to_thread(binary.choose, endpoint)
        try:
            child = cls(endpoint, program)
        except OSError as error:
            raise UnavailableError(
                f"Codex could not be started ({error.strerror}). Check {endpoint.section}.command."
            ) from error
        await child._attach()
        return child

    async def _attach(self) -> None:
        loop, process = asyncio.get_running_loop(), self._process
        self._input, _ = await loop.connect_write_pipe(asyncio.Protocol, process.stdin)
        await self._read_from(process.stdout, asyncio.StreamReaderProtocol(self._output))
        await self._read_from(process.stderr, self._errors)

    async def _read_from(self, pipe: IO[bytes] | None, protocol: asyncio.Protocol) -> None:
        transport, _ = await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, pipe)
        self._readers.append(transport)

    async def receive(self) -> bytes:
        skipped_start = None
        while True:
            try:
                line = await self._output.readuntil()
                break
            except asyncio.LimitOverrunError as overrun:
                # Only its start is named, or the piece would be held while the next is read.
                start = (await self._output.readexactly(overrun.consumed))[:100]
                skipped_start = skipped_start or start
        if skipped_start:
            raise OversizedError(skipped_start)
        return line

    async def send(self, message: bytes) -> None:
        if self._input.is_closing():
            raise EOFError
        self._input.write(message + b"\n")

    def answered(self) -> None:
        self._may_signal = True
        self.installation = binary.Installation.of(self._program, self._process.pid)
        if sys.platform != "win32":
            self._reaper = subprocess.Popen(
                ["/bin/sh", "-c", _REAPER, "pilothouse-reaper", self._mark, str(self.pid)],
                env={"PATH": os.environ.get("PATH", os.defpath)},
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )

    async def explain_failed_start(self) -> str:
        await self._wait_for_exit()
        # An old Codex may not even know our arguments.
        if version := await asyncio.to_thread(binary.version_of, self._program, self._endpoint):
            binary.require_supported(version)
        # It has read no thread for us yet, so its words are safe to log.
        log.error("Codex exited as it started, saying: %s", self._errors.text or "nothing")
        if diagnosis := diagnose(self._errors.text):
            return f"Codex exited as it started. {diagnosis}"
        return (
            f"Codex exited as it started (status {self._process.returncode}). "
            f"The log has what it said; check its config.toml and {self._endpoint.section}.args."
        )

    async def close(self) -> None:
        if not self._input.is_closing():
            self._input.abort()
        try:
            if self._may_signal:
                await self._wait_for_exit()
        finally:
            if self._may_signal:
                self._kill()
            for reader in self._readers:
                reader.close()

    async def _wait_for_exit(self) -> None:
        with suppress(subprocess.TimeoutExpired):
            await asyncio.to_thread(self._process.wait, _EXIT_SECONDS)

    def _kill(self) -> None:
        if sys.platform == "win32":
            self._process.kill()
        else:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        if self._reaper:
            with suppress(subprocess.TimeoutExpired):
                self._reaper.communicate(b"\n", timeout=1)


class _LastWords(asyncio.Protocol):
    """Drains standard error, so that the child never blocks on it, and keeps the end."""

    def __init__(self) -> None:
        self._tail = b""

    def data_received(self, data: bytes) -> None:
        self._tail = (self._tail + data)[-_LAST_WORDS_BYTES:]

    @property
    def text(self) -> str:
        return one_line(uncoloured(self._tail.decode(errors="replace")))
