import json
import resource
import sqlite3
from contextlib import closing, suppress

import psutil
import pytest

from pilothouse import Approval
from tests.kit.gateway import no_room
from tests.kit.node import Impostor
from tests.kit.steps import ending, hold, next_of, refused
from tests.kit.terminal import in_terminal
from tests.kit.wire import enrol, open_wire


async def test_an_invitation_works_once_and_gives_a_token_that_lasts(gateway, client):
    code, auth = await enrol(gateway, client, name="Phone")

    with refused("INVITATION_SPENT", "pilothouse devices invite"):
        await gateway.connect(code)
    await gateway.restart()
    (device,) = await (await gateway.connect(auth["deviceToken"])).list_devices()
    assert (device.name, device.connected, device.current) == ("Phone", True, True)
    stored = b"".join(path.read_bytes() for path in gateway.state.glob("pilothouse.db*"))
    assert auth["deviceToken"].encode() not in stored


async def test_an_invitation_expires(gateway, client):
    invitation = await client.invite_device()
    with closing(sqlite3.connect(gateway.state / "pilothouse.db")) as sql, sql:
        sql.execute("UPDATE invitations SET expires_at = expires_at - 600001")

    with refused("INVITATION_SPENT"):
        await gateway.connect(invitation.link.rpartition("=")[2])


async def test_nobody_grants_or_revokes_more_than_they_have(gateway, client):
    await enrol(gateway, client)
    _, auth = await enrol(gateway, client, scopes=["operator.pairing", "operator.read"])
    modest = await gateway.connect(auth["deviceToken"])

    assert auth["scopes"] == (await modest.invite_device()).scopes
    assert auth["scopes"] == ["operator.pairing", "operator.read"]
    admin = (await modest.list_devices())[0]
    for action in (
        modest.list_threads(),
        modest.invite_device(scopes=["operator.write"]),
        modest.invite_device(level="work"),
        modest.rename_device(admin.id, "Mine"),
        modest.revoke_device(admin.id),
    ):
        with refused("MISSING_SCOPE"):
            await action


async def test_revoking_cuts_a_device_off_and_voids_its_invitations(gateway, client):
    _, auth = await enrol(gateway, client)
    async with open_wire(gateway) as wire:
        await wire.log_in(auth["deviceToken"])
        link = (await wire.call("device.invite"))["payload"]["link"]
        (device,) = (await gateway.cli("devices", "list", "--json")).json["devices"]

        assert (await gateway.cli("devices", "revoke", device["id"][:5])).status == 0

        assert await wire.close_code() == 1008
    with refused("DEVICE_REVOKED"):
        await gateway.connect(auth["deviceToken"])
    with refused("INVITATION_SPENT"):
        await gateway.connect(link.rpartition("=")[2])


async def test_the_command_shows_a_qr_code_and_warns_if_no_phone_can_use_it(gateway, client):
    local = await gateway.cli("devices", "invite", "--scope", "Write, approvals")
    gateway.configure({"gateway": {"publicUrl": "https://pilot.example/"}})
    await gateway.restart()
    public = await gateway.cli("devices", "invite")

    assert "█" in local.out
    assert ("Work and approve" in local.err, "Full access" in public.err) == (True, True)
    viewer = await gateway.cli("devices", "invite", "--level", "view", "--json")
    assert viewer.json["scopes"] == ["operator.read"]
    assert local.out.splitlines()[-1].startswith("http://127.0.0.1:")
    assert "gateway.bind" in local.err
    assert public.out.splitlines()[-1].startswith("https://pilot.example/#token=")
    assert "gateway.bind" not in public.err


async def test_devices_are_told_apart_renamed_and_revoked_only_once_confirmed(gateway, client):
    for _ in range(2):
        await enrol(gateway, client, name="Phone")
    first, second = await client.list_devices()
    assert (first.name, second.name) == ("Phone", "Phone 2")
    assert "has that name" in (await gateway.cli("devices", "rename", second.id, "phone")).err
    assert "needs a name" in (await gateway.cli("devices", "rename", second.id, " ")).err
    await gateway.cli("devices", "rename", "phone 2", "Old", "tablet")

    for answer, status, left in (("n", 1, 2), ("y", 0, 1)):
        async with in_terminal(gateway, "devices", "revoke", "Old tablet") as terminal:
            await terminal.expect(f"Revoke Old tablet ({second.id})?")
            terminal.type(f"{answer}\r")
            assert await terminal.process.wait() == status
        assert len(await client.list_devices()) == left

    entries = (await client.list_audit(limit=3)).entries
    assert [(entry.summary, entry.device_id) for entry in entries[:2]] == [
        (f"Revoked the device Old tablet ({second.id})", None),
        (f"Renamed the device Phone 2 ({second.id}) to Old tablet", None),
    ]


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="Only Linux limits a running process.")
async def test_a_full_disk_stops_nobody_from_logging_in_stopping_denying_or_revoking(
    gateway, client, key, source, tap
):
    async def summaries():
        return [entry.summary for entry in reversed((await client.list_audit()).entries)]

    tokens = [(await enrol(gateway, client, name=n))[1]["deviceToken"] for n in ("A", "B", "C")]
    lost, stolen, _ = await client.list_devices()
    node, holding = Impostor(), await client.continue_thread(source.id, fresh=True)
    async with node.connected(gateway, (await client.invite_node()).code):
        pass
    with client.updates(key) as asking, client.updates(holding) as held:
        await client.send(key, "!approve touch unwanted")
        approval = await next_of(asking, Approval)
        await hold(client, holding, held)
        with no_room(gateway):
            phone = await gateway.connect(tokens[2])
            await phone.decide(approval.id, "deny")
            await tap.until(lambda: '"decline"' in json.dumps(tap.to_codex))
            await phone.abort(holding)
            await phone.revoke_device(lost.id)
            with refused("DEVICE_REVOKED"):
                await gateway.connect(tokens[0])
            with refused("STORAGE_FAILED"):
                await phone.invite_device()
        assert (await ending(held)).state == "aborted"
    assert (await summaries())[-3:] == [
        "Denied",
        "Stopped a turn",
        f"Revoked the device A ({lost.id})",
    ]

    with suppress(psutil.NoSuchProcess), no_room(gateway):
        await client.revoke_device(stolen.id)
        await client.revoke_node(node.id)
        await gateway.stop(kill=True)
    client = await gateway.start()

    assert ([d.name for d in await client.list_devices()], await client.list_nodes()) == (["C"], [])
    async with node.connected(gateway):
        assert node.hello["error"]["details"]["code"] == "DEVICE_REVOKED"
    assert stolen.id in (await summaries())[-2]
    assert list(gateway.state.glob("revoked-*")) == []
