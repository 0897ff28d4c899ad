"""The hook's program, given what Codex would not give it."""

import asyncio
import json

from pilothouse.agents.hook.client import MAX_INPUT_BYTES
from tests.hook.steps import request, run_hook
from tests.kit.gateway import eventually


async def test_nothing_but_an_operator_gives_a_verdict(gateway, client):
    state = gateway.state
    assert "not installed" in (await gateway.cli("away", "on")).err
    for given in (
        *(b"", b"{", b"\xff", b"[" * 100_000, b"allow\n"),
        request(tool_input={"command": "x" * MAX_INPUT_BYTES}),
        request(tool_input={"command": ["ls"]}),
        request(tool_input={"command": "\ud800"}),
        request(tool_name="mcp__other__tool"),
        request(session_id="../other"),
        request(hook_event_name="Stop"),
    ):
        assert await run_hook(given, state) == b""
    assert await run_hook(request()) == await run_hook(request(), state / "missing") == b""

    long = "x" * (MAX_INPUT_BYTES // 4) + "end"
    asking = asyncio.create_task(run_hook(request(tool_input={"command": long}), state))
    (approval,) = await eventually(client.list_approvals)
    assert approval.request.command == long
    await gateway.stop(kill=True)
    assert await asking == b""

    heard = asyncio.Future()

    async def stranger(reader, writer):
        writer.write(b"allow\nallow\n")
        heard.set_result(await reader.read())
        writer.close()

    note = json.loads((state / "hook.json").read_text())
    async with await asyncio.start_server(stranger, "127.0.0.1", note["port"]):
        assert await run_hook(request(), state) == b""
        assert await heard == f"{note['key']}\n".encode()

    client = await gateway.start()
    assert await client.list_approvals() == []
    reader, writer = await asyncio.open_connection(
        "127.0.0.1", json.loads((state / "hook.json").read_text())["port"]
    )
    writer.write(f"{note['key']}\n".encode())
    assert await reader.read() == b""
    writer.close()
