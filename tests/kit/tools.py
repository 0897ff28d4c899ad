"""The three ways in to a tool. Each gives whether the call worked, and its result."""

import json
from contextlib import asynccontextmanager

from pilothouse import RefusedError
from tests.kit.gateway import PILOTHOUSE
from tests.kit.steps import say


def over_the_wire(client, key=None):
    async def call(name, /, **args):
        try:
            return True, await client.invoke_tool(name, args, key=key)
        except RefusedError as error:
            return False, {"summary": str(error), "reason": error.reason}

    return call


def from_a_chat(client, key, decision=None):
    async def call(name, /, **args):
        ending = await say(client, key, f"!tool {name} {json.dumps(args)}", decision)
        messages = (await client.history(key)).messages
        (item,) = [
            m.item for m in messages if m.run_id == ending.run_id and "tool" in (m.item or {})
        ]
        if item["type"] == "mcpToolCall":  # A full branch gets our tools so.
            return item["status"] == "completed", json.loads(item["result"]["content"][0]["text"])
        return item["success"], json.loads(item["contentItems"][0]["text"])

    return call


@asynccontextmanager
async def over_mcp(gateway, log, *command, **env):
    """The official SDK's client is the call's `session`."""
    from mcp import ClientSession, StdioServerParameters, stdio_client

    async def call(name, /, **args):
        result = await call.session.call_tool(name, args)
        assert json.loads(result.content[0].text) == result.structured_content
        return not result.is_error, result.structured_content

    server = StdioServerParameters(
        command=PILOTHOUSE, args=["mcp", *command], env=gateway.env | env
    )
    with log.open("w") as errors:
        async with stdio_client(server, errors) as streams, ClientSession(*streams) as call.session:
            await call.session.initialize()
            yield call
    assert "Traceback" not in log.read_text()
