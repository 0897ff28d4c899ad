"""Refusals as OpenClaw 2026.9.5 words them. `make interop` meets the real ones."""

import json
from contextlib import asynccontextmanager

from websockets.asyncio.server import serve


@asynccontextmanager
async def refusing_gateway(code, /, **details):
    async def refuse(socket):
        challenge = {"nonce": "n", "ts": 1}
        await socket.send(
            json.dumps({"type": "event", "event": "connect.challenge", "payload": challenge})
        )
        login = json.loads(await socket.recv())
        error = {"code": code, "message": "refused", "details": details}
        await socket.send(
            json.dumps({"type": "res", "id": login["id"], "ok": False, "error": error})
        )

    async with serve(refuse, "127.0.0.1", 0) as server:
        yield f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}"


async def test_a_node_says_that_its_device_waits_for_approval(new_node):
    node = new_node()
    async with refusing_gateway("NOT_PAIRED", code="PAIRING_REQUIRED", reason="not-paired") as url:
        await node.launch("node", "run", "--url", url, "--token", "theirs", ready="keeps trying")

    assert "has yet to approve this device" in node.output


async def test_a_node_whose_device_was_removed_stops(new_node, stand_in_gateway):
    node = await new_node().run("--url", stand_in_gateway.url, "--token", "theirs")
    await node.stop()

    async with refusing_gateway("INVALID_REQUEST", code="AUTH_DEVICE_TOKEN_MISMATCH") as url:
        ended = await node.cli("node", "run", "--url", url)

    assert (ended.status, "run it with --token" in ended.err) == (78, True)
