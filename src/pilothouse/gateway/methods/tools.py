"""The `tools.*` methods."""

from pilothouse.gateway.context import Call
from pilothouse.gateway.methods.params import Id, Params
from pilothouse.protocol.catalog import LOCAL_HOST_ID
from pilothouse.protocol.operations import InvokeTool
from pilothouse.protocol.shape import JsonObject


class InvokeParams(Params):
    name: Id
    args: JsonObject = {}
    session_key: Id | None = None


async def invoke(call: Call, params: InvokeParams) -> JsonObject:
    """A tool runs on the host of its chat."""
    key = params.session_key
    tool = InvokeTool(name=params.name, args=params.args, chat_key=key)
    return await (call.in_chat(key, tool) if key else call.on_host(LOCAL_HOST_ID, tool))
