import asyncio
import json
import sqlite3
from contextlib import closing

import pytest

from pilothouse.node.gateway.labels import label_for
from pilothouse.protocol.methods import METHODS
from tests.kit.node import LIST, TURNS, Impostor, host_of, signed
from tests.kit.steps import refused, say
from tests.kit.wire import open_wire

ROW = {"threadId": "t1", "status": "notLoaded", "archived": False}


@pytest.fixture
async def impostor(gateway, client):
    async with Impostor().connected(gateway, (await client.invite_node()).code) as impostor:
        yield impostor


async def test_a_row_keeps_only_what_a_row_may_tell(client, impostor):
    extras = {"preview": "secret", "path": "/secret", "canContinue": True, "sessionKey": "secret"}
    extras["control"] = {"branches": 2, "canReply": True}  # It has not been given control.
    rows = [
        ROW | extras | {"name": None, "fallbackName": "Fix\x1b the\nneedle", "status": "offline"},
        ROW | {"threadId": "t2", "name": "Does not match"},
    ]
    listing = client.call(
        "sessions.catalog.list", {"hostIds": [impostor.host_id], "search": "needle"}
    )

    result = await impostor.answering(listing, {"sessions": rows})

    (row,) = result["catalogs"][0]["hosts"][0]["sessions"]
    assert (row["name"], row["status"], row["canContinue"]) == (
        "Fix the needle",
        "notLoaded",
        False,
    )
    assert "secret" not in json.dumps(result)
    assert not {"branches", "canReply"} & row.keys()


async def test_a_bad_reply_is_that_hosts_error_alone(client, impostor):
    cases = [
        ({"sessions": "none"}, {}),
        ({"sessions": [ROW | {"archived": True}]}, {}),
        ({"sessions": [ROW | {"name": "x" * 501}]}, {}),
        ({"sessions": [ROW] * 51}, {}),
        ({"sessions": [], "padding": "x" * 21 * 1024 * 1024}, {}),
        (None, {"payloadJSON": "[" * 100_000}),
        (None, {"ok": False, "error": {"code": "BAD_CURSOR", "message": "/home/secret"}}),
    ]
    for payload, changes in cases:
        local, node = await impostor.answering(client.list_threads(), payload, **changes)

        assert (len(local.sessions), node.sessions) == (1, [])
        assert (node.error.code, "secret" in node.error.message) == ("NODE_INVOKE_FAILED", False)


async def test_whole_turns_from_an_openclaw_node_are_paged_and_clipped_here(client, impostor):
    def turns(request):
        params = json.loads(request["paramsJSON"])
        if request["command"] == LIST:
            return {"sessions": [ROW]}
        assert params.keys() <= {"threadId", "cursor", "limit"}
        items = [{"type": "agentMessage", "id": f"m{n}", "text": "x" * 70_000} for n in range(3)]
        return {"data": [{"id": "turn", "status": "completed", "items": items}]}

    async def read(**query):
        reading = client.read_thread("t1", host_id=impostor.host_id, limit=2, **query)
        return await impostor.answering(reading, turns)

    newer = await read()
    older = await read(cursor=newer.next_cursor)

    assert [(i.id, i.truncated) for i in newer.items + older.items] == [
        (f"m{n}", True) for n in (2, 1, 0)
    ]
    assert len((await read(item_id="m0")).items[0].text) == 70_000
    assert (await read(archived=True)).items == newer.items
    with refused("NODE_INVOKE_FAILED", "Only a machine that runs Pilothouse"):
        await read(through_turn="turn")


async def test_an_openclaw_node_is_polled_only_while_someone_looks(gateway, impostor):
    async with open_wire(gateway, ["operator.write"]) as wire:
        await wire.call("sessions.catalog.subscribe")

        await impostor.reply(await impostor.request(), {"sessions": [ROW]})

        while (await wire.event("sessions.catalog.changed"))["hostId"] != impostor.host_id:
            pass
    for method in ("event", "skills.update", "pluginTools.update", "runnerInventory.update"):
        assert (await impostor.wire.call(f"node.{method}", anything=1))["ok"]


async def test_a_node_calls_no_operators_method_and_hears_no_event(client, key, impostor):
    await say(client, key, "!approve true", "deny")

    codes = {(await impostor.wire.call(name))["error"]["code"] for name in METHODS}

    assert (codes, impostor.wire.events) == ({"FORBIDDEN"}, [])
    with refused("UNKNOWN_METHOD"):
        await client.call("node.invoke.result", {"id": "1", "nodeId": impostor.id, "ok": True})


async def test_a_node_cannot_answer_for_another_and_a_late_answer_is_ignored(
    gateway, client, impostor
):
    async with Impostor().connected(gateway, (await client.invite_node()).code) as meddler:
        listing = asyncio.create_task(host_of(client, impostor.host_id))
        request = await impostor.request()
        forged = {"sessions": [ROW | {"name": "Forged"}]}

        assert not (await meddler.reply(request, forged, nodeId=impostor.id))["ok"]
        assert (await meddler.reply(request, forged))["payload"]["ignored"]
        await impostor.reply(request, {"sessions": [ROW | {"name": "Own"}]})

        assert (await listing).sessions[0].name == "Own"
        assert (await impostor.reply(request, forged))["payload"]["ignored"]


async def test_a_wider_set_of_commands_needs_a_new_approval(gateway, client):
    node = Impostor()
    async with node.connected(gateway, gateway.token, [LIST, "system.run"]):
        (narrow,) = await client.list_node_requests()
        await client.approve_node(narrow.request_id)

    async with node.connected(gateway, commands=[LIST, TURNS, "pilothouse.control.v1"]):
        assert narrow.commands == (await client.list_nodes())[0].commands == [LIST]
        with refused("NODE_INVOKE_FAILED", "approved"):
            await client.call("sessions.catalog.read", {"hostId": node.host_id, "threadId": "t1"})
        with refused("NOT_FOUND"):
            await client.call("node.pair.approve", {"requestId": narrow.request_id})
        with refused("MISSING_SCOPE", "admin"):
            await (await gateway.connect(scopes=["operator.pairing"])).approve_node(node.id)
        await client.approve_node(node.id)
        assert TURNS in (await client.list_nodes())[0].commands


async def test_a_replayed_or_forged_signature_and_an_expired_code_are_refused(
    gateway, client, impostor
):
    replayed = signed(impostor.key, impostor.wire.challenge, "", "node", "")
    for forge in (
        lambda c: replayed,
        lambda c: signed(Impostor().key, c, "", "node", "") | {"id": impostor.id},
    ):
        async with open_wire(gateway) as wire:
            response = await wire.log_in("", [], role="node", device=forge(wire.challenge))
            assert response["error"]["details"]["code"] == "DEVICE_SIGNATURE_INVALID"

    code = (await client.invite_node()).code
    with closing(sqlite3.connect(gateway.state / "pilothouse.db")) as sql, sql:
        sql.execute("UPDATE node_invitations SET expires_at = expires_at - 600001")
    async with Impostor().connected(gateway, code) as late:
        assert late.hello["error"]["details"]["code"] == "INVITATION_SPENT"
    with refused("AUTH_TOKEN_MISMATCH"):
        await gateway.connect((await client.invite_node()).code)


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("Office <b>", "Office <b>"),
        ("My laptop\u3164", "My laptop\u3164 (ID 12345678)"),
        ("4be07c19", "4be07c19 (ID 12345678)"),
        ("Lap\x1b[2J\ntop\u202e", "Lap [2J top"),
        (" my LAPTOP\u200b.", "my LAPTOP. (ID 12345678)"),
        ("My l\u0430ptop", "My l\u0430ptop (ID 12345678)"),
        ("gateway:local", "gateway:local (ID 12345678)"),
        ("My l\u0251ptop", "My l\u0251ptop (ID 12345678)"),
        ("Mý läptop", "Mý läptop (ID 12345678)"),
        ("l\u043e\u0441al", "l\u043e\u0441al (ID 12345678)"),
        ("\u3164", "\u3164 (ID 12345678)"),
        *((name, name) for name in ("Büro", "Café", "Мой ноутб", "東京のサーバー室", "Ada 🚀")),
        ("", "(ID 12345678)"),
    ],
)
def test_a_label_cannot_pass_for_another_hosts(name, label):
    assert label_for(name, "1234567890", ["My laptop"]) == label


async def test_a_name_cannot_stand_for_another_nodes_id(gateway, client, impostor):
    code = (await client.invite_node()).code
    async with Impostor().connected(gateway, code, name=impostor.id[:8]):
        await client.revoke_node(impostor.id[:8])

    assert impostor.id not in [node.node_id for node in await client.list_nodes()]


async def test_an_item_nested_without_end_is_the_nodes_fault(client, impostor):
    nested = "x" * 70_000
    for _ in range(600):
        nested = [nested]
    turns = {"data": [{"id": "turn", "items": [{"type": "odd", "id": "i", "in": nested}]}]}
    reading = client.call("sessions.catalog.read", {"hostId": impostor.host_id, "threadId": "t"})

    with refused("NODE_INVOKE_FAILED"):
        await impostor.answering(reading, turns)


@pytest.mark.exhaustive
async def test_a_node_cannot_make_the_gateway_build_millions_of_values(client, impostor):
    zeros = [0] * 2_500_000

    refusal = await impostor.wire.call("node.event", payload=zeros)
    host = await impostor.answering(host_of(client, impostor.host_id), {"sessions": [], "": zeros})

    assert refusal["error"]["details"]["reason"] == "BAD_FRAME"
    assert "over 2,500,000 values" in host.error.message
