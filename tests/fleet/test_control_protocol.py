"""Neither end of a link trusts the other's orders, journal or release."""

import asyncio
import json

import msgspec

from pilothouse import Approval
from pilothouse.protocol import journal, node_control
from pilothouse.protocol.chat import ChatFacts
from pilothouse.protocol.methods.operations import (
    Archive,
    Branch,
    IsAway,
    ListDescendants,
    Refresh,
)
from pilothouse.protocol.nodes import control_command
from tests.kit.node import Impostor
from tests.kit.steps import next_of, refused, said


async def test_a_node_does_only_what_is_named_allowed_and_of_this_epoch(new_node, stand_in_gateway):
    node = new_node()
    source = node.store("The source")
    await node.run("--url", stand_in_gateway.url, "--token", "theirs", "--allow-control")

    async def lease():
        return (await stand_in_gateway.invoke(node_control.LEASE, afterSeq=0))["payload"]["epoch"]

    async def order(name, epoch, **operation):
        reply = await stand_in_gateway.invoke(
            control_command(name), epoch=epoch, operation=operation
        )
        if not reply["ok"]:
            return reply["error"]["code"]
        return reply["payload"].get("refusal", {}).get("reason") or reply["payload"].get("result")

    assert await order("create", 1) == "STALE_EPOCH"
    old, epoch = await lease(), await lease()
    assert await order("create", old) == "STALE_EPOCH"
    for name, operation in [("create", {}), ("branch", {"threadId": source.id})]:
        assert await order(name, epoch, cwd=str(node.folder / "no"), **operation) == "CWD_MISSING"
    key = (await order("branch", epoch, threadId=source.id))["sessionKey"]
    for wider in ({"sandbox": "danger-full-access"}, {"approvalPolicy": "never"}):
        adjusting = order("adjust", epoch, chatKey=key, by="me", mayWiden=True, **wider)
        assert await adjusting == "POLICY_BLOCKED"
    send = {"chatKey": key, "runId": "1", "prompt": {"text": "Hello"}}
    assert await order("send", epoch, **send, sandbox="danger-full-access") == "BAD_PARAMS"
    assert await order("send", old, **send) == "STALE_EPOCH"
    assert await order("rpc", epoch, method="thread/start") == "UNKNOWN_METHOD"
    assert (await stand_in_gateway.invoke("thread/start"))["error"]["code"] == "UNKNOWN_METHOD"
    assert list(node.home.path.rglob("rollout-*.jsonl")) == [source.rollout]


async def test_a_node_speaks_only_of_its_own_chats_and_in_this_epoch(gateway, client, key, source):
    with client.updates(key) as updates:
        sent = await client.send(key, "!approve true")
        approval = await next_of(updates, Approval)
    before = await client.get_chat(key), (await client.history(key)).messages
    facts = ChatFacts(
        state="pending", model_locked=False, sandbox="read-only", approval_policy="never", cwd="/"
    )
    opened, forged = (
        journal.ChatOpened("Mine", facts, []),
        msgspec.structs.replace(approval, id="x"),
    )
    lies = [
        *(opened, journal.ChatChanged(facts), journal.ChatCleared(), journal.ChatDiscarded()),
        *(
            journal.RunStarted("x"),
            journal.notice("Forged"),
            journal.RunEnded(sent.run_id, "final"),
        ),
        *(journal.RequestOpened(forged), journal.RequestSettled(approval.id, "deny", "me")),
        journal.HostRestarted(forgot_runs=True),
    ]
    told = [(chat, lie) for chat in ("mine", key) for lie in lies if lie != journal.ChatDiscarded()]
    told.append((key, journal.ChatDiscarded()))
    entries = [journal.Entry(seq, chat, 1, lie) for seq, (chat, lie) in enumerate(told, 1)]
    commands = [node_control.LEASE, Branch.command, Refresh.command]
    code = (await client.invite_node()).code

    def batch(epoch, after_seq, entries):
        payload = msgspec.to_builtins(node_control.Batch(epoch, after_seq, entries))
        return {"event": node_control.JOURNAL_EVENT, "payload": payload}

    async def reason(**news):
        reply = await node.wire.call("node.event", **news)
        return None if reply["ok"] else reply["error"]["details"]["reason"]

    async with Impostor().connected(gateway, code, commands) as node:
        assert await reason(**batch(2, 0, entries)) == "HOST_READ_ONLY"
        await client.approve_node(node.id)
        lease = await node.request()
        await node.wire.send("node.event", **batch(1, 0, entries))  # From before this lease.
        replies = [await node.reply(lease, {"epoch": 2}), await node.wire.response()]
        assert "STALE_EPOCH" in str(replies)
        assert await reason(**batch(1, 0, entries)) == "STALE_EPOCH"
        assert await reason(**batch(2, 1, entries[1:])) == "BAD_PARAMS"
        unstorable = journal.Entry(1, "mine", 2**63, opened)
        assert await reason(**batch(2, 0, [unstorable])) == "BAD_PARAMS"
        assert len((await client.list_chats()).sessions) == 1

        assert [await reason(**batch(2, 0, entries)) for _ in range(2)] == [None, None]
        with refused("NODE_INVOKE_FAILED", "as its own"):
            continuing = client.continue_thread(source.id, host_id=node.host_id)
            await node.answering(continuing, {"seq": 0, "result": key})

    assert await said(client, "mine", "system") != []
    assert (await client.get_chat(key), (await client.history(key)).messages) == before
    assert await client.list_approvals() == [approval]


async def test_an_older_node_does_what_it_can_and_is_named_as_older(gateway, client):
    archives = []

    async def serve_as_the_first_release():
        while True:
            request = await node.request()
            operation = json.loads(request["paramsJSON"]).get("operation", {})
            if operation.keys() & {"provider", "descendants"}:
                await node.reply(request, None, ok=False, error={"code": "BAD_PARAMS"})
                continue
            if request["command"] == Archive.command:
                archives.append(operation)
            result = results.get(request["command"])
            await node.reply(request, {"epoch": 1, "seq": 0, "result": result})

    results = {ListDescendants.command: [{"threadId": "child"}], IsAway.command: True}
    commands = [node_control.LEASE, Branch.command, Archive.command, *results]
    async with Impostor().connected(gateway, (await client.invite_node()).code, commands) as node:
        await client.approve_node(node.id)
        serving = asyncio.create_task(serve_as_the_first_release())
        thread = {"catalogId": "codex", "hostId": node.host_id, "threadId": "parent"}
        archive = thread | {"confirmNoOtherRunner": True, "includeDescendants": True}

        with refused("NODE_OUTDATED", "Impostor runs an older Pilothouse.*Upgrade"):
            await client.create_chat(host_id=node.host_id)
        assert "Upgrade" in (await client.list_away())[1].problem
        with refused("NODE_OUTDATED"):
            await client.call("sessions.catalog.continue", thread | {"provider": "other"})
        with refused("HAS_DESCENDANTS"):
            await client.call("sessions.catalog.archive", archive | {"descendants": ["another"]})
        await client.call("sessions.catalog.archive", archive | {"descendants": ["child"]})
        serving.cancel()

    assert archives == [{"threadId": "parent", "includeDescendants": True}]
