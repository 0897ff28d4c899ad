"""Seeing all that passes between a gateway and the real Codex, and adding faults to it."""

import asyncio
import json
import shlex
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tests.kit.codex import CODEX


@dataclass
class Stall:
    """Codex has done what was asked once `reached` is set, but its reply waits for `release`."""

    reached: asyncio.Event = field(default_factory=asyncio.Event)
    release: asyncio.Event = field(default_factory=asyncio.Event)


class Tap:
    def __init__(self):
        self.to_codex = []
        self.from_codex = []
        self._changed = asyncio.Condition()
        self._answers = {}
        self._edits = {}
        self._stalls = {}
        self._half_open = {}
        self._gateway = None
        self._tasks = set()

    async def start(self, command: Path):
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0, limit=1 << 30)
        port = self._server.sockets[0].getsockname()[1]
        relay = [sys.executable, "-IS", str(Path(__file__).with_name("relay.py")), str(port), CODEX]
        command.write_text(f'#!/bin/sh\nexec {shlex.join(relay)} "$@"\n')
        command.chmod(0o755)
        self.command = str(command)

    async def close(self):
        self._server.close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def methods(self):
        return [message["method"] for message in self.to_codex if "method" in message]

    def sent(self, method):
        return [m["params"] for m in self.to_codex if m.get("method") == method]

    def result_of(self, method):
        """Give Codex's reply to the latest such request."""
        request = [m for m in self.to_codex if m.get("method") == method][-1]
        replies = [m for m in self.from_codex if "method" not in m and m["id"] == request["id"]]
        return replies[-1]["result"]

    async def until(self, condition):
        async with self._changed:
            return await self._changed.wait_for(condition)

    async def notified(self, method, **params):
        def matches(message):
            return message.get("method") == method and params.items() <= message["params"].items()

        await self.until(lambda: any(map(matches, self.from_codex)))

    def answer(self, method, reply):
        """Reply in Codex's place with `reply(params)`. If that gives None, Codex is asked."""
        self._answers[method] = reply

    def fail(self, method, message, code=-32600):
        self.answer(method, lambda params: {"error": {"code": code, "message": message}})

    def edit(self, method, change):
        self._edits[method] = change

    def stall(self, method):
        self._stalls[method] = Stall()
        return self._stalls[method]

    def mend(self):
        self._answers.clear()
        self._edits.clear()

    def inject(self, message):
        _write(self._gateway, message)

    async def ask(self, method, params):
        """Send a request as if from Codex, and give the gateway's reply."""
        request_id = f"injected-{len(self.to_codex)}"
        self.inject({"id": request_id, "method": method, "params": params})
        replies = await self.until(lambda: [m for m in self.to_codex if m.get("id") == request_id])
        return replies[0]

    def _accept(self, reader, writer):
        self._spawn(self._pair(reader, writer))

    async def _pair(self, reader, writer):
        relay = await reader.readline()
        if relay not in self._half_open:
            self._half_open[relay] = reader, writer
            writer.write(b"!")
            return
        from_gateway, self._gateway = self._half_open.pop(relay)
        methods = {}
        self._spawn(self._pump(from_gateway, writer, self._requested, methods))
        self._spawn(self._pump(reader, self._gateway, self._replied, methods))

    def _spawn(self, work):
        self._tasks.add(asyncio.create_task(work))

    async def _pump(self, reader, writer, handle, methods):
        with suppress(ConnectionError):
            while (line := await reader.readline()).endswith(b"\n"):
                handle(json.loads(line), writer, methods)
                async with self._changed:
                    self._changed.notify_all()
        with suppress(OSError):
            writer.write_eof()

    def _requested(self, message, codex, methods):
        self.to_codex.append(message)
        method = message.get("method")
        if method and "id" in message:
            methods[message["id"]] = method
        if method in self._answers and (reply := self._answers[method](message["params"])):
            self.inject({"id": message["id"], **reply})
        elif not str(message.get("id")).startswith("injected"):
            _write(codex, message)

    def _replied(self, message, gateway, methods):
        self.from_codex.append(message)
        method = None if "method" in message else methods.pop(message["id"], None)
        if method in self._edits and "result" in message:
            self._edits[method](message["result"])
        if stall := self._stalls.pop(method, None):
            stall.reached.set()
            self._spawn(_write_later(gateway, message, stall.release))
        else:
            _write(gateway, message)


def _write(writer, message):
    if not writer.is_closing():
        with suppress(RuntimeError):  # That side has had its end of file.
            writer.write(json.dumps(message, separators=(",", ":")).encode() + b"\n")


async def _write_later(writer, message, release):
    await release.wait()
    _write(writer, message)
