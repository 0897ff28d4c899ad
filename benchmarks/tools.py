"""The session list, and the start of the MCP server."""

import asyncio
import json
import sys
from collections.abc import AsyncIterator

import psutil

from benchmarks.figures import Figure, compare
from benchmarks.rig import Rig
from tests.kit.gateway import PILOTHOUSE

STORED = 1000
BARE_SERVER = "from mcp.server import MCPServer; MCPServer('bare').run()"
GREETING = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "benchmark", "version": "1"},
    },
}


async def measure(rig: Rig) -> AsyncIterator[Figure]:
    await rig.gateway.reconfigure(supervision={"allowRawTranscripts": True})  # The slower way.

    async def ours() -> None:
        arguments = {"include_stored": True, "max_stored_sessions": STORED}
        result = await rig.client.invoke_tool("codex_sessions_list", arguments)
        assert len(result["sessions"]) == STORED, result["summary"]

    async def direct() -> None:
        query = {
            "limit": 100,
            "modelProviders": [],
            "sortKey": "recency_at",
            "useStateDbOnly": True,
        }
        for _ in range(STORED // 100):
            query["cursor"] = (await rig.codex.call("thread/list", **query))["nextCursor"]

    yield await compare("`codex_sessions_list`, 1,000 rows", ours, direct, samples=20, goal=1.5)

    running: list[asyncio.subprocess.Process] = []
    children = 0

    async def greet(*command: str) -> None:
        pipe = asyncio.subprocess.PIPE
        server = await asyncio.create_subprocess_exec(
            *command, env=rig.gateway.env, stdin=pipe, stdout=pipe
        )
        running.append(server)
        server.stdin.write(json.dumps(GREETING).encode() + b"\n")
        assert "result" in json.loads(await server.stdout.readline())

    async def hang_up() -> None:
        nonlocal children
        while running:
            children += len(psutil.Process(running[-1].pid).children())
            running[-1].stdin.close()
            await running.pop().wait()

    yield await compare(
        "`pilothouse mcp` to its first answer",
        lambda: greet(PILOTHOUSE, "mcp"),
        lambda: greet(sys.executable, "-c", BARE_SERVER),
        samples=10,
        goal=1.3,
        before_each=hang_up,
    )
    await hang_up()
    yield Figure("Children of `pilothouse mcp` before a call", children, "processes", goal=0)
