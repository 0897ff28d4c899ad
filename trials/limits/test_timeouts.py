"""Waits that end by themselves. Each is sat out, unless its deadline is stored and can be aged."""

import asyncio
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager
from functools import partial
from itertools import pairwise
from urllib.parse import urlsplit

import psutil
import pytest

from pilothouse.protocol.nodes import Command
from tests.kit.gateway import eventually
from tests.kit.node import Impostor
from tests.kit.steps import listed, refused
from tests.kit.wire import open_wire
from trials.limits.caps import capped
from trials.limits.stated import STATED

SLACK_SECONDS = 3


@contextmanager
def taking(seconds):
    began = time.monotonic()
    yield
    assert seconds - 0.5 < time.monotonic() - began < seconds + SLACK_SECONDS


async def after(seconds, work):
    await asyncio.sleep(seconds)
    return await work


async def test_a_first_request(gateway, client):
    limit, address = STATED["A connection's first HTTP request"], urlsplit(gateway.url)
    (late, asking), (silent, unfinished) = [
        await asyncio.open_connection(address.hostname, address.port) for _ in range(2)
    ]
    async with capped(gateway):
        with taking(limit), closing(asking), closing(unfinished):
            unfinished.write(b"GET /hea")
            await asyncio.sleep(limit - SLACK_SECONDS)
            asking.write(f"GET /healthz HTTP/1.1\r\nHost: {address.netloc}\r\n\r\n".encode())
            assert b" 200 " in await late.readline()
            assert await silent.read() == b""
        assert await client.call("health")


async def test_logging_in(gateway, client):
    limit = STATED["Logging in"]
    async with capped(gateway), open_wire(gateway) as late, open_wire(gateway) as silent:
        with taking(limit):
            assert (await after(limit - SLACK_SECONDS, late.log_in(gateway.token)))["ok"]
            assert await silent.close_code() == 1008


async def test_a_live_client_hears_ticks_and_one_that_answers_no_ping_is_dropped(gateway, client):
    process = psutil.Process(gateway.process.pid)
    async with (
        capped(gateway, seconds=45 + SLACK_SECONDS),
        open_wire(gateway) as live,
        open_wire(gateway, [], ping_interval=None, close_timeout=0) as dead,
    ):
        address = dead.socket.local_address
        dead.socket.transport.pause_reading()
        hello = await live.log_in(gateway.token)
        with taking(hello["payload"]["policy"]["tickIntervalMs"] / 1000):
            await live.event("tick")
        await eventually(lambda: address not in [c.raddr for c in process.net_connections()], 45)
        dead.socket.transport.abort()


@pytest.fixture
async def node(gateway, client):
    commands = [Command.LIST, Command.TURNS, Command.FIND_V2]
    async with Impostor().connected(gateway, (await client.invite_node()).code, commands) as node:
        yield node


async def answer_just_in_time(node, limit, payload):
    await after(limit - SLACK_SECONDS, node.reply(await node.request(), payload))


@pytest.mark.parametrize("name", ["A machine's list", "A machine's search of contents"])
async def test_a_slow_host(name, gateway, client, node):
    limit = STATED[name]
    ask = partial(client.search_threads, "parser") if "search" in name else client.list_threads
    async with capped(gateway, seconds=2 * (limit + SLACK_SECONDS)):
        hosts, _ = await asyncio.gather(
            ask(), answer_just_in_time(node, limit, {"sessions": [], "results": []})
        )
        assert [host.error for host in hosts] == [None, None]
        with taking(limit):
            local, silent = await ask()
    assert (len(local.sessions), silent.error.code) == (1, "NODE_INVOKE_FAILED")


async def test_a_nodes_time_to_answer(gateway, client, node, source):
    limit = STATED["A machine's time to answer"]
    read = partial(client.read_thread, source.id, host_id=node.host_id)
    async with capped(gateway, seconds=2 * (limit + SLACK_SECONDS)):
        page, _ = await asyncio.gather(read(), answer_just_in_time(node, limit, {"data": []}))
        assert page.items == []
        with taking(limit), refused("NODE_INVOKE_FAILED", "in time"):
            await read()


@pytest.mark.timeout(150)
async def test_a_commands_wait(gateway, client, source):
    limit = STATED["A command's wait for the gateway"]
    gateway.process.send_signal(signal.SIGSTOP)
    try:
        with taking(limit):
            waited = await gateway.cli("chats", "list")
        listing = asyncio.create_task(gateway.cli("codex", "sessions"))
        await asyncio.sleep(75 - SLACK_SECONDS)
    finally:
        gateway.process.send_signal(signal.SIGCONT)

    assert (waited.status, "timed out" in waited.err) == (5, True)
    assert (await listing).status == 0


def age(gateway, table, column, amount):
    with closing(sqlite3.connect(gateway.state / "pilothouse.db")) as sql, sql:
        sql.execute(f"UPDATE {table} SET {column} = {column} - ?", (amount,))


async def test_an_invitation(gateway, client):
    async def redeem_after(seconds):
        invitation = await client.invite_device()
        age(gateway, "invitations", "expires_at", seconds * 1000)
        return await gateway.connect(invitation.link.rpartition("=")[2])

    limit = STATED["An invitation"]
    assert await redeem_after(limit - SLACK_SECONDS)
    for seconds in (limit + 1, limit * 1000):
        with refused("INVITATION_SPENT"):
            await redeem_after(seconds)


@pytest.mark.timeout(700)
async def test_git_making_a_worktree(gateway, source, project, tmp_path):
    limit, git = STATED["Git, making a worktree"], shutil.which("git")
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], [*who, "commit", "--allow-empty", "--message", "Start"]):
        await asyncio.to_thread(subprocess.check_output, [git, *arguments], cwd=project)
    (slow := tmp_path / "bin" / "git").parent.mkdir()
    slow.write_text(f"""#!/bin/sh
case "$*" in
    *"worktree add"*/slow*) sleep {limit - 10};;
    *"worktree add"*/stuck*) exec sleep {limit * 2};;
esac
exec {git} "$@"
""")
    slow.chmod(0o755)
    gateway.env["PATH"] = f"{slow.parent}:{gateway.env['PATH']}"
    await gateway.start()
    client = await gateway.connect(timeout=limit * 2)
    await listed(client)

    assert await client.continue_thread(source.id, worktree=True, cwd=tmp_path / "slow")
    with taking(limit), refused("WORKTREE_FAILED"):
        await client.continue_thread(source.id, worktree=True, cwd=tmp_path / "stuck")


async def test_a_node_dials_ever_less_often_but_never_rarely(gateway, client, new_node):
    await new_node().join(gateway, client)
    await gateway.stop()
    address, dials = urlsplit(gateway.url), asyncio.Queue()

    def hang_up(reader, writer):
        dials.put_nowait(time.monotonic())
        writer.close()

    async with await asyncio.start_server(hang_up, address.hostname, address.port):
        times = [await dials.get() for _ in range(9)]

    pauses = [later - earlier for earlier, later in pairwise(times)]
    assert pauses[0] < 6 <= min(pauses[-3:])
    assert max(pauses) < 13
