import asyncio
import json

import pytest
from websockets.asyncio.server import serve


class StandInGateway:
    """As much of an OpenClaw gateway as a node meets. Its clock is years away from ours."""

    def __init__(self):
        self.logins = []
        self._results = asyncio.Queue()

    async def handle(self, socket):
        self._socket = socket
        await self._tell("connect.challenge", {"nonce": "n", "ts": 1})
        async for frame in socket:
            request = json.loads(frame)
            if request["method"] == "connect":
                self.logins.append(request["params"])
            elif request["method"] == "node.invoke.result":
                self._results.put_nowait(request["params"])
            payload = {"auth": {"deviceToken": "for-this-node"}}
            await socket.send(
                json.dumps({"type": "res", "id": request["id"], "ok": True, "payload": payload})
            )

    async def invoke(self, command, **params):
        request = {"id": "1", "nodeId": "n", "command": command, "paramsJSON": json.dumps(params)}
        await self._tell("node.invoke.request", request)
        return await self._results.get()

    async def _tell(self, event, payload):
        await self._socket.send(json.dumps({"type": "event", "event": event, "payload": payload}))


@pytest.fixture
async def stand_in_gateway():
    gateway = StandInGateway()
    async with serve(gateway.handle, "127.0.0.1", 0) as server:
        gateway.url = f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        yield gateway
