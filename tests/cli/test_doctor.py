import asyncio
import json
import shutil
import socket
import sqlite3
from contextlib import closing

import pytest

from tests.kit.codex import CODEX
from tests.kit.gateway import eventually


async def doctor(machine, *options, **env):
    """Give each check's lines, having seen that the exit status agrees with them."""
    outcome = await machine.cli("doctor", "--json", *options, **env)
    checks = outcome.json["checks"]
    failed = any(each["status"] == "fail" for each in checks)
    assert (outcome.status, outcome.json["ok"], outcome.err) == (failed, not failed, "")
    assert "hush" not in outcome.out
    report = {"failed": {each["check"] for each in checks if each["status"] == "fail"}}
    for each in checks:
        line = f"{each['status']} {each['message']}\n"
        report[each["check"]] = report.get(each["check"], "") + line
    return report


def files(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def dead_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


async def test_a_fleet_is_checked_up_and_down_and_nothing_changes(gateway, source, new_node, model):
    gateway.configure(appServer={"command": CODEX})
    node = await new_node().join(gateway, client := await gateway.start())
    await client.list_threads()  # Of two Codexes that make a home's database at once, one may exit.

    up, there = await asyncio.gather(doctor(gateway), doctor(node))
    await node.stop()
    await gateway.stop()
    before = files(gateway.state)
    down = await doctor(gateway)

    assert up["failed"] == there["failed"] == down["failed"] == set()
    assert (up["gateway"][:2], up["nodes"][:9], there["node"][:2]) == ("ok", "ok Server", "ok")
    assert (down["gateway"][:4], down["nodes"][:11]) == ("note", "note Server")
    assert "intact" in down["database"]
    assert (files(gateway.state), model.requests) == (before, [])
    assert not (gateway.state / "agents").exists()

    database = gateway.state / "pilothouse.db"
    with closing(sqlite3.connect(database)) as sql:
        sql.execute("PRAGMA user_version = 999")
    gateway.config_file.write_text("{\n  gateway: {auth: {token: 'hush-1' port}}}")
    report = await doctor(gateway, "--fix")
    assert report["failed"] == {"migration", "configuration", "database"}
    assert "line 2" in report["configuration"]
    assert "newer Pilothouse" in report["database"]


async def test_each_fault_has_its_fix_and_no_secret_shows(gateway, home, dead_port):
    url = f"ws://me:hush-1@127.0.0.1:{dead_port}/?key=hush-2"
    endpoints = [
        {"id": "own", "command": CODEX},
        {"id": "desk", "transport": "websocket", "url": url, "authTokenEnv": "DESK"},
        {"transport": "websocket", "url": url},
    ]
    old = {"enabled": True, "config": {"endpoints": endpoints}}
    gateway.configure(
        {
            "gateway": {"auth": {"token": "hush-3"}, "bind": "lan"},
            "tools": {"exec": {"mode": "deny"}},
            "plugins": {"entries": {"codex-supervisor": old}},
        },
        appServer={"command": CODEX},
    )
    home.config.write_text(home.config.read_text() + "requires_openai_auth = true\n")
    agent_home = gateway.agent_home
    agent_home.mkdir(parents=True)
    shutil.copy(home.config, agent_home)
    (gateway.state / "pilothouse.db").write_text("No database at all. " * 20)

    report = await doctor(gateway, "--fix", DESK="hush-5")

    assert report["failed"] == {"configuration", "login", "endpoint", "database", "gateway"}
    assert "cannot enforce tools.exec.mode" in report["configuration"]
    assert "note Ignoring keys" in report["configuration"]
    assert " login`" in report["login"]
    assert "note For the separate Codex only: Codex is not logged in" in report["login"]
    assert [line[:4] for line in report["endpoint"].splitlines()] == ["ok o", "fail", "fail"]
    assert "Restore it" in report["database"]
    assert "gateway.tls" in report["gateway"]


async def test_a_fresh_machine_is_left_bare_and_an_old_file_is_fixed(gateway, home, tmp_path):
    shutil.rmtree(gateway.state)
    shutil.rmtree(home.path)
    before = files(tmp_path)

    report = await doctor(gateway, "--fix")

    assert (report["failed"], files(tmp_path)) == ({"connection"}, before)
    assert "Run `codex` once" in report["connection"]
    home.path.mkdir()
    home.config.write_text("\nkey = hush-1\n")
    assert "config.toml, line 2" in (await doctor(gateway))["connection"]

    old = tmp_path / "openclaw.json"
    old.write_text(json.dumps({"plugins": {"enabled": False, "deny": ["codex-supervisor"]}}))
    found = await gateway.cli("--config", str(old), "doctor")
    fixed = await gateway.cli("doctor", "--fix", "--config", str(old))
    assert (found.status, fixed.status) == (1, 0)
    assert "Run `pilothouse doctor --fix`" in found.out
    assert "+ plugins.deny: []" in fixed.out
    assert f"{old}.bak" in fixed.out


async def test_a_child_that_never_answers_is_left_to_finish(gateway, tmp_path):
    slow, go, done = (tmp_path / name for name in ("slow", "go", "done"))
    slow.write_text(
        '#!/bin/sh\n[ "$1" = --version ] && exit\n'
        f"for _ in $(seq 600); do [ -e {go} ] && break; sleep 0.05; done; touch {done}\n"
    )
    slow.chmod(0o755)
    gateway.configure(appServer={"command": str(slow), "requestTimeoutMs": 100})

    report = await doctor(gateway)
    go.touch()

    assert "fail Codex has not answered yet" in report["connection"]
    await eventually(done.exists)
