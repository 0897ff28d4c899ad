"""How much a connection may send, ask and leave unread, and how many there may be."""

import asyncio
import resource
import socket
from contextlib import AsyncExitStack
from urllib.parse import urlsplit

import psutil
import pytest

from pilothouse.protocol.shape import KIB, MIB
from tests.kit.node import Impostor, host_of
from tests.kit.steps import listed, refused, say
from tests.kit.wire import open_wire
from trials.limits.caps import capped
from trials.limits.stated import STATED

ADMIN = ["operator.admin"]


def allow_open_files(count):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, count), hard))


async def too_big(wire, size):
    sending = asyncio.gather(wire.socket.send("x" * size), return_exceptions=True)
    code = await wire.close_code()
    await sending
    return code in (1006, 1009)  # A reset may overtake the close frame.


async def test_a_frame(gateway, client):
    limit = STATED["A frame"]
    async with capped(gateway):
        async with open_wire(gateway, ADMIN) as wire:
            assert (await wire.call("health", agentId="x" * (limit - KIB)))["ok"]
        for size in (limit + 1, limit * 10):
            async with open_wire(gateway, ADMIN) as wire:
                assert await too_big(wire, size)


async def test_all_that_is_sent_before_login(gateway, client):
    limit = STATED["All that is sent before login"]
    async with capped(gateway, mib=100):
        async with open_wire(gateway) as wire:
            assert (await wire.log_in(gateway.token, locale="x" * (limit - KIB)))["ok"]
        for size in (limit + 1, limit * 1000):
            async with open_wire(gateway) as wire:
                assert await too_big(wire, size)


async def test_values_from_a_node(gateway, client):
    limit, code = STATED["Values in a machine's frame or answer"], (await client.invite_node()).code
    lists = "[" * 49 + "]" * 49 + ","  # Fifty values, of the kind that takes the most memory.
    async with capped(gateway), Impostor().connected(gateway, code) as node:
        for values in (limit - 100, limit, limit * 4):
            padding = "[" + lists * (values // 50) + "0]"
            start = '{"type":"req","id":"big","method":"node.event","params":{"payload":'
            await node.wire.socket.send(start + padding + "}}")
            while (response := await node.wire.response())["id"].isdecimal():
                pass  # The last reply of `answering` may not have been acknowledged yet.
            assert response["ok"] == (values < limit)

            answer = f'{{"sessions":[],"padding":{padding}}}'
            host = await node.answering(host_of(client, node.host_id), None, payloadJSON=answer)
            assert host.error is None if values < limit else f"{limit:,}" in host.error.message


async def test_calls_in_progress(gateway, client):
    limit = STATED["Calls in progress"]
    async with (
        capped(gateway),
        Impostor().connected(gateway, (await client.invite_node()).code) as node,
        open_wire(gateway, ADMIN) as wire,
    ):

        async def ask_the_node(number):
            await wire.send("sessions.catalog.list", hostIds=[node.host_id], cwd=f"/{number}")
            return await node.request()

        waiting = [await ask_the_node(number) for number in range(limit - 1)]
        assert "catalogs" not in (await wire.call("health"))["payload"]
        waiting.append(await ask_the_node(limit))
        for _ in range(limit * 100):
            await wire.send("health")
        assert await client.call("health")

        await node.reply(waiting[0], {"sessions": []})
        answers = [await wire.response() for _ in range(limit * 100 + 1)]

    assert "catalogs" in answers[0]["payload"]
    assert all(answer["ok"] for answer in answers)


async def test_unread_by_a_client(gateway, client, key):
    await say(client, key, f"!long {MIB}")
    limit = STATED["Unread by a client"] // MIB

    async def leave_unread(wire, pages):
        wire.socket.transport.pause_reading()
        for _ in range(pages):
            await wire.send("chat.history", sessionKey=key)

    async with capped(gateway), open_wire(gateway, ADMIN, close_timeout=0) as wire:
        await leave_unread(wire, limit - 2)
        await client.history(key)  # The database answers in order.
        wire.socket.transport.resume_reading()
        assert all([(await wire.response())["ok"] for _ in range(limit - 2)])

        await leave_unread(wire, limit * 20)
        await gateway.printed("Dropped a client")
        wire.socket.transport.abort()


async def test_failed_logins(gateway, client):
    limit = STATED["Failed logins from an address, in a minute"]

    async def guess(times, reason):
        for _ in range(times):
            with refused(reason):
                await gateway.connect("a guess")

    async with capped(gateway, seconds=90):
        await guess(limit - 1, "AUTH_TOKEN_MISMATCH")
        assert await gateway.connect()
        await guess(1, "AUTH_TOKEN_MISMATCH")
        await guess(limit * 100, "RATE_LIMITED")
        assert await gateway.connect()
        with refused("RATE_LIMITED") as caught:
            await gateway.connect("a guess")
        await asyncio.sleep(caught.value.details["retryAfterMs"] / 1000)


async def test_open_files(gateway, source):
    limit = STATED["Open files"]
    allow_open_files(limit * 2 + 1000)
    gateway.prefix = ("sh", "-c", 'ulimit -Sn 256 && exec "$@"', "sh")
    client = await gateway.start()
    key = await client.continue_thread(source.id)
    process, address = psutil.Process(gateway.process.pid), urlsplit(gateway.url)

    async with capped(gateway), AsyncExitStack() as sockets:

        def occupy(count):
            for _ in range(count):
                sockets.enter_context(socket.create_connection((address.hostname, address.port)))

        await asyncio.to_thread(occupy, limit - 150)
        assert await listed(await gateway.connect()) == [source.id]
        assert process.num_fds() > limit - 150

        await asyncio.to_thread(occupy, limit)
        await gateway.printed("Turning new connections away")
        assert (await say(client, key, "Hello")).state == "final"


@pytest.mark.timeout(300)
@pytest.mark.parametrize("times", [1, 2])
async def test_hosts_that_are_being_listed_at_once(times, gateway, client):
    count = STATED["Machines that are being listed at once"] * times
    allow_open_files(count * 2)

    async with AsyncExitStack() as links:
        nodes = []
        for number in range(count - 1):
            code = (await client.invite_node()).code
            joining = Impostor().connected(gateway, code, name=f"Node {number}")
            nodes.append(await links.enter_async_context(joining))
        async with capped(gateway):
            listing = asyncio.create_task(client.list_threads())
            await asyncio.gather(*(node.answering(listing, {"sessions": []}) for node in nodes))

    assert [host.error for host in await listing] == [None] * count
