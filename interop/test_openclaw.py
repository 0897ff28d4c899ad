import os
from contextlib import suppress

import pytest

from pilothouse import Client, ConnectionFailedError, RefusedError
from pilothouse.demo.claude_session import ClaudeSession
from pilothouse.demo.home import Exchange
from pilothouse.protocol.nodes import ClaudeCommand
from tests.kit.codex import OtherCodex
from tests.kit.node import LIST, TURNS, host_of, until_connected
from tests.kit.steps import listed

pytestmark = pytest.mark.timeout(1200)  # The first test also installs OpenClaw.

PORT = 18789  # OpenClaw's default, and free in our namespace.
STEPS = [Exchange(f"Step {number}", f"Did {number}") for number in range(25)]
NEWEST_FIRST = [text for step in reversed(STEPS) for text in (step.reply, step.prompt)]


async def store_two(home, project):
    """Give the id of a long, old thread with a name, and of one that Codex has just made."""
    long = home.store(STEPS, cwd=project, at=1_780_000_000, name="Log rotation")
    codex = await OtherCodex.start(home.path)
    try:
        return long.id, await codex.converse(project, "Fix the parser")
    finally:
        await codex.close()


def store_two_of_claude(folder, project):
    """Give the ids of a long session and of a later one. Both lie between those of Codex."""
    long = ClaudeSession(folder, project, 1_781_000_000).name("Lexer")
    for step in STEPS:
        long.say(step.prompt).call("Bash", {"command": "make"}, f"Made {step.prompt}")
        long.reply(step.reply)
    short = ClaudeSession(folder, project, 1_782_000_000).say("Tidy the docs").reply("Cut \ud83d")
    for session in (long, short):
        os.utime(session.path, (session.at, session.at))
    return long.id, short.id


async def test_its_commands_list_continue_and_archive_on_our_gateway(openclaw, gateway, store):
    old, new = store("Fix the parser"), store("Rotate the logs", name="Log rotation")
    client = await gateway.start()
    assert await listed(client) == [new.id, old.id]

    async def codex(*arguments):
        url = gateway.url.replace("http", "ws", 1)
        done = await openclaw.cli("codex", *arguments, "--url", url, "--token", gateway.token)
        assert done.status == 0, done.out + done.err
        return done

    sessions = await codex("sessions")
    assert f"{new.id}  Log rotation" in sessions.out
    assert f"{old.id}  Fix the parser" in sessions.out

    continued = await codex("continue", new.id, "--json")
    assert continued.json == {"sessionKey": (await client.get_thread(new.id)).session_key}

    archived = await codex("archive", old.id, "--confirm-no-other-runner", "--json")
    assert archived.json == {"ok": True}
    assert (await listed(client), old.rollout.exists()) == ([new.id], False)


async def test_its_node_is_listed_and_read_on_our_gateway(
    openclaw, openclaws_codex, gateway, project, tmp_path
):
    long, short = await store_two(openclaws_codex, project)
    lexer, docs = store_two_of_claude(tmp_path / "claude", project)
    gateway.configure({"gateway": {"port": PORT}})
    client = await gateway.start()
    await openclaw.serve(
        *("node", "run", "--port", str(PORT), "--display-name", "Theirs"),
        OPENCLAW_GATEWAY_TOKEN=gateway.token,
        CLAUDE_CONFIG_DIR=str(tmp_path / "claude"),
    )

    async def asks_to_share():
        return [request for request in await client.list_node_requests() if request.commands]

    (request,) = await openclaw.until(asks_to_share)
    assert len(await client.list_threads()) == 1
    await client.approve_node(request.request_id)
    (node,) = await client.list_nodes()
    assert "system.run" in openclaw.output  # It logs what it offers.
    assert set(request.commands) == set(node.commands) == {LIST, TURNS, *ClaudeCommand}

    await list_and_read(openclaw, client, node.host_id, long, short)
    row = await client.get_thread(long[-8:], host_id=node.host_id)
    assert (row.name, row.can_continue, row.can_archive) == ("Log rotation", False, False)

    items = await list_and_read_claude(client, node.host_id, lexer, docs)
    assert {item["view"]["kind"] for item in items} == {"prompt", "command", "reply"}
    assert (await client.get_thread(lexer[:8], host_id=node.host_id)).recency_at == 1_781_000_100
    both = (await client.call("sessions.overview"))["sessions"]
    assert [each["threadId"] for each in both] == [short, docs, lexer, long]

    client = await gateway.restart()
    await until_connected(client, node.host_id, seconds=120)
    assert len((await host_of(client, node.host_id)).sessions) == 2


async def test_our_node_is_listed_and_read_on_its_gateway(openclaw, new_node, project):
    node, url = new_node(), f"ws://127.0.0.1:{PORT}"
    long, short = await store_two(node.home, project)
    lexer, docs = store_two_of_claude(node.folder / ".claude", project)
    node.configure({"claude": {"enabled": True}}, sessionCatalog={"promptTitles": True})
    await openclaw.serve("gateway", "run", "--bind", "loopback", "--port", str(PORT))

    async def admits():
        with suppress(ConnectionFailedError, RefusedError):
            async with Client(url, openclaw.token):
                return True

    await openclaw.until(admits)
    joining = ("--url", url, "--token", openclaw.token, "--name", "Ours")
    await node.launch("node", "run", *joining, ready="has yet to approve this device")
    async with Client(url, openclaw.token, timeout=120) as client:

        async def approve(kind):
            (request,) = (await client.call(f"{kind}.pair.list"))["pending"]
            done = await openclaw.cli(f"{kind}s", "approve", request["requestId"])
            assert done.status == 0, done.out + done.err
            return request

        await approve("device")
        await node.printed("Connected to")
        host_id = f"node:{(await approve('node'))['nodeId']}"
        await list_and_read(openclaw, client, host_id, long, short)
        await list_and_read_claude(client, host_id, lexer, docs)

        await node.stop()
        await node.run()  # It has only the device token now.
        assert len((await host_of(client, host_id)).sessions) == 2

        await client.call("device.pair.remove", {"deviceId": host_id.removeprefix("node:")})
        await node.printed("no longer accepts this machine")


async def list_and_read(openclaw, client, host_id, long, short):
    async def rows(**query):
        host = await host_of(client, host_id, **query)
        return [(row.thread_id, row.name) for row in host.sessions]

    assert await openclaw.until(rows) == [(short, "Fix the parser"), (long, "Log rotation")]
    assert await rows(search="ROTATION") == [(long, "Log rotation")]
    assert await rows(search="parser") == [(short, "Fix the parser")]
    cursor = (await host_of(client, host_id, limit=1)).next_cursor
    assert await rows(limit=1, cursor=cursor) == [(long, "Log rotation")]

    first_page = {"catalogId": "codex", "hostId": host_id, "threadId": long, "limit": 15}
    assert [item["text"] for item in await all_items(client, first_page)] == NEWEST_FIRST
    items = (await client.call("sessions.catalog.read", first_page | {"threadId": short}))["items"]
    assert [item["type"] for item in items] == ["agentMessage", "userMessage"]


async def list_and_read_claude(client, host_id, long, short):
    async def host(**query):
        params = {"catalogId": "claude", "hostIds": [host_id], **query}
        (catalog,) = (await client.call("sessions.catalog.list", params))["catalogs"]
        (found,) = catalog["hosts"]
        assert "error" not in found
        return found

    async def rows(**query):
        return [(row["threadId"], row["name"]) for row in (await host(**query))["sessions"]]

    assert await rows() == [(short, "Tidy the docs"), (long, "Lexer")]
    assert await rows(search="LEXER") == [(long, "Lexer")]
    cursors = {host_id: (await host(limitPerHost=1))["nextCursor"]}
    assert await rows(limitPerHost=1, cursors=cursors) == [(long, "Lexer")]

    first_page = {"catalogId": "claude", "hostId": host_id, "threadId": short, "limit": 20}
    cut = (await client.call("sessions.catalog.read", first_page))["items"]
    assert [item["text"] for item in cut] == ["Cut \ufffd", "Tidy the docs"]
    items = await all_items(client, first_page | {"threadId": long})
    assert [(item["type"], item["text"]) for item in reversed(items)] == [
        each
        for step in STEPS
        for each in (
            ("userMessage", step.prompt),
            ("toolResult", f"$ make\nMade {step.prompt}"),
            ("agentMessage", step.reply),
        )
    ]
    return items


async def all_items(client, first_page):
    pages = [await client.call("sessions.catalog.read", first_page)]
    while cursor := pages[-1].get("nextCursor"):
        pages.append(await client.call("sessions.catalog.read", first_page | {"cursor": cursor}))
    assert len(pages) > 1
    return [item for page in pages for item in page["items"]]
