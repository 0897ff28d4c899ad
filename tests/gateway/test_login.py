import asyncio
import json
import re
import stat
import urllib.error
import urllib.request
from contextlib import suppress

import httpx
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from websockets.exceptions import InvalidStatus

from pilothouse import RefusedError
from pilothouse.protocol.methods import METHODS
from tests.kit.node import Impostor, signed
from tests.kit.steps import refused, say
from tests.kit.wire import enrol, open_wire


async def get(url, **headers):
    def fetch():
        try:
            with urllib.request.urlopen(urllib.request.Request(url, headers=headers)) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, ""

    return await asyncio.to_thread(fetch)


async def test_the_handshake_grants_the_scopes_asked_for(gateway, client):
    async with open_wire(gateway) as wire:
        hello = (await wire.log_in(gateway.token, ["operator.read", "made.up"], locale="en"))[
            "payload"
        ]

    assert (hello["type"], hello["protocol"]) == ("hello-ok", 4)
    assert hello["auth"] == {"role": "operator", "scopes": ["operator.read"]}
    assert hello["policy"]["maxPayload"] == 25 * 1024 * 1024
    assert "sessions.catalog.list" in hello["features"]["methods"]


async def test_the_token_is_private_lasting_and_in_no_log(gateway, client, key):
    token = gateway.token
    await say(client, key, "Words of a transcript")
    await gateway.restart()

    assert gateway.token == token
    for name in ("token", "gateway.json", "pilothouse.db"):
        assert stat.S_IMODE((gateway.state / name).stat().st_mode) == 0o600
    assert token not in gateway.output
    assert "Words of" not in gateway.output


async def test_a_failed_login_says_why_and_closes(gateway, client):
    cases = [
        ({"auth": {"token": "wrong"}}, "AUTH_TOKEN_MISMATCH", 1008),
        ({"auth": {}}, "AUTH_TOKEN_MISMATCH", 1008),
        ({"maxProtocol": 3, "minProtocol": 3}, "PROTOCOL_MISMATCH", 1002),
        ({"role": "node"}, "DEVICE_IDENTITY_REQUIRED", 1008),
        ({"client": None}, "BAD_PARAMS", 1008),
    ]
    for changes, code, close_code in cases:
        async with open_wire(gateway) as wire:
            response = await wire.log_in(gateway.token, **changes)
            assert (response["error"]["details"]["code"], await wire.close_code()) == (
                code,
                close_code,
            )

    async with open_wire(gateway) as wire:
        assert not (await wire.call("sessions.catalog.list"))["ok"]
        assert await wire.close_code() == 1008


async def test_a_devices_signature_must_be_for_this_challenge(gateway, client):
    key = Ed25519PrivateKey.generate()
    async with open_wire(gateway) as wire:
        proof = signed(key, wire.challenge, gateway.token)
        assert (await wire.log_in(gateway.token, device=proof))["ok"]

    for forge in (lambda c: proof, lambda c: signed(key, c, gateway.token, scopes="operator.read")):
        async with open_wire(gateway) as wire:
            response = await wire.log_in(gateway.token, device=forge(wire.challenge))
            assert response["error"]["details"]["code"] == "DEVICE_SIGNATURE_INVALID"


@pytest.mark.parametrize("token", ["x" * 23, "x" * 24])
async def test_failed_logins_lock_out_only_what_could_be_guessed(gateway, token):
    gateway.configure({"gateway": {"auth": {"token": token}}})
    client = await gateway.start()
    _, phone = await enrol(gateway, client)
    for guess in ["a guess"] * 8 + ["invite-guess", "device-guess"]:
        with pytest.raises(RefusedError) as caught:
            await gateway.connect(guess)
        assert caught.value.reason != "RATE_LIMITED"

    for guess in ("a guess", "invite-guess", "device-guess", "x" * 23):
        with refused("RATE_LIMITED", "Try again in"):
            await gateway.connect(guess)
    if len(token) == 24:
        assert await gateway.connect(token)
    assert await gateway.connect(phone["deviceToken"])
    assert await enrol(gateway, client)
    async with Impostor().connected(gateway, (await client.invite_node()).code) as node:
        assert node.hello["ok"]
    async with Impostor().connected(gateway, token) as node:
        assert node.hello["ok"] == (len(token) == 24)


async def test_each_method_needs_its_scope(gateway, client):
    approvals = {
        name for name in METHODS if name.startswith(("plugin.approval.", "question.", "away."))
    }
    pairing = {name for name in METHODS if name.startswith(("device.", "node."))} - {"node.list"}
    need_two = {
        *("sessions.catalog.reply", "sessions.catalog.reply.withdraw", "chat.restore"),
        *("chat.commit", "chat.merge", "chat.merge.resolve", "chat.push", "chat.pullRequest"),
        *("tries.start", "tries.keep", "worktrees.remove"),
    }
    admin = {"audit.list", *(name for name in METHODS if name.startswith("phone."))}
    anyone = {"device.logout", *(name for name in METHODS if name.startswith("push."))}
    allowed = {
        "operator.read": {"health", "sessions.list", "sessions.get", "node.list"},
        "operator.write": METHODS.keys() - approvals - pairing - need_two - admin,
        "operator.approvals": approvals,
        "operator.pairing": pairing,
        "operator.admin": set(METHODS),
    }
    for scope, expected in allowed.items():
        async with open_wire(gateway, [scope]) as wire:
            errors = {name: (await wire.call(name, nonsense=1))["error"] for name in METHODS}
        assert {name for name, e in errors.items() if e["code"] != "FORBIDDEN"} == expected | anyone


async def test_an_event_goes_only_to_clients_with_its_scope(gateway, client, key):
    async with (
        open_wire(gateway) as stranger,
        open_wire(gateway, ["operator.read"]) as reader,
        open_wire(gateway, ["operator.write"]) as writer,
        open_wire(gateway, ["operator.approvals"]) as approver,
    ):
        await say(client, key, "!approve true", "deny")
        heard = []
        for wire in (stranger, reader, writer, approver):
            await wire.call("health")
            heard.append({event["event"] for event in wire.events})

    assert heard == [
        set(),
        {"sessions.changed"},
        {"sessions.changed", "chat", "chat.item", "notification"},
        {"plugin.approval.requested", "plugin.approval.resolved"},
    ]


async def test_a_foreign_origin_or_host_is_refused(gateway, source):
    gateway.configure({"gateway": {"publicUrl": "https://pilot.example"}})
    await gateway.start()

    for origin in ("https://evil.example", "null", "http://127.0.0.1:1"):
        with pytest.raises(InvalidStatus, match="403"):
            async with open_wire(gateway, origin=origin):
                pass
    for origin in (gateway.url, "https://pilot.example"):
        async with open_wire(gateway, origin=origin) as wire:
            assert wire.challenge["nonce"]
    for host, status in [
        ("evil.example", 403),
        ("10.0.0.1", 403),
        ("[", 403),
        ("pilot.example", 200),
    ]:
        assert (await get(f"{gateway.url}/healthz", Host=host))[0] == status
    assert json.loads((await get(f"{gateway.url}/healthz"))[1]) == {"ok": True}


async def test_the_page_is_served_whole_and_nothing_beside_it(gateway, client):
    status, index = await get(gateway.url, Cookie="of-another-port=" + "x" * 30_000)
    script = re.search(r'src="(/assets/[^"]+)"', index)[1]

    assert status == 200
    with suppress(ConnectionError):  # It may be cut off before the refusal is written.
        assert (await get(gateway.url, Cookie="x" * 70_000))[0] == 431
    for view in ("/chats/some?where", "/../__init__.py", "/%00"):
        assert await get(gateway.url + view) == (200, index)
    assert (await get(f"{gateway.url}/assets/../../__init__.py"))[0] == 404
    async with httpx.AsyncClient(base_url=gateway.url, trust_env=False) as browser:
        packed, head, post = [await browser.request(m, script) for m in ("GET", "HEAD", "POST")]
    assert (200, packed.text) == await get(gateway.url + script)
    assert packed.headers["Content-Encoding"] == "gzip"
    assert "immutable" in packed.headers["Cache-Control"]
    assert "default-src 'none'" in packed.headers["Content-Security-Policy"]
    assert (head.headers, head.content, post.status_code) == (packed.headers, b"", 405)


async def test_a_title_made_from_a_prompt_needs_the_scope_of_transcripts(gateway, client, key):
    reader = await gateway.connect(scopes=["operator.read"])

    assert (await client.get_chat(key)).display_name == "Rename the parser"
    assert (await reader.get_chat(key)).display_name == "project"
    assert (await reader.list_chats(search="parser")).sessions == []
