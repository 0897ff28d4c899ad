"""The `tools.*` methods."""

from pilothouse.gateway.context import Call
from pilothouse.gateway.methods.params import Id, Params
from pilothouse.protocol.catalog import LOCAL_HOST_ID
from pilothouse.protocol.shape import JsonObject


class InvokeParams(Params):
    name: Id
    args: JsonObject = {}
    session_key: Id | None = None


async def invoke(call: Call, params: InvokeParams) -> JsonObject:
    """A tool runs on the host of its chat."""
    gateway, key = call.gateway, params.session_key
    runner = await gateway.chats.runner_of(key) if key else gateway.hosts.runner(LOCAL_HOST_ID)
    return await runner.invoke_tool(params.name, params.args, key)
