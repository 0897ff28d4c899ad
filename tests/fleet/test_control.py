"""Acting on another machine, and handing a thread to a terminal and back."""

import shlex

from pilothouse import Approval
from pilothouse.demo.model import conversation
from tests.kit.codex_terminal import codex_terminal
from tests.kit.gateway import eventually
from tests.kit.node import host_of, until_connected
from tests.kit.steps import ending, hold, next_of, refused, said, say


async def story(client, **filters):
    entries = (await client.list_audit(**filters)).entries
    return [(entry.action, entry.outcome) for entry in reversed(entries)]


async def test_control_needs_the_flag_an_admins_approval_and_an_admin(
    gateway, client, new_node, project
):
    node = new_node()
    thread = node.store("On the server")
    await node.join(gateway, client)
    there = {"host_id": node.host_id}
    writer = await gateway.connect(scopes=["operator.write", "operator.pairing"])

    async def is_read_only():
        with refused("HOST_READ_ONLY"):
            await client.continue_thread(thread.id, **there)
        return not (await host_of(client, node.host_id)).sessions[0].can_continue

    async def run_again(*options):
        await node.stop()
        await node.run(*options)

    await run_again("--allow-control")
    assert await is_read_only()
    (request,) = await client.list_node_requests()
    with refused("MISSING_SCOPE"):
        await writer.approve_node(request.request_id)
    await client.approve_node(request.request_id)
    with refused("MISSING_SCOPE"):
        await writer.continue_thread(thread.id, **there)
    key = await client.continue_thread(thread.id, **there)
    assert (await host_of(client, node.host_id)).sessions[0].session_key == key
    for action in (writer.send(key, "Hi"), writer.abort(key), writer.rename_chat(key, "Mine")):
        with refused("MISSING_SCOPE"):
            await action
    assert (await say(client, key, "/codex permissions yolo")).reason == "POLICY_BLOCKED"
    with refused("CWD_MISSING", "On Server"):
        await client.create_chat(cwd=project / "missing", **there)

    with client.updates(key) as updates:
        await client.send(key, "!approve true")
        await next_of(updates, Approval)
        await client.revoke_node("Server", control_only=True)
        assert (await ending(updates)).state == "aborted"
    assert (await is_read_only(), await client.list_approvals()) == (True, [])
    await client.approve_node(request.node_id)
    await eventually(lambda: has_said(client, key, "This turn was interrupted."))
    assert (await say(client, key, "Again")).message.text == "You said: Again"

    await node.stop()
    await until_connected(client, node.host_id, connected=False)
    assert (await client.get_chat(key)).unreachable == "NODE_OFFLINE"
    with refused("NODE_OFFLINE"):
        await client.send(key, "Hello")
    assert "Again" in await said(client, key)
    await node.run()
    assert await is_read_only()
    assert (await story(client, **there))[:5] == [
        ("pairing", "ok"),
        ("pairing", "MISSING_SCOPE"),
        ("pairing", "ok"),
        ("branch", "MISSING_SCOPE"),
        ("branch", "ok"),
    ]


async def has_said(client, key, words):
    return words in await said(client, key, "system")


async def test_a_thread_goes_from_chat_to_terminal_to_chat(gateway, client, new_node, model):
    node = new_node()
    source = node.store("The source")
    await node.join(gateway, client, control=True)
    key = await client.continue_thread(source.id, host_id=node.host_id, cwd=node.folder)
    with refused("NOT_FOUND"):
        await client.release_chat(key)
    await say(client, key, "In the chat")
    with client.updates(key) as updates:
        await hold(client, key, updates)
        with refused("RUN_IN_PROGRESS"):
            await client.release_chat(key)
        await client.abort(key)

    released = await client.release_chat(key)
    arguments = ["resume", released.thread_id, "--cd", released.cwd, "--sandbox", "read-only"]
    assert shlex.split(released.command)[2:] == arguments  # Its folder holds the node's state.
    assert released.host_label == "Server"
    resuming = codex_terminal(node.home, node.folder, "At the desk", resume=released.thread_id)
    async with resuming as terminal:
        with refused("OPEN_ELSEWHERE"):
            await client.send(key, "Too soon")

        async def shows_the_reply():
            return "You said: At the desk" in await said(client, key)

        await eventually(shows_the_reply)
        await terminal.say("And once more")
        await terminal.shows("You said: And once more")
        await terminal.leave()
    await say(client, key, "Back again")

    prompts = ["The source", "In the chat", "!hold So far", "At the desk", "And once more"]
    assert await said(client, key, "user") == [*prompts, "Back again"]
    heard = [text for role, text in conversation(model.requests[-1]) if role == "user"]
    assert heard == [*prompts, "Back again"]
    assert await story(client, thread=source.id[-8:]) == [
        ("branch", "ok"),
        ("handoff", "NOT_FOUND"),
        ("handoff", "RUN_IN_PROGRESS"),
        ("interrupt", "ok"),
        ("handoff", "ok"),
        ("takeback", "OPEN_ELSEWHERE"),
        ("takeback", "ok"),
    ]


async def test_an_active_row_on_a_shared_server_is_steered_and_never_resumed(
    gateway, shared, project, model
):
    other, client = await shared(), await gateway.start()
    thread = await other.open(project)
    since = await other.begin(thread, "!approve true")
    request = await other.hear("item/commandExecution/requestApproval", since)

    assert (await client.read_thread(thread)).turns[0].status == "inProgress"
    await client.steer_thread(thread, "!hold Steered")
    assert await client.list_approvals() == []
    await other.respond(request, {"decision": "decline"})
    await other.hear("item/agentMessage/delta", since, delta="Steered")
    await client.interrupt_thread(thread)

    assert (await other.hear("turn/completed", since))["params"]["turn"]["status"] == "interrupted"
    with refused("NO_ACTIVE_RUN"):
        await client.steer_thread(thread, "A secret, and too late")
    entries = (await client.list_audit()).entries
    assert "secret" not in str(entries)
    assert await story(client, since=entries[1].at_ms, until=entries[0].at_ms) == [
        ("interrupt", "ok"),
        ("steer", "NO_ACTIVE_RUN"),
    ]
    assert (await client.list_audit(limit=2)).next_before == entries[1].id
