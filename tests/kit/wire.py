"""A bare WebSocket to a gateway, for tests of the frames themselves."""

import itertools
import json
from contextlib import asynccontextmanager

from websockets.asyncio.client import connect

CLIENT = {"id": "test", "version": "1", "platform": "Linux", "mode": "test"}


class Wire:
    def __init__(self, socket, challenge):
        self.socket, self.challenge = socket, challenge
        self.events = []
        self._ids = map(str, itertools.count())

    async def response(self):
        while (frame := json.loads(await self.socket.recv()))["type"] == "event":
            self.events.append(frame)
        return frame

    async def send(self, method, **params):
        request = {"type": "req", "id": next(self._ids), "method": method, "params": params}
        await self.socket.send(json.dumps(request))

    async def call(self, method, **params):
        await self.send(method, **params)
        return await self.response()

    async def event(self, name):
        while not (found := [event for event in self.events if event.get("event") == name]):
            self.events.append(json.loads(await self.socket.recv()))
        self.events.remove(found[0])
        return found[0]["payload"]

    async def log_in(self, token, scopes=("operator.admin",), **changes):
        login = {"minProtocol": 4, "maxProtocol": 4, "client": CLIENT, "role": "operator"}
        return await self.call(
            "connect", **login | {"scopes": list(scopes), "auth": {"token": token}} | changes
        )

    async def close_code(self):
        await self.socket.wait_closed()
        return self.socket.close_code


@asynccontextmanager
async def open_wire(gateway, scopes=None, **options):
    url = gateway.url.replace("http", "ws", 1)
    async with connect(url, proxy=None, max_size=None, **options) as socket:
        wire = Wire(socket, json.loads(await socket.recv())["payload"])
        if scopes is not None:
            assert (await wire.log_in(gateway.token, scopes))["ok"]
        yield wire


async def enrol(gateway, inviter, **options):
    code = (await inviter.invite_device(**options)).link.rpartition("=")[2]
    async with open_wire(gateway) as wire:
        return code, (await wire.log_in(code))["payload"]["auth"]
