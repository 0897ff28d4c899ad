"""Nodes: real ones as processes, and an impostor for what a real one would never send."""

import asyncio
import base64
import hashlib
import json
import os
from contextlib import asynccontextmanager

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from pilothouse.demo.home import Exchange, ScratchHome
from tests.kit.codex import CODEX
from tests.kit.gateway import Gateway, eventually
from tests.kit.wire import open_wire

LIST, TURNS = "codex.appServer.threads.list.v1", "codex.appServer.thread.turns.list.v1"


class Node(Gateway):
    """The same program on another state folder and another Codex home."""

    def __init__(self, folder, model_url, kind=ScratchHome):
        self.home = kind(folder / "codex-home", model_url)
        self.folder = folder
        super().__init__(folder / "state", self.home.path, CODEX)

    def store(self, *prompts, at=1_780_000_000, **details):
        exchanges = [p if isinstance(p, Exchange) else Exchange(p, f"Done: {p}") for p in prompts]
        return self.home.store(exchanges, cwd=self.folder, at=at, **details)

    async def run(self, *options):
        await self.launch("node", "run", *options, ready="Connected to")
        return self

    async def join(self, gateway, client, name="Server", control=False):
        code, options = (await client.invite_node()).code, ["--allow-control"] * control
        await self.run("--url", gateway.url, "--code", code, "--name", name, *options)
        self.host_id = await client.resolve_host(name)
        if control:
            await client.approve_node(self.host_id.removeprefix("node:"))
        return self


def signed(key, challenge, token, role="operator", scopes="operator.admin"):
    def spelled(raw):
        return base64.urlsafe_b64encode(raw).decode().rstrip("=")

    public = key.public_key().public_bytes_raw()
    device_id, at, nonce = hashlib.sha256(public).hexdigest(), challenge["ts"], challenge["nonce"]
    text = f"v3|{device_id}|test|test|{role}|{scopes}|{at}|{token}|{nonce}|linux|"
    proof = {"publicKey": spelled(public), "signature": spelled(key.sign(text.encode()))}
    return {"id": device_id, "signedAt": at, "nonce": nonce, **proof}


class Impostor:
    """It has only OpenClaw's two commands, unless told otherwise."""

    def __init__(self):
        self.key = Ed25519PrivateKey.from_private_bytes(os.urandom(32))
        self.id = hashlib.sha256(self.key.public_key().public_bytes_raw()).hexdigest()
        self.host_id = f"node:{self.id}"

    @asynccontextmanager
    async def connected(self, gateway, token="", commands=(LIST, TURNS), name="Impostor"):
        async with open_wire(gateway) as self.wire:
            client = {"id": "test", "version": "1", "platform": "linux", "mode": "test"}
            self.hello = await self.wire.log_in(
                token,
                scopes=[],
                role="node",
                client=client | {"displayName": name},
                commands=list(commands),
                device=signed(self.key, self.wire.challenge, token, "node", ""),
            )
            yield self

    async def request(self):
        return await self.wire.event("node.invoke.request")

    async def reply(self, request, payload, **changes):
        result = {"id": request["id"], "nodeId": self.id, "ok": True}
        return await self.wire.call(
            "node.invoke.result", **result | {"payloadJSON": json.dumps(payload)} | changes
        )

    async def answering(self, call, payload, **changes):
        """Make an operator's call, and answer all that it asks of this node."""

        async def serve():
            while True:
                request = await self.request()
                await self.reply(
                    request, payload(request) if callable(payload) else payload, **changes
                )

        serving = asyncio.create_task(serve())
        try:
            return await call
        finally:
            serving.cancel()
            await asyncio.gather(serving, return_exceptions=True)


async def host_of(client, host_id, **query):
    (host,) = await client.list_threads(host_id=host_id, **query)
    return host


async def until_connected(client, host_id, connected=True, seconds=20):
    async def reached():
        return any(
            n.host_id == host_id and n.connected == connected for n in await client.list_nodes()
        )

    await eventually(reached, seconds)
