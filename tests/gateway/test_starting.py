import datetime
import socket
import sqlite3
from contextlib import closing

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


async def refusal(gateway, *arguments):
    outcome = await gateway.cli("gateway", *arguments)
    assert (outcome.status, outcome.err.count("\n")) == (1, 1), outcome.err
    return outcome.err


async def test_a_second_gateway_on_one_state_folder_is_refused(gateway, client):
    assert f"pid {gateway.process.pid}" in await refusal(gateway)
    assert (await gateway.cli("codex", "sessions")).status == 0


async def test_a_port_in_use_is_named(gateway, tap):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]

        assert f"Port {port} is in use" in await refusal(gateway, "--port", str(port))
    assert tap.to_codex == []


@pytest.mark.parametrize(
    ("root", "words"),
    [
        ({"gateway": {"bind": "lan"}}, "gateway.allowInsecure"),
        ({"gateway": {"prot": 1}}, "did you mean port?"),
        ({"gateway": {"tls": {"certPath": "no", "keyPath": "no"}}}, "gateway.tls.certPath"),
    ],
)
async def test_a_configuration_that_cannot_work_stops_the_start(root, words, gateway):
    gateway.configure(root)

    assert words in await refusal(gateway)


async def test_a_damaged_or_newer_database_is_left_as_it_was(gateway):
    database = gateway.state / "pilothouse.db"
    with closing(sqlite3.connect(database)) as sql:
        sql.execute("PRAGMA user_version = 999")
    for content, words in [(database.read_bytes(), "newer"), (b"junk" * 2000, "Restore it")]:
        database.write_bytes(content)

        assert words in await refusal(gateway)
        assert database.read_bytes() == content


async def test_over_tls_the_local_commands_need_no_options(gateway, source, tmp_path):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=pilot.example")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    both = tmp_path / "tls.pem"
    both.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem) + private)
    gateway.configure({"gateway": {"tls": {"certPath": str(both), "keyPath": str(both)}}})

    await gateway.launch("gateway", ready="Listening on https://")

    assert source.id[-8:] in (await gateway.cli("codex", "sessions")).out
