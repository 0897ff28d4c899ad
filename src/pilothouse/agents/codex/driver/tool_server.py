"""Our tools as an MCP server, for a thread that another client started and so lacks them.

It is over HTTP, since Codex keeps a thread's lock for two seconds while it stops a server's
process. It speaks the three methods that Codex needs: the MCP library would add a second to the
first turn, and half again to the gateway's memory.
"""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from functools import partial
from weakref import WeakValueDictionary

import msgspec

from pilothouse.agents.codex.appserver.api import CLIENT_NAME
from pilothouse.agents.codex.driver import toolcalls
from pilothouse.agents.codex.driver.lease import ThreadLease
from pilothouse.agents.codex.driver.toolcalls import Tools
from pilothouse.protocol.shape import JsonObject
from pilothouse.tasks import Tasks
from pilothouse.version import __version__

_PROTOCOL = "2025-06-18"
_NO_SUCH_METHOD = -32601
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
        self._listening: asyncio.Task[int] | None = None

    async def configuration(self, lease: ThreadLease) -> JsonObject:
        """Give the entry for a thread's `mcp_servers`, which Codex does not store."""
        self._listening = self._listening or self._tasks.spawn(self._listen())
        key = f"Bearer {secrets.token_hex(16)}"
        self._leases[key.encode()] = lease
        return {
            "url": f"http://127.0.0.1:{await asyncio.shield(self._listening)}/",
            "http_headers": {"Authorization": key},
            "required": lease.codex.managed,  # A shared server may be on another machine.
            "default_tools_approval_mode": "approve",  # Each call checks our own policy.
            "tool_timeout_sec": _CALL_SECONDS,
        }

    async def _listen(self) -> int:
        from pilothouse.agents.codex.driver import loopback_http  # It would slow our start.

        return await loopback_http.serve(self._admit, self._tasks)

    def _admit(self, key: bytes) -> Callable[[bytes], Awaitable[bytes]] | None:
        lease = self._leases.get(key)
        return partial(self._respond, lease) if lease and not lease.is_over else None

    async def _respond(self, lease: ThreadLease, body: bytes) -> bytes:
        request = msgspec.json.decode(body, type=_Request)
        if request.id is None:
            return b""
        answer = await self._answer(request, lease)
        return msgspec.json.encode({"jsonrpc": "2.0", "id": request.id} | answer)

    async def _answer(self, request: _Request, lease: ThreadLease) -> JsonObject:
        result: JsonObject
        match request.method, request.params:
            case "initialize", _:
                result = {
                    "protocolVersion": _PROTOCOL,
                    "capabilities": {"tools": {}},
                    "serverInfo": {"name": CLIENT_NAME, "version": __version__},
                }
            case "tools/list", _:
                result = {"tools": self.tools.specifications()}
            case "tools/call", {"name": str(name), "_meta": {"threadId": str(thread_id)}} as params:
                arguments, turn_id = params.get("arguments"), lease.turns.get(thread_id)
                call = toolcalls.ToolCall(name, arguments, thread_id, turn_id)
                ok, text = await toolcalls.answer(self.tools, call, lease)
                result = {"content": [{"type": "text", "text": text}], "isError": not ok}
            case _:
                return {"error": {"code": _NO_SUCH_METHOD, "message": "There is no such method."}}
        return {"result": result}
