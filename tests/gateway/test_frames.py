import asyncio
import json
import socket
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import psutil
from websockets import ConnectionClosed

from tests.kit.gateway import eventually
from tests.kit.steps import say
from tests.kit.wire import open_wire

KIB, MIB = 1024, 1024 * 1024
ADMIN = ["operator.admin"]


async def test_a_malformed_frame_is_refused_and_the_connection_goes_on(gateway, client):
    frames = [
        "not json",
        b"binary",
        "[]",
        "[" * 100_000,
        '{"type": "req", "id": "1", "method": "health", "params": ' + "[" * 100_000,
        '{"type": "req", "id": "1", "method": "\\ud800"}',
        '{"type": "event", "event": "tick"}',
        '{"id": "mine", "method": "health"}',
    ]
    async with open_wire(gateway, ADMIN) as wire:
        for frame in frames:
            await wire.socket.send(frame)
            response = await wire.response()
            assert response["error"]["details"]["reason"] == "BAD_FRAME"

        assert response["id"] == "mine"
        assert (await wire.call("health"))["ok"]


async def test_bad_methods_and_parameters_are_named(gateway, client):
    cases = [
        ("nope", {}, "unknown method"),
        ("sessions.catalog.list", {"archived": True}, "archived"),
        ("sessions.catalog.list", {"limitPerHost": 101}, "limitPerHost"),
        ("sessions.catalog.list", {"limitPerHost": True}, "limitPerHost"),
        ("sessions.catalog.list", {"search": "x" * 501}, "search"),
        ("sessions.catalog.list", {"catalogId": "other"}, "catalogId"),
        ("sessions.catalog.read", {"hostId": "gateway:local"}, "threadId"),
        ("sessions.list", {"offset": 10**30}, "offset"),
        ("chat.history", {"sessionKey": "missing"}, "no such chat"),
    ]
    async with open_wire(gateway, ADMIN) as wire:
        for method, params, named in cases:
            error = (await wire.call(method, **params))["error"]
            assert (error["code"], named in error["message"]) == ("INVALID_REQUEST", True), error


async def test_frames_are_small_before_login_and_bounded_after(gateway, client):
    async with open_wire(gateway) as wire:
        await wire.socket.send("x" * 65 * KIB)
        assert await wire.close_code() == 1009

    async with open_wire(gateway) as wire:
        with suppress(ConnectionClosed):
            for _ in range(KIB):
                await wire.socket.pong("x" * 100)
        assert await wire.close_code() in (1006, 1009)

    async with open_wire(gateway, ADMIN) as wire:
        assert (await wire.call("health", agentId="x" * 24 * MIB))["ok"]
        sending = asyncio.gather(wire.socket.send("x" * 26 * MIB), return_exceptions=True)
        assert await wire.close_code() in (1006, 1009)  # A reset may overtake the close frame.
        await sending
    assert await client.call("health")


async def test_a_client_that_stops_reading_is_dropped_and_slows_nobody(gateway, client, key):
    await say(client, key, "!long 1000000")
    request = {"type": "req", "id": "1", "method": "chat.history", "params": {"sessionKey": key}}

    async with open_wire(gateway, ADMIN, close_timeout=0) as wire:
        wire.socket.transport.pause_reading()
        for _ in range(100):
            await wire.socket.send(json.dumps(request))

        await gateway.printed("Dropped a client")
        assert await client.call("health")
        served, address = psutil.Process(gateway.process.pid), wire.socket.local_address
        await eventually(lambda: address not in [each.raddr for each in served.net_connections()])
        wire.socket.transport.abort()


async def test_a_crowd_of_connections_leaves_the_gateway_files_to_work_with(gateway, source):
    gateway.prefix = ("sh", "-c", 'ulimit -n 200 && exec "$@"', "sh")
    client, address = await gateway.start(), urlsplit(gateway.url)

    with ExitStack() as crowd:
        for _ in range(200):
            crowd.enter_context(socket.create_connection((address.hostname, address.port)))
        await gateway.printed("Turning new connections away")

        assert (await client.read_thread(source.id)).items

    await eventually(lambda: psutil.Process(gateway.process.pid).num_fds() < 100)
    assert await (await gateway.connect()).call("health")
    assert gateway.output.count("Turning") == 1
