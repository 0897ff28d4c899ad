"""The real Codex terminal client, with the hook that `hook install` wrote."""

import asyncio
import itertools
from contextlib import asynccontextmanager

import pytest

from pilothouse import Approval, Settled
from tests.hook.steps import HOOK, install_hook
from tests.kit.codex_terminal import codex_terminal
from tests.kit.gateway import eventually
from tests.kit.node import host_of, until_connected
from tests.kit.steps import next_of, refused
from tests.kit.telegram import TOKEN, Telegram

ADA = 7


class Desk:
    """A terminal in which each command would make a new file."""

    def __init__(self, terminal, folder):
        self.terminal, self._folder, self._numbers = terminal, folder, itertools.count()

    async def ask(self):
        self.file = self._folder / f"made-{next(self._numbers)}"
        await self.terminal.say(f"!approve touch {self.file}")

    async def ask_operator(self, client):
        await self.ask()
        (approval,) = await eventually(client.list_approvals)
        assert str(self.file) in approval.request.command
        return approval

    async def sees(self, text):
        try:
            async with asyncio.timeout(30):
                await self.terminal.shows(text)
        except TimeoutError:
            pytest.fail(f"No {text!r} in:\n{self.terminal.plain()[-3000:]}")

    async def ran(self):
        await self.sees("The tool said")
        assert self.file.exists()

    async def was_denied(self):
        await self.sees("so I left it")
        assert not self.file.exists()

    async def prompts(self):
        await self.sees("Yes, proceed")
        assert not self.file.exists()

    async def interrupt(self):
        self.terminal.type("\x1b")
        await self.sees("interrupted")
        assert not self.file.exists()

    async def is_asked_itself(self):
        await self.prompts()
        await self.interrupt()


@asynccontextmanager
async def at_desk(home, project):
    async with codex_terminal(home, project, "Hello") as terminal:
        yield Desk(terminal, project.parent)


@pytest.fixture
async def telegram(gateway):
    with Telegram() as telegram:
        bot = {"botToken": TOKEN, "apiRoot": telegram.url, "allowFrom": [ADA]}
        gateway.configure({"channels": {"telegram": bot}})
        yield telegram
        await gateway.stop()
    assert telegram.violations == []


@pytest.fixture
async def notifications(gateway):
    """A webhook, which keeps all that it is sent."""
    received = bytearray()

    async def serve(reader, writer):
        writer.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n")
        received.extend(await reader.read())
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        url = f"json://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        gateway.configure({"notifications": {"urls": [url]}})
        yield received


async def is_too_late(client, approval):
    await eventually(lambda: has_no_approvals(client))
    with refused("NOT_FOUND"):
        await client.decide(approval.id, "allow-once")


async def has_no_approvals(client):
    return not await client.list_approvals()


async def until_row_waits(client, host_id, waits=True):
    async def reached():
        rows = (await host_of(client, host_id)).sessions
        return any("waitingOnApproval" in row.active_flags for row in rows) == waits

    await eventually(reached)


async def answers(client, thread_id):
    entries = reversed((await client.list_audit(thread=thread_id)).entries)
    return [(e.host_id, e.detail) for e in entries if (e.action, e.outcome) == ("approval", "ok")]


async def test_a_terminal_on_the_gateways_machine(
    telegram, notifications, gateway, home, project, tap
):
    await install_hook(gateway)
    client, here = await gateway.start(), "gateway:local"
    async with at_desk(home, project) as desk:
        await desk.ask()
        await desk.prompts()
        await until_row_waits(client, here)
        await eventually(lambda: b"A terminal waits for approval" in notifications)
        assert await client.list_approvals() == []
        await until_row_waits(client, here)
        desk.terminal.type("y")
        await desk.ran()
        await until_row_waits(client, here, waits=False)

        assert (await gateway.cli("away", "on")).err == ""
        approval = await desk.ask_operator(client)
        await desk.sees("away off")
        await until_row_waits(client, here)
        assert (approval.request.cwd, approval.request.session_key) == (str(project), None)
        with refused("BAD_PARAMS"):
            await client.decide(approval.id, "allow-always")
        await telegram.press(ADA, await telegram.next(ADA, "From a terminal on"), "Allow once")
        await desk.ran()
        await until_row_waits(client, here, waits=False)

        await client.decide((await desk.ask_operator(client)).id, "deny")
        await desk.was_denied()

        desk.file = project / ".codex" / "patched"  # No sandbox lets a patch write there unasked.
        await desk.terminal.say(f"!write {desk.file}")
        (patch,) = await eventually(client.list_approvals)
        assert (patch.request.kind, "+Hello from" in patch.request.command) == ("patch", True)
        await client.decide(patch.id, "allow-once")
        await desk.ran()

        with client.updates() as updates:
            approval = await desk.ask_operator(client)
            await desk.interrupt()
            await next_of(updates, Settled, id=approval.id, decision="withdrawn")
        await is_too_late(client, approval)
        await until_row_waits(client, here, waits=False)

        approval = await desk.ask_operator(client)
        await gateway.cli("away", "off")
        await is_too_late(client, approval)
        await desk.is_asked_itself()

        await client.set_away(True)
        approval = await desk.ask_operator(client)
        desk.terminal.process.kill()
        await is_too_late(client, approval)

    assert len(list(project.parent.glob("made-*"))) == 2
    assert await answers(client, approval.request.thread_id) == [
        (here, decision) for decision in ("allow-once", "deny", "allow-once")
    ]
    assert (b"Approval needed" in notifications, b"made-" in notifications) == (True, False)
    assert "thread/resume" not in tap.methods()


@pytest.mark.exhaustive
async def test_a_terminal_on_a_node(gateway, client, new_node, project):
    node = new_node()
    await install_hook(node)
    await node.join(gateway, client, control=True)
    assert "pilothouse away off --machine Server" in (await node.cli("away", "off")).err
    assert (await gateway.cli("away", "on", "--host", "Server")).err == ""
    hosts = (await gateway.cli("away", "--json")).json["hosts"]
    assert {h["hostId"]: h["away"] for h in hosts} == {"gateway:local": False, node.host_id: True}

    async with at_desk(node.home, project) as desk:
        approval = await desk.ask_operator(client)
        assert "From a terminal on Server." in approval.request.notes
        await until_row_waits(client, node.host_id)
        await client.decide(approval.id, "allow-once")
        await desk.ran()
        await client.decide((await desk.ask_operator(client)).id, "deny")
        await desk.was_denied()
        assert await answers(client, approval.request.thread_id) == [
            (node.host_id, "allow-once"),
            (node.host_id, "deny"),
        ]

        approval = await desk.ask_operator(client)
        gateway.configure({"gateway": {"port": int(gateway.url.rstrip("/").rpartition(":")[2])}})
        await gateway.stop(kill=True)  # The node lives on, without its link.
        await desk.is_asked_itself()
        client = await gateway.start()
        await until_connected(client, node.host_id)
        await eventually(lambda: is_listed(client, node))
        await is_too_late(client, approval)

        await desk.ask_operator(client)
        await node.stop(kill=True)
        await desk.is_asked_itself()
        await eventually(lambda: has_no_approvals(client))
        await node.run("--allow-control")
        await eventually(lambda: is_listed(client, node))
        await eventually(lambda: has_no_approvals(client))

        await desk.ask_operator(client)
        await client.revoke_node("Server", control_only=True)
        await desk.is_asked_itself()
        await desk.ask()
        await desk.is_asked_itself()
        assert await client.list_approvals() == []


async def is_listed(client, node):
    return node.host_id in [each.host_id for each in await client.list_away()]


@pytest.mark.exhaustive
async def test_each_fault_ends_at_the_terminals_own_prompt(gateway, home, project, tmp_path):
    (program := tmp_path / "pilothouse-hook").symlink_to(HOOK)
    await install_hook(gateway, command=f"{program} {gateway.state}", timeout=5)
    async with at_desk(home, project) as desk:
        await desk.ask()  # No gateway has ever run.
        await desk.is_asked_itself()

        client = await gateway.start()
        await client.set_away(True)
        approval = await desk.ask_operator(client)  # It times out.
        await desk.prompts()
        await is_too_late(client, approval)
        await desk.interrupt()

        approval = await desk.ask_operator(client)
        await gateway.stop(kill=True)
        await desk.is_asked_itself()
        client = await gateway.start()
        await is_too_late(client, approval)

        program.unlink()
        await desk.ask()
        await desk.is_asked_itself()
    assert not list(tmp_path.glob("made-*"))


@pytest.mark.parametrize("server", ["child", "shared"])
async def test_our_own_chat_raises_one_approval(gateway, source, shared, server, tmp_path):
    if server == "child":
        gateway.configure(appServer={"transport": "stdio", "url": None})
    await install_hook(gateway)
    client = await gateway.start()
    await client.set_away(True)
    key, asked = await client.continue_thread(source.id), []

    async def allow_all(updates):
        while True:
            asked.append(await next_of(updates, Approval))
            await client.decide(asked[-1].id, "allow-once")

    with client.updates() as updates:
        allowing = asyncio.create_task(allow_all(updates))
        async for _ in client.converse(key, f"!approve touch {tmp_path}/made"):
            pass
        allowing.cancel()
    assert [approval.request.session_key for approval in asked] == [key]
    assert (tmp_path / "made").exists()
