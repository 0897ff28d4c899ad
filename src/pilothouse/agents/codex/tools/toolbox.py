"""The one way in to the tools: switches, arguments, the call and its masking."""

from collections.abc import Callable, Collection, Sequence

from pilothouse.agents.codex.driver.connection import Connection
from pilothouse.agents.codex.driver.toolcalls import ToolCaller
from pilothouse.agents.codex.home.threads import TurnReader
from pilothouse.agents.codex.tools.call import Call, Grant
from pilothouse.agents.codex.tools.endpoints import Endpoints
from pilothouse.agents.codex.tools.masking import Masker
from pilothouse.agents.codex.tools.table import Tool
from pilothouse.config import switches
from pilothouse.config.live import LiveConfig
from pilothouse.errors import Reason, RefusedError
from pilothouse.handlers import handler
from pilothouse.protocol.methods.operations import InvokeTool
from pilothouse.protocol.shape import JsonObject


class Toolbox:
    def __init__(
        self,
        tools: Sequence[Tool[Call]],
        config: LiveConfig,
        endpoints: Endpoints,
        reader: TurnReader,
        also_granted: Collection[Grant] = (),
        connection_of: Callable[[str], Connection | None] = lambda chat_key: None,
    ) -> None:
        self._tools = {tool.name: tool for tool in tools}
        self._config = config
        self._endpoints = endpoints
        self._reader = reader
        self._connection_of = connection_of
        self._also_granted = frozenset(also_granted)

    def add(self, tool: Tool[Call]) -> None:
        self._tools[tool.name] = tool

    @handler
    async def invoke_for_operator(self, tool: InvokeTool) -> JsonObject:
        return await self.invoke(tool.name, tool.args, ToolCaller(tool.chat_key))

    def specifications(self) -> list[JsonObject]:
        return [
            {"name": name, "description": t.description, "inputSchema": t.schema}
            for name, t in self._tools.items()
        ]

    async def invoke(self, name: str, arguments: object, caller: ToolCaller) -> JsonObject:
        masker = Masker(self._endpoints.secrets())
        try:
            result: JsonObject = masker.value(await self._run(name, arguments, caller))
        except RefusedError as error:
            raise RefusedError(error.reason, masker.text(str(error)), error.details) from error
        return result

    async def _run(self, name: str, arguments: object, caller: ToolCaller) -> JsonObject:
        config = self._config.current
        switches.require(switches.supervision_refusal(config))
        if (tool := self._tools.get(name)) is None:
            names = ", ".join(self._tools)
            raise RefusedError(Reason.NOT_FOUND, f"There is no such tool. Use one of: {names}.")
        policy = config.codex.supervision
        allowed = {
            Grant.RAW: policy.allow_raw_transcripts,
            Grant.WRITE: policy.allow_write_controls,
        }
        granted = self._also_granted | {grant for grant in Grant if allowed[grant]}
        local = self._connection_of(caller.chat_key) if caller.chat_key else None
        call = Call(self._endpoints.all(local), self._reader, granted, caller)
        return await tool.handler(call, tool.parse(arguments))
