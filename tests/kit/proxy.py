"""A node's link by way of a proxy on loopback, which can stop it at a chosen frame and cut it."""

import asyncio
import json
from contextlib import asynccontextmanager, suppress

from websockets.asyncio.client import connect
from websockets.asyncio.server import serve
from websockets.exceptions import ConnectionClosed


class Proxy:
    """A frame is named by its kind and its subject.

    An `order` and its `outcome` are about an operation, such as `send`. A `batch` and its `ack`
    are about each event in it, such as `TextAppended`.
    """

    def __init__(self, gateway):
        self._gateway = gateway
        self._open = asyncio.Event()
        self._open.set()
        self._link = None

    def stop_at(self, kind, subject):
        """Let nothing pass from that frame on. The event is set when all has come to rest."""
        self._link.last_frame = kind, subject
        return self._link.at_rest

    def cut(self, *, unnoticed=False):
        """New links wait for `mend`. If it is `unnoticed`, the gateway's end stays open."""
        self._open.clear()
        self._link.is_stopped, self._link.lingers = True, unnoticed
        self._link.node.transport.abort()

    def mend(self):
        self._open.set()

    async def carry(self, node):
        await self._open.wait()
        url = self._gateway.url.replace("http", "ws", 1)
        with suppress(OSError):
            async with connect(url, proxy=None, max_size=None) as gateway:
                self._link = _Link(node, gateway)
                await self._link.carry()


class _Link:
    def __init__(self, node, gateway):
        self.node, self.gateway = node, gateway
        self.last_frame = None
        self.is_stopped = self.lingers = False
        self.at_rest = asyncio.Event()
        self._orders = {}
        self._batches = {}

    async def carry(self):
        await asyncio.gather(
            self._pump(self.node, self.gateway), self._pump(self.gateway, self.node)
        )

    async def _pump(self, source, sink):
        with suppress(ConnectionClosed):
            async for text in source:
                frame = json.loads(text)
                kind, subjects = self._name(frame)
                self.is_stopped |= self.last_frame in [(kind, subject) for subject in subjects]
                if not self.is_stopped:
                    if kind == "batch":
                        self._batches[frame["id"]] = subjects
                    await sink.send(text)
                elif not self._batches:
                    self.at_rest.set()
        if not self.lingers:
            sink.transport.abort()

    def _name(self, frame):
        match frame:
            case {"event": "node.invoke.request", "payload": {"id": key, "command": command}}:
                self._orders[key] = command.split(".")
                return "order", self._orders[key]
            case {"method": "node.invoke.result", "params": {"id": key}}:
                return "outcome", self._orders.pop(key)
            case {"method": "node.event", "params": {"payload": {"entries": entries}}}:
                return "batch", [entry["event"]["type"] for entry in entries]
            case {"type": "res", "id": key}:
                return "ack", self._batches.pop(key, [])
        return None, []


@asynccontextmanager
async def open_proxy(gateway):
    proxy = Proxy(gateway)
    async with serve(proxy.carry, "127.0.0.1", 0, max_size=None) as server:
        proxy.url = f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        try:
            yield proxy
        finally:
            proxy.mend()
