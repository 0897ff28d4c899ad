"""What a gateway sends to nodes, to Telegram and as notifications."""

import asyncio
import base64
import re
import socket
import sqlite3
from contextlib import closing

import msgspec
import pytest

from pilothouse.protocol.chat import Image, Notification
from pilothouse.protocol.shape import KIB, MIB
from tests.channels.conftest import telegram
from tests.channels.test_telegram import ADA, attach
from tests.hook.test_terminals import notifications
from tests.kit.gateway import eventually
from tests.kit.push import push_service
from tests.kit.steps import PIXEL, ending, refused, said, say
from tests.kit.telegram import buttons
from trials.limits.caps import capped
from trials.limits.stated import STATED

__all__ = ["notifications", "telegram"]

FOR_URLS = "outbox WHERE destination != 'pages'"

on_a_node = pytest.mark.parametrize("place", ["remote"])


@on_a_node
async def test_an_operation_sent_to_a_node(gateway, client, key, tap):
    room = STATED["An operation sent to a machine"] * 3 // 4  # Images travel in base64.
    fitting = PIXEL.ljust(room - KIB, b"\0")
    async with capped(gateway), capped(gateway.front):
        with client.updates(key) as updates:
            await client.send(key, "Look", images=[Image("image/png", fitting)])
            assert (await ending(updates)).state == "final"
        (turn,) = tap.sent("turn/start")
        assert turn["input"][-1]["url"].endswith(base64.b64encode(fitting).decode())

        for size in (room, room * 3 // 2):  # More would not fit a frame.
            with refused("BAD_PARAMS", f"{room // MIB} MiB"):
                await client.send(
                    key, "Again", images=[Image("image/png", PIXEL.ljust(size, b"\0"))]
                )
        assert (await said(client, key, "user"))[-1] == "Look"


@on_a_node
async def test_requests_that_a_node_serves_at_once(gateway, client, source, tap):
    limit = STATED["Requests that a paired machine serves at once"]
    stalls, reads = [], []

    async def occupy():
        stalls.append(tap.stall("thread/read"))
        reads.append(asyncio.create_task(client.read_thread(source.id)))
        await stalls[-1].reached.wait()

    async def is_served():
        """This needs no Codex, whose own limit of requests would hide the node's."""
        return gateway.host_id in [host.host_id for host in await client.list_away()]

    expected = await client.read_thread(source.id)
    crowd = [await gateway.connect() for _ in range(5)]
    async with capped(gateway), capped(gateway.front):
        for _ in range(limit - 1):
            await occupy()
        assert await is_served()
        await occupy()
        reads += [asyncio.create_task(each.read_thread(source.id)) for each in crowd * limit]
        assert not await is_served()
        assert not any(read.done() for read in reads)
        for stall in stalls:
            stall.release.set()
        assert await asyncio.gather(*reads) == [expected] * len(reads)


async def test_a_nodes_name(gateway, client, new_node):
    limit = STATED["A machine's name"]
    # Much more would pass the limit on all that is sent before login.
    names = ["x" * limit, "y" * (limit + 1), "z" * (limit * 900)]
    async with capped(gateway):
        for name in names:
            code = (await client.invite_node()).code
            await new_node().run("--url", gateway.url, "--code", code, "--name", name)
        shown = [node.display_name for node in await client.list_nodes()]
        assert sorted(shown) == [name[:limit] for name in names]


@pytest.fixture
def dead_url():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        yield f"json://127.0.0.1:{deaf.getsockname()[1]}"


async def stop_with_waiting(gateway, key, url, count):
    """One is real, and gives the others their destination."""
    await gateway.reconfigure({"notifications": {"urls": [url]}})
    await say(await gateway.connect(), key, "Hello")
    await gateway.stop()
    told = [Notification(str(number), f"Number {number}", "", "/") for number in range(1, count)]
    query = f"INSERT INTO outbox (destination, body) SELECT destination, ? FROM {FOR_URLS} LIMIT 1"
    with closing(sqlite3.connect(gateway.state / "pilothouse.db")) as sql, sql:
        sql.executemany(query, ((msgspec.json.encode(each),) for each in told))


async def test_notifications_that_wait(gateway, key, dead_url):
    limit = STATED["Notifications that wait for one destination"]

    def waiting():
        with closing(sqlite3.connect(gateway.state / "pilothouse.db")) as sql:
            return sql.execute(f"SELECT body FROM {FOR_URLS} ORDER BY position").fetchall()

    await stop_with_waiting(gateway, key, dead_url, limit - 1)
    client = await gateway.start()
    async with capped(gateway):
        for dropped in (0, 1, 1):
            before = waiting()
            await say(client, key, "Again")
            *older, newest = waiting()
            assert (older, len(older)) == (before[dropped:], limit - 1)
            assert newest not in before


async def test_a_flood_of_notifications(notifications, gateway, key, dead_url):
    """All that waited is posted again to a corrected URL, which is the quickest way to flood it."""
    limit = STATED["Notifications that wait for one destination"]
    working = gateway.config["notifications"]
    await stop_with_waiting(gateway, key, dead_url, limit * 5)
    gateway.configure({"notifications": working})
    await gateway.start()
    async with capped(gateway):
        first = await eventually(lambda: re.search(rb'"title": "(.*?)"', bytes(notifications)))
        assert first[1].decode() == f"Number {limit * 4}"


async def test_a_telegram_message(telegram, gateway, client, key):
    limit, most = STATED["A Telegram message"], STATED["Pieces of a reply in Telegram"]
    await attach(telegram, ADA, key)
    async with capped(gateway):
        for size in (limit, limit + 1, limit * most - KIB):
            reply, pieces = (await say(client, key, f"!long {size}")).message.text, []
            while sum(map(len, pieces)) < size:
                pieces.append((await telegram.next(ADA))["text"])
            assert "".join(pieces) == reply
            assert max(map(len, pieces)) <= limit
            assert (len(pieces) > 1) == (size > limit)
        await say(client, key, f"!long {limit * 200}")
        for _ in range(most - 1):
            await telegram.next(ADA, "word")
        assert (await telegram.next(ADA, "too long"))["text"].endswith(f"/chats/{key}")


async def test_browsers_that_get_push(gateway, source):
    limit = STATED["Browsers that get push with the gateway's token"]
    async with push_service(gateway) as service:
        client = await gateway.start()
        async with capped(gateway):
            inboxes = [await service.inbox().subscribe(client) for _ in range(limit * 5)]
            await say(client, await client.continue_thread(source.id), "Hello")
            for inbox in inboxes[-limit:]:
                assert await inbox.titles(1) == ["Turn finished"]
            assert [inbox.tries for inbox in inboxes[:-limit]] == [0] * (limit * 4)


async def test_pieces_of_an_approval_in_telegram(telegram, gateway, client, key, model):
    limit = STATED["Pieces of an approval in Telegram"]
    room = limit * STATED["A Telegram message"]

    async def ask(size):
        model.orders["Ask"] = "!approve true " + "~" * size
        await client.send(key, "Ask")
        pieces = [await telegram.next(ADA)]
        while not buttons(pieces[-1]):
            pieces.append(await telegram.next(ADA))
        return pieces

    async def deny(card):
        assert await telegram.press(ADA, card, "Deny") == "Denied."
        await telegram.next(ADA, "not allowed")

    await attach(telegram, ADA, key)
    async with capped(gateway):
        pieces = await ask(room - KIB)
        assert len(pieces) == limit
        assert "~" * (room - KIB) in "".join(piece["text"] for piece in pieces)
        assert "Allow once" in buttons(pieces[-1])
        await deny(pieces[-1])
        for size in (room, room * 10):
            (card,) = await ask(size)
            assert card["text"].endswith(f"/chats/{key}")
            assert list(buttons(card)) == ["Deny"]
            await deny(card)


async def test_an_approval_that_was_not_shown_cannot_be_allowed(telegram, gateway, client, key):
    """Telegram does not check that a press is of a button which the message has."""
    room = STATED["Pieces of an approval in Telegram"] * STATED["A Telegram message"]
    await attach(telegram, ADA, key)
    async with capped(gateway):
        await client.send(key, "!approve true " + "~" * room)
        card = await telegram.next(ADA, "too long")
        press = telegram.tap(ADA, card, buttons(card)["Deny"].replace("deny", "allow-once"))
        await eventually(lambda: press in telegram.toasts)
        assert telegram.toasts[press] != "Allowed."
        assert len(await client.list_approvals()) == 1
