"""Tools as an MCP server, on standard input and output."""

import io
import sys
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeAlias, TypeVar

import anyio
import msgspec
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from pilothouse.agents.codex.driver.toolcalls import ToolCaller, outcome
from pilothouse.agents.codex.home.threads import TurnReader
from pilothouse.agents.codex.tools import legacy
from pilothouse.agents.codex.tools.endpoints import open_endpoints
from pilothouse.agents.codex.tools.table import SESSION_TOOLS, Tool
from pilothouse.agents.codex.tools.toolbox import Toolbox
from pilothouse.config.live import LiveConfig
from pilothouse.config.schema import Config
from pilothouse.errors import PilothouseError
from pilothouse.protocol.shape import JsonObject
from pilothouse.state import StateFolder, token_in_environment
from pilothouse.tasks import Tasks
from pilothouse.version import __version__

C = TypeVar("C")
_Invoke: TypeAlias = Callable[[Tool[C], object], Awaitable[JsonObject]]

LONGEST_REQUEST = 10_000_000  # Characters, which is room for the longest message when escaped.


class _Requests(io.TextIOWrapper):
    """Input that ends at a line which is too long. The SDK alone would read one of any length."""

    has_overrun = False

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        line = super().readline(LONGEST_REQUEST + 1)
        self.has_overrun = len(line.removesuffix("\n")) > LONGEST_REQUEST
        return "" if self.has_overrun else line


async def serve(state: StateFolder, config: Config) -> None:
    """Serve the five session tools, and return when the client closes our input."""
    live, tasks = LiveConfig(config), Tasks()
    otherwise = () if config.codex.supervision.endpoints else legacy.endpoints()
    secrets = {token_in_environment(), state.stored_token()} - {""}
    async with open_endpoints(live, state, secrets, otherwise=otherwise) as endpoints:
        toolbox = Toolbox(SESSION_TOOLS, live, endpoints, TurnReader(), legacy.grants())
        tasks.spawn(live.follow_file())
        try:
            await serve_tools(
                "pilothouse",
                SESSION_TOOLS,
                lambda tool, arguments: toolbox.invoke(tool.name, arguments, ToolCaller()),
            )
        finally:
            await tasks.close()


async def serve_tools(name: str, tools: Sequence[Tool[C]], invoke: _Invoke[C]) -> None:
    server = _server(name, tools, invoke)
    requests = _Requests(sys.stdin.buffer, encoding="utf-8", errors="replace")
    async with stdio_server(anyio.wrap_file(requests)) as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())
    if requests.has_overrun:
        raise PilothouseError(f"A request is over {LONGEST_REQUEST:,} characters. Send less.")


def _server(name: str, tools: Sequence[Tool[C]], invoke: _Invoke[C]) -> Server[object]:
    names = {tool.name: tool for tool in tools}

    async def list_tools(
        context: ServerRequestContext[object], params: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(map(_described, tools)))

    async def call_tool(
        context: ServerRequestContext[object], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name not in names:  # MCP makes this an error of the protocol, not a result.
            raise MCPError(
                types.INVALID_PARAMS, f"There is no such tool. Use one of: {', '.join(names)}."
            )
        ok, result = await outcome(invoke(names[params.name], params.arguments))
        text = types.TextContent(type="text", text=msgspec.json.encode(result).decode())
        return types.CallToolResult(content=[text], structured_content=result, is_error=not ok)

    return Server(name, version=__version__, on_list_tools=list_tools, on_call_tool=call_tool)


def _described(tool: Tool[C]) -> types.Tool:
    # A steered agent may do anything, and an interrupted one loses its work.
    hints = types.ToolAnnotations(
        read_only_hint=tool.read_only, destructive_hint=not tool.read_only, open_world_hint=False
    )
    return types.Tool(
        name=tool.name, description=tool.description, input_schema=tool.schema, annotations=hints
    )
