import os
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.kit.certificate import self_signed


async def refusal(gateway, *arguments, status=1):
    outcome = await gateway.cli("gateway", *arguments)
    assert (outcome.status, outcome.err.count("\n")) == (status, 1), outcome.err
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

    assert words in await refusal(gateway, status=78)


async def test_a_damaged_or_newer_database_is_left_as_it_was(gateway):
    database = gateway.state / "pilothouse.db"
    with closing(sqlite3.connect(database)) as sql:
        sql.execute("PRAGMA user_version = 999")
    for content, words in [(database.read_bytes(), "newer"), (b"junk" * 2000, "Restore it")]:
        database.write_bytes(content)

        assert words in await refusal(gateway)
        assert database.read_bytes() == content


async def test_a_refused_start_does_not_merge_the_log_into_a_damaged_database(gateway):
    await gateway.start()
    await gateway.restart()
    await gateway.stop(kill=True)
    database, log = gateway.state / "pilothouse.db", gateway.state / "pilothouse.db-wal"
    whole, logged = database.read_bytes(), log.read_bytes()
    # The first is found on opening it, and the second only once chats are read.
    for intact in (0, 4096):
        database.write_bytes(damaged := whole[:intact].ljust(len(whole), b"?"))

        assert "pilothouse restore" in (await gateway.cli("gateway")).err
        assert (database.read_bytes(), log.read_bytes()) == (damaged, logged)


async def test_a_path_that_cannot_be_the_intended_one_stops_every_command(gateway, tmp_path):
    missing = str(tmp_path / "mistyped.json5")
    commands = "", "gateway", "setup", "mcp", "node run", "hook status", "service install"
    for command in commands:
        outcome = await gateway.cli(*command.split(), "--config", missing)
        assert (outcome.status, "mistyped.json5 does not exist" in outcome.err) == (78, True)

    not_utf8 = str(tmp_path / os.fsdecode(b"caf\xe9"))
    assert "not UTF-8" in (await gateway.cli("gateway", CODEX_HOME=not_utf8)).err
    gateway.config_file.unlink()
    gateway.config_file.symlink_to(missing)
    assert "is a link to a file that does not exist" in await refusal(gateway, status=78)
    gateway.env["PILOTHOUSE_HOME"] = str(gateway.config_file)
    assert "is a link to a folder that does not exist" in await refusal(gateway)
    gateway.env["PILOTHOUSE_HOME"] = not_utf8
    assert r"caf\xe9, has a name that is not UTF-8" in await refusal(gateway)


async def test_a_configuration_that_goes_while_serving_stays_in_force(gateway, client):
    gateway.config_file.write_text("")
    await gateway.printed("Keeping the last good configuration.* is empty")
    gateway.config_file.unlink()
    await gateway.printed("Keeping the last good configuration.* does not exist")

    assert (await client.call("health"))["supervision"]


async def test_over_tls_the_local_commands_need_no_options(gateway, source, tmp_path):
    gateway.configure({"gateway": {"tls": self_signed(tmp_path / "tls.pem")}})

    await gateway.launch("gateway", ready="Listening on https://")

    assert source.id[-8:] in (await gateway.cli("codex", "sessions")).out


@pytest.mark.process
def test_a_signal_that_comes_as_serving_ends_is_no_error():
    script = """
import asyncio, signal
from pilothouse.cli.serving.lifetime import until_stopped
async def main():
    async with until_stopped():
        signal.raise_signal(signal.SIGTERM)
    await asyncio.sleep(0)
asyncio.run(main())
signal.raise_signal(signal.SIGTERM)
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert (ended.returncode, ended.stderr) == (0, b"")
