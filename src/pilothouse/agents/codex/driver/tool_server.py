"""Our tools as an MCP server, for a thread that another client started and so lacks them.

It speaks the three methods that Codex needs. The MCP library would add a second to the first turn,
and half again to the gateway's memory.
"""

import asyncio
import secrets
import sys
from contextlib import closing, suppress
from weakref import WeakValueDictionary

import msgspec

from pilothouse.agents.codex.appserver.api import CLIENT_NAME
from pilothouse.agents.codex.driver import relay, toolcalls
from pilothouse.agents.codex.driver.lease import ThreadLease
from pilothouse.agents.codex.driver.toolcalls import Tools
from pilothouse.protocol.shape import MIB, JsonObject
from pilothouse.tasks import Tasks, wait_for
from pilothouse.version import __version__

_PROTOCOL = "2025-06-18"
_NO_SUCH_METHOD = -32601
_LONGEST_REQUEST = 10 * MIB
_KEY_SECONDS = 5
_START_SECONDS = 30
_CALL_SECONDS = 7 * 86400  # An archive waits for the operator.


class _Request(msgspec.Struct):
    method: str = ""
    id: int | str | None = None
    params: JsonObject = {}


class ToolServer:
    """It listens on loopback from its first use. A key admits the threads of one lease."""

    def __init__(self, tools: Tools, tasks: Tasks) -> None:
        self.tools = tools
        self._tasks = tasks
        self._leases = WeakValueDictionary[bytes, ThreadLease]()
        self._listening: asyncio.Task[asyncio.Server] | None = None

    async def configuration(self, lease: ThreadLease) -> JsonObject:
        """Give the entry for a thread's `mcp_servers`, which Codex does not store."""
        self._listening = self._listening or self._tasks.spawn(self._listen())
        port = (await asyncio.shield(self._listening)).sockets[0].getsockname()[1]
        key = secrets.token_hex(16)
        self._leases[f"{key}\n".encode()] = lease
        return {
            "command": sys.executable,
            "args": ["-IS", relay.__file__, str(port)],
            "env": {relay.KEY_VARIABLE: key},
            "enabled": True,
            "required": lease.codex.managed,  # A shared server may be on another machine.
            "default_tools_approval_mode": "approve",  # Each call checks our own policy.
            "startup_timeout_sec": _START_SECONDS,
            "tool_timeout_sec": _CALL_SECONDS,
        }

    async def _listen(self) -> asyncio.Server:
        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            self._tasks.spawn(self._serve(reader, writer))

        async def close_with_the_tasks() -> None:
            with closing(server):
                await asyncio.Future()

        server = await asyncio.start_server(accept, "127.0.0.1", 0, limit=_LONGEST_REQUEST)
        self._tasks.spawn(close_with_the_tasks())
        return server

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async def respond(request: _Request, lease: ThreadLease) -> None:
            reply = {"jsonrpc": "2.0", "id": request.id} | await self._answer(request, lease)
            if not writer.is_closing():
                writer.write(msgspec.json.encode(reply) + b"\n")

        with closing(writer), suppress(OSError, ValueError):
            lease = self._leases.get(await wait_for(reader.readline(), _KEY_SECONDS))
            while lease and (line := await reader.readline()) and not lease.is_over:
                request = msgspec.json.decode(line, type=_Request)
                if request.id is not None:
                    self._tasks.spawn(respond(request, lease))

    async def _answer(self, request: _Request, lease: ThreadLease) -> JsonObject:
        result: JsonObject
        match request.method, request.params:
            case "initialize", _:
                about = {"name": CLIENT_NAME, "version": __version__}
                result = {
                    "protocolVersion": _PROTOCOL,
                    "capabilities": {"tools": {}},
                    "serverInfo": about,
                }
            case "tools/list", _:
                result = {"tools": self.tools.specifications()}
            case "tools/call", {"name": str(name), "_meta": {"threadId": str(thread_id)}} as params:
                call = toolcalls.ToolCall(
                    name, params.get("arguments"), thread_id, lease.turns.get(thread_id)
                )
                ok, text = await toolcalls.answer(self.tools, call, lease)
                result = {"content": [{"type": "text", "text": text}], "isError": not ok}
            case _:
                return {"error": {"code": _NO_SUCH_METHOD, "message": "There is no such method."}}
        return {"result": result}
