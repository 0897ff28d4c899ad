"""Another Codex client on the same home, as the user's terminal would be."""

import asyncio
import itertools
import json
import os
from contextlib import suppress

from websockets.asyncio.client import unix_connect

from pilothouse.agents.codex.appserver.binary import bundled
from pilothouse.demo.home import ScratchHome

CODEX = os.environ.get("TEST_CODEX") or bundled()
_MOST_LOST_RACES = 50


class QuickHome(ScratchHome):
    """Codex looks for AGENTS.md from inside a sandbox, which is a third of the cost of a turn."""

    def configure(self, model="scripted-1", settings="", features=""):
        super().configure(model, f"project_doc_max_bytes = 0\n{settings}", features)


class CodexRefusedError(Exception):
    pass


def environment(home):
    return {"PATH": os.environ["PATH"], "HOME": str(home.parent), "CODEX_HOME": str(home)}


class OtherCodex:
    """It shares no code with the product's client, so one's mistake cannot hide in the other."""

    def __init__(self, send, receive, close):
        self.heard = []
        self._send, self._close = send, close
        self._ids = itertools.count()
        self._replies = {}
        self._changed = asyncio.Condition()
        self._reading = asyncio.create_task(self._read(receive))

    @classmethod
    async def start(cls, home):
        """Of two Codexes that make a home's database at once, one may exit."""
        for _ in range(_MOST_LOST_RACES):
            with suppress(EOFError):
                return await cls._start(home)
        return await cls._start(home)

    @classmethod
    async def _start(cls, home):
        process = await asyncio.create_subprocess_exec(
            *(CODEX, "app-server", "-c", "thread_unload_delay_secs=0"),
            env=environment(home),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            limit=1 << 30,
        )

        async def send(text):
            process.stdin.write(text.encode() + b"\n")

        async def close():
            process.stdin.close()
            await process.wait()

        try:
            return await cls(send, process.stdout.readline, close)._initialized()
        except EOFError:
            await close()
            raise

    @classmethod
    async def join(cls, socket_path):
        socket = await unix_connect(str(socket_path), compression=None, max_size=None)
        return await cls(socket.send, socket.recv, socket.close)._initialized()

    async def _initialized(self):
        client = {"name": "other", "version": "1"}
        await self.call("initialize", clientInfo=client, capabilities={"experimentalApi": True})
        await self._send('{"method": "initialized"}')
        return self

    async def close(self):
        await self._close()
        self._reading.cancel()
        await asyncio.gather(self._reading, return_exceptions=True)

    async def call(self, method, /, **params):
        request_id = next(self._ids)
        self._replies[request_id] = asyncio.get_running_loop().create_future()
        await self._send(json.dumps({"id": request_id, "method": method, "params": params}))
        reply = await self._replies[request_id]
        if "is closing" in reply.get("error", {}).get("message", ""):
            return await self.call(method, **params)
        if "error" in reply:
            raise CodexRefusedError(reply["error"]["message"])
        return reply["result"]

    async def respond(self, request, result):
        await self._send(json.dumps({"id": request["id"], "result": result}))

    async def hear(self, method, since=0, **params):
        def found():
            wanted = (m for m in self.heard[since:] if m["method"] == method)
            return next((m for m in wanted if params.items() <= m["params"].items()), None)

        async with self._changed:
            return await self._changed.wait_for(found)

    async def open(self, cwd, **start):
        started = await self.call("thread/start", cwd=str(cwd), sandbox="read-only", **start)
        return started["thread"]["id"]

    async def begin(self, thread_id, prompt):
        since = len(self.heard)
        inputs = [{"type": "text", "text": prompt}] if isinstance(prompt, str) else prompt
        await self.call("turn/start", threadId=thread_id, input=inputs)
        return since

    async def turn(self, thread_id, prompt):
        await self.hear("turn/completed", await self.begin(thread_id, prompt), threadId=thread_id)

    async def let_go(self, thread_id):
        since = len(self.heard)
        await self.call("thread/unsubscribe", threadId=thread_id)
        await self.hear("thread/closed", since, threadId=thread_id)

    async def converse(self, cwd, *prompts, **start):
        """Make a thread, take some turns in it, and close it."""
        thread_id = await self.open(cwd, **start)
        for prompt in prompts:
            await self.turn(thread_id, prompt)
        await self.let_go(thread_id)
        return thread_id

    async def go_on(self, thread_id, prompt, **resume):
        await self.call("thread/resume", threadId=thread_id, excludeTurns=True, **resume)
        await self.turn(thread_id, prompt)
        await self.let_go(thread_id)

    async def _read(self, receive):
        while line := await receive():
            message = json.loads(line)
            if "method" not in message:
                self._replies.pop(message["id"]).set_result(message)
                continue
            self.heard.append(message)
            async with self._changed:
                self._changed.notify_all()
        for reply in self._replies.values():
            if not reply.done():
                reply.set_exception(EOFError("Codex has exited."))


async def codex_exec(home, cwd, prompt):
    """Run `codex exec` to its end, and give its thread's id."""
    process = await asyncio.create_subprocess_exec(
        *(CODEX, "exec", "--json", "--skip-git-repo-check", "--cd", cwd, prompt),
        env=environment(home),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
    )
    events, _ = await process.communicate()
    return json.loads(events.splitlines()[0])["thread_id"]
