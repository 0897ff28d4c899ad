import sqlite3
from contextlib import closing

from tests.kit.steps import refused
from tests.kit.wire import open_wire


async def enrol(gateway, inviter, **options):
    code = (await inviter.invite_device(**options)).link.rpartition("=")[2]
    async with open_wire(gateway) as wire:
        return code, (await wire.log_in(code))["payload"]["auth"]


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
    assert local.out.splitlines()[-1].startswith("http://127.0.0.1:")
    assert "gateway.bind" in local.err
    assert public.out.splitlines()[-1].startswith("https://pilot.example/#token=")
    assert "gateway.bind" not in public.err
