"""Acting on another machine, handing back, and the audit log, from the terminal."""

import shlex
from contextlib import AsyncExitStack

from tests.kit.node import until_connected
from tests.kit.proxy import open_proxy
from tests.kit.steps import said
from tests.kit.terminal import in_terminal


async def test_commands_act_on_a_node_only_when_it_is_named(gateway, client, new_node):
    node, cli, there = new_node(), gateway.cli, ("--host", "Server")
    kept, spare = (node.store(words).id[-8:] for words in ("Keep this", "Spare"))
    await node.join(gateway, client, control=True)

    assert "add: --machine Server" in (await cli("codex", "continue", kept)).err
    assert "read-only" not in (await cli("codex", "sessions")).out
    assert " control " in (await cli("nodes", "list")).out
    assert f"codex continue {spare}" in (await cli("chat", spare, "Hello")).err
    await cli("codex", "continue", spare, *there)
    assert (await cli("codex", "discard", spare, *there)).status == 0
    archived = await cli("codex", "archive", spare, *there, "--confirm-no-other-runner")
    assert (await cli(*shlex.split(archived.out.split(": ")[1])[1:])).out == "Restored.\n"
    missing = await cli("chats", "new", *there, "--cwd", "not/here")
    assert ("On Server" in missing.err, "/not/here" in missing.err) == (True, False)

    assert "runs on Server" in (await cli("codex", "continue", kept, *there)).err
    turn = await cli("chat", kept, "Hello", "--run-id", "once")
    assert (turn.out, "On Server" in turn.err) == ("You said: Hello\n", True)
    own_name = (await client.health()).label
    assert await client.resolve_host(own_name.upper()) == "gateway:local"
    assert " Server " in (await cli("sessions")).out  # Although all of them are there.
    await client.set_away(True, host_id=node.host_id)
    assert "away off --machine Server" in (await cli("away", "off")).err
    assert "does not run again" in (await cli("chat", kept, "Hello", "--run-id", "once")).err
    released = await cli("chats", "release", kept)
    assert released.out == (await cli("chats", "release", kept, "--json")).json["command"] + "\n"
    assert "On Server" in released.err

    async with in_terminal(gateway, "nodes", "revoke", "Server", "--control-only") as terminal:
        await terminal.expect("Away is turned off")
        await terminal.expect("End control of Server")
        terminal.type("y\r")
        await terminal.expect("Away is turned off")
    assert "read-only" in (await cli("codex", "sessions")).out
    listed = (await cli("chats", "list")).out
    assert ("Server" in listed, "[read-only] [handed back]" in listed) == (True, True)
    assert "can only be read" in (await cli("chat", kept, "Hello")).err

    story = await cli("audit", *there, "--thread", kept, "--since", "2h", "--until", "2999-01-01")
    lines = story.out.splitlines()
    summaries = [line.partition("  ")[2] for line in lines[::2]]
    assert summaries == ["Continued a session", "Handed a chat back", "Handed a chat back"]
    assert all(line.endswith(f'on Server, in "Keep this" (session {kept})') for line in lines[1::2])
    (newest,) = (await cli("audit", "--limit", "1", "--json")).json["entries"]
    assert newest["detail"] == "revoked control"
    assert (await cli("audit", "--until", "3d")).out == "Nothing matches.\n"
    assert "is not a time" in (await cli("audit", "--since", "lately")).err

    node_id = node.host_id.removeprefix("node:")[:8]
    assert f"nodes decline {node_id}" in (await cli("nodes", "list")).out
    await cli("nodes", "decline", node_id)
    await node.stop()
    await node.run("--allow-control")
    assert await client.list_node_requests() == []
    assert (await client.get_node("Server")).commands
    await cli("nodes", "approve", node_id)
    assert (await client.get_node("Server")).control


async def test_a_chat_keeps_what_a_lost_machine_did_not_acknowledge(gateway, client, new_node):
    node = new_node()
    source = node.store("The source")
    async with open_proxy(gateway) as link, AsyncExitStack() as stack:
        await node.join(link, client, control=True)
        key = await client.continue_thread(source.id, host_id=node.host_id)
        terminal = await stack.enter_async_context(in_terminal(gateway, "chat", key))
        await terminal.expect("Server >")
        terminal.type("!approve true\r")
        await terminal.expect("on Server")
        await terminal.expect("Allow?")
        link.cut()
        await until_connected(client, node.host_id, connected=False)
        assert "[offline]" in (await gateway.cli("chats", "list")).out
        assert "offline: Server." in (await gateway.cli("mark", "abcdef12", "--pin")).err
        terminal.type("n\r")
        await terminal.expect("offline")
        await terminal.expect("Allow?")
        link.mend()
        await until_connected(client, node.host_id)
        terminal.type("n\r")
        await terminal.expect("Server >")

        unacknowledged = link.stop_at("outcome", "send")
        terminal.type("Only once\r")
        await unacknowledged.wait()
        link.cut()
        await terminal.expect("may have")
        await terminal.expect("[offline]")
        await terminal.expect("Only once")
        link.mend()
        await until_connected(client, node.host_id)
        terminal.type("\r")
        await terminal.expect("does not run again")
        await terminal.expect("You said: Only once")

    assert (await said(client, key, "user")).count("Only once") == 1


async def test_a_turn_on_a_shared_server_is_steered_and_interrupted(gateway, shared, project):
    other, _ = await shared(), await gateway.start()
    thread = await other.open(project)
    since = await other.begin(thread, "!approve true")
    request = await other.hear("item/commandExecution/requestApproval", since)

    assert (await gateway.cli("codex", "steer", thread, "!hold", "Steered")).status == 0
    await other.respond(request, {"decision": "decline"})
    await other.hear("item/agentMessage/delta", since, delta="Steered")
    assert (await gateway.cli("codex", "interrupt", thread[-8:])).out == "Interrupted.\n"

    assert (await other.hear("turn/completed", since))["params"]["turn"]["status"] == "interrupted"
    late = await gateway.cli("codex", "steer", thread, "Too late", "--json")
    assert late.json["error"]["reason"] == "NO_ACTIVE_RUN"
