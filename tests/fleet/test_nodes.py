import asyncio
import shlex
import shutil
import signal

import pytest

from pilothouse.demo.home import Exchange
from tests.kit.node import host_of, until_connected
from tests.kit.steps import refused
from tests.kit.terminal import in_terminal
from tests.kit.wire import open_wire


async def test_three_machines_in_one_list(gateway, client, source, new_node):
    server, desktop = new_node(), new_node()
    thread = server.store("Rotate the logs", name="Log rotation")
    server.store("Something else", at=1_770_000_000)
    desktop.store("A private prompt")
    desktop.configure(sessionCatalog={"promptTitles": False})
    invited = await gateway.cli("nodes", "invite", "--json")
    assert "loopback" in invited.err
    await server.run(*shlex.split(invited.json["command"])[3:], "--name", "Server")
    await desktop.join(gateway, client, "Desktop")

    local, first, second = await client.list_threads()
    found = await gateway.cli("codex", "sessions", "--search", "ROTATION")
    shown = await gateway.cli("codex", "show", thread.id[-8:], "--host", "server")

    assert [(h.label, h.kind, len(h.sessions)) for h in (first, second)] == [
        ("Server", "node", 2),
        ("Desktop", "node", 1),
    ]
    assert (local.sessions[0].thread_id, first.host_id) == (source.id, f"node:{first.node_id}")
    assert second.sessions[0].name is None
    assert (thread.id[-8:] in found.out, "Something else" in found.out) == (True, False)
    assert "Done: Rotate the logs" in shown.out
    assert found.out.count("read-only") == 1
    assert shown == await gateway.cli("codex", "show", thread.id[-8:])
    assert "Server" in (await gateway.cli("nodes", "list")).out


async def test_a_nodes_rows_page_and_read_but_cannot_be_changed(gateway, client, new_node):
    node = new_node()
    long = "é" * 40_000
    threads = [node.store("One", at=1_770_000_000), node.store(*"abcdef", Exchange("Last", long))]
    node.store("Odd", branch="x" * 600, at=1_760_000_000)
    script = node.store("Not listed", source="exec")
    await node.join(gateway, client)

    assert (await host_of(client, node.host_id)).sessions[2].git_branch is None
    with refused("NOT_FOUND"):
        await client.read_thread(script.id, host_id=node.host_id)
    first = await host_of(client, node.host_id, limit=1)
    second = await host_of(client, node.host_id, limit=1, cursor=first.next_cursor)
    newer = await client.read_thread(threads[1].id, host_id=node.host_id, limit=3)
    older = await client.read_thread(threads[1].id, host_id=node.host_id, cursor=newer.next_cursor)
    whole = await client.read_thread(threads[1].id, host_id=node.host_id, item_id=newer.items[0].id)

    (row,) = second.sessions
    assert (row.thread_id, row.can_continue, row.can_archive) == (threads[0].id, False, False)
    assert row == await client.get_thread(row.thread_id, host_id=node.host_id)
    assert (len(newer.items + older.items), newer.items[0].truncated) == (14, True)
    assert (whole.items[0].text, whole.host_id) == (long, node.host_id)
    locator = {"hostId": node.host_id, "threadId": row.thread_id}
    for action, more in [("continue", {}), ("archive", {"confirmNoOtherRunner": True})]:
        with refused("HOST_READ_ONLY"):
            await client.call(f"sessions.catalog.{action}", locator | more)
    with refused("BAD_CURSOR"):
        await host_of(client, node.host_id, cursor="forged")
    result = await client.call("sessions.catalog.list", {"cursors": {node.host_id: "forged"}})
    assert ["error" in host for host in result["catalogs"][0]["hosts"]] == [False, True]


async def test_a_node_tells_of_changes_while_someone_looks(gateway, client, new_node, open_codex):
    node = new_node()
    thread = node.store("Before")
    await node.join(gateway, client)
    assert (await host_of(client, node.host_id)).sessions
    other = await open_codex(home=node.home)

    async with open_wire(gateway, ["operator.write"]) as wire:
        await wire.call("sessions.catalog.subscribe")
        for name in ("After", "And again"):
            await other.call("thread/name/set", threadId=thread.id, name=name)
            while True:
                changed = (await wire.event("sessions.catalog.changed"))["hostId"] == node.host_id
                if changed and (await host_of(client, node.host_id)).sessions[0].name == name:
                    break


async def test_a_node_with_the_token_shows_nothing_until_it_is_approved(gateway, client, new_node):
    node = new_node()
    node.store("Hello")
    await node.run("--url", gateway.url, "--token", gateway.token)
    assert len(await client.list_threads()) == 1
    assert "Read those sessions' whole transcripts" in (await gateway.cli("nodes", "list")).out
    advice = await node.printed("run: pilothouse (.*)")

    await gateway.cli(*advice[1].split())

    assert len((await client.list_threads())[1].sessions) == 1
    assert node.output.count("Connected to") == 1
    assert gateway.token not in "".join(p.read_text() for p in node.state.glob("node.*"))


async def test_pairing_heals_after_restarts_and_a_new_address(gateway, client, new_node):
    node = await new_node().join(gateway, client)
    await node.stop(kill=True)
    await until_connected(client, node.host_id, connected=False)
    away = await host_of(client, node.host_id)
    assert (away.connected, away.error.code, away.label) == (False, "NODE_OFFLINE", "Server")

    await node.run()
    gateway.configure({"gateway": {"port": int(gateway.url.rpartition(":")[2])}})
    client = await gateway.restart(kill=True)
    await until_connected(client, node.host_id)

    await node.stop()
    gateway.configure({"gateway": {"port": 0}})
    client = await gateway.restart()
    await node.run("--url", gateway.url)
    assert (await host_of(client, node.host_id)).error is None
    assert await client.list_node_requests() == []


@pytest.mark.exhaustive
async def test_a_frozen_node_holds_up_no_other_and_comes_back(gateway, client, new_node):
    node = await new_node().join(gateway, client)
    node.process.send_signal(signal.SIGSTOP)
    try:
        async with open_wire(gateway, ["operator.write"]) as wire:
            response = await wire.call("sessions.catalog.list", progressId="p")
    finally:
        node.process.send_signal(signal.SIGCONT)

    local, frozen = response["payload"]["catalogs"][0]["hosts"]
    assert [e["payload"]["catalog"]["hosts"] for e in wire.events[:1]] == [[local]]
    assert (len(local["sessions"]), frozen["error"]["code"]) == (1, "NODE_INVOKE_FAILED")
    assert (await host_of(client, node.host_id)).error is None


async def test_the_command_prints_each_host_as_it_answers(gateway, client, source, new_node):
    node = new_node()
    thread = node.store("From afar")
    await node.join(gateway, client)
    node.process.send_signal(signal.SIGSTOP)

    async with in_terminal(gateway, "codex", "sessions") as terminal:
        try:
            await terminal.expect(source.id[-8:])
        finally:
            node.process.send_signal(signal.SIGCONT)
        await terminal.expect(thread.id[-8:])


async def test_a_revoked_node_is_cut_off_and_says_what_to_do(gateway, client, new_node):
    node = await new_node().join(gateway, client)

    assert (await gateway.cli("nodes", "revoke", "Server")).status == 0

    assert await node.process.wait() == 78
    await node.printed("was revoked.*pilothouse nodes invite")
    assert len(await client.list_threads()) == 1
    assert (await node.cli("node", "run", "--token", gateway.token)).status == 78
    assert (await node.join(gateway, client)).host_id == (await client.list_threads())[1].host_id


async def test_a_wrong_or_used_code_is_refused_on_the_nodes_terminal(gateway, client, new_node):
    code = (await client.invite_node()).code
    first, second = new_node(), new_node()
    await first.run("--url", gateway.url, "--code", f" {code.upper()} ")

    for options in (["--code", code], ["--code", "nonsense"], ["--token", "wrong"], []):
        outcome = await second.cli("node", "run", "--url", gateway.url, *options)
        assert (outcome.status, "pilothouse nodes invite" in outcome.err) == (78, True)
    assert "has not joined" in (await second.cli("node", "run")).err
    await first.stop()
    fresh = (await client.invite_node()).code
    await first.run("--code", fresh)
    assert (await second.cli("node", "run", "--url", gateway.url, "--code", fresh)).status == 78
    await first.stop()
    await first.run("--url", gateway.url, "--code", code)  # As from the shell's history.


async def test_two_processes_with_one_identity_do_not_take_turns(gateway, client, new_node):
    node, twin = await new_node().join(gateway, client), new_node()
    for name in ("node.key", "node.json"):
        shutil.copy(node.state / name, twin.state)

    assert "already running" in (await node.cli("node", "run")).err
    await twin.launch("node", "run", ready="Another process is connected with this machine's key")

    assert (await host_of(client, node.host_id)).error is None
    assert node.output.count("Connected to") == 1


@pytest.mark.parametrize("settings", [{"homeScope": "agent"}, {"transport": "unix"}])
async def test_only_the_users_home_through_our_own_child_is_shared(
    settings, gateway, client, new_node
):
    node = new_node()
    node.store("Private")
    node.configure(appServer=settings)
    await node.join(gateway, client)

    host = await host_of(client, node.host_id)

    assert (host.sessions, host.error.code) == ([], "NODE_INVOKE_FAILED")
    assert (await client.list_nodes())[0].commands == []
    assert "shares no sessions" in node.output
    assert node.descendants() == []


async def test_turning_a_nodes_catalog_off_withdraws_its_commands(gateway, client, new_node):
    node = await new_node().join(gateway, client)

    for enabled in (False, True):
        since = len(node.output)
        await node.reconfigure(sessionCatalog={"enabled": enabled})
        await node.printed("Connected to", since)
        assert ((await host_of(client, node.host_id)).error is None) == enabled


async def test_a_node_serves_openclaws_shapes_and_fails_closed(new_node, stand_in_gateway):
    node = new_node()
    thread = node.store("First", Exchange("Second", "x" * 100_000))
    await node.run("--url", stand_in_gateway.url, "--token", "theirs")
    invoke = stand_in_gateway.invoke

    login = stand_in_gateway.logins[0]
    (row,) = (await invoke("codex.appServer.threads.list.v1", agentId="main"))["payload"][
        "sessions"
    ]
    turns = await invoke("codex.appServer.thread.turns.list.v1", threadId=thread.id, limit=1)

    assert (login["client"]["id"], login["client"]["mode"]) == ("node-host", "node")
    assert login["device"]["signedAt"] == 1  # The gateway's time, whatever our clock says.
    assert (login["scopes"], login["caps"]) == ([], ["codex-app-server-threads"])
    assert (row["fallbackName"], row["archived"], None in row.values()) == ("First", False, False)
    (turn,) = turns["payload"]["data"]
    assert turn["items"][1]["text"].endswith("clipped]")
    assert turns["payload"]["nextCursor"]
    assert not (await invoke("system.run"))["ok"]

    await node.stop()
    node.configure(appServer={"homeScope": "agent"})
    await node.run()
    assert stand_in_gateway.logins[1]["auth"] == {"deviceToken": "for-this-node"}
    assert not (await asyncio.wait_for(invoke("codex.appServer.threads.list.v1"), 20))["ok"]

    await node.stop()
    await node.run("--url", stand_in_gateway.url.replace("127.0.0.1", "localhost"))
    assert not stand_in_gateway.logins[2].get("auth")
