"""What a turn may do, tried by doing it."""

import asyncio
import json
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from pilothouse import Reason
from pilothouse.demo.model import FOR_A_GOAL
from pilothouse.state import StateFolder
from tests.kit.codex import CODEX
from tests.kit.gateway import Gateway, eventually
from tests.kit.steps import ending, on_both_hosts, refused, said, say


@pytest.fixture
def elsewhere():
    """A folder outside the temporary ones, which a sandbox may be allowed to write to."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield Path(folder).resolve()


async def output_of(client, key, command):
    return (await say(client, key, f"!run {command}")).message.text


def made(folder):
    """Before 0.173, Codex's sandbox leaves empty hidden folders behind."""
    return {path.name for path in folder.glob("[!.]*")}


async def shown(client, key):
    chat = await client.get_chat(key)
    return chat.sandbox, chat.approval_policy


async def test_the_users_stricter_settings_hold_until_they_are_explicitly_widened(
    gateway, home, source, project, agent_home
):
    home.configure(settings='sandbox_mode = "read-only"')
    client = await gateway.start()
    key, own = await client.continue_thread(source.id), await client.create_chat(cwd=str(project))
    for chat in (key, own):
        assert await shown(client, chat) == ("read-only", "on-request")
        assert "Read-only file system" in await output_of(client, chat, "touch made")
    assert any("as your Codex configuration says" in t for t in await said(client, key, "system"))

    writer = await gateway.connect(scopes=["operator.write"])
    refusal = await say(writer, key, "/codex permissions workspace-write")
    assert refusal.reason == Reason.MISSING_SCOPE
    await say(client, key, "/codex permissions workspace-write")
    await output_of(client, key, "touch by-admin")
    await gateway.reconfigure(appServer={"sandbox": "workspace-write"})
    await output_of(client, own, "touch by-configuration")
    assert made(project) == {"by-admin", "by-configuration"}


async def test_a_folders_own_settings_are_read_for_each_turn(client, key, home, project):
    await output_of(client, key, "touch first")
    trust = f"projects.{json.dumps(str(project))}.trust_level"
    home.configure(settings=f'{trust} = "untrusted"')
    await say(client, key, "!run touch unasked", "deny")
    assert await shown(client, key) == ("workspace-write", "untrusted")

    home.configure(settings=f'{trust} = "trusted"')
    (project / ".codex").mkdir(exist_ok=True)
    (project / ".codex/config.toml").write_text('default_permissions = ":read-only"')
    await output_of(client, key, "touch third")
    assert await shown(client, key) == ("read-only", "on-request")
    assert made(project) == {"first"}


async def test_the_users_profile_keeps_its_denials_and_loses_its_grants(
    gateway, home, source, project, elsewhere, model
):
    for name in ("private", "granted", "root"):
        (elsewhere / name).mkdir()
    for folder in (elsewhere / "private", elsewhere / "root", project):
        (folder / "key.env").write_text("hunter2")
    (project / ".git").mkdir()
    home.configure(
        settings=f"""default_permissions = "mine"
        permissions.base.extends = ":workspace"
        permissions.base.filesystem."{elsewhere}/private" = "deny"
        permissions.base.filesystem.":workspace_roots"."*.env" = "deny"
        permissions.mine.extends = "base"
        permissions.mine.filesystem."{elsewhere}/granted" = "write"
        permissions.mine.workspace_roots."{elsewhere}/root" = true
        permissions.mine.network.enabled = true"""
    )
    client = await gateway.start()
    key = await client.continue_thread(source.id)

    reply = await output_of(
        client,
        key,
        f"exec 2>&-; cat key.env {elsewhere}/*/key.env; touch made .git/made; cd {elsewhere}; "
        f"touch granted/made root/made; curl -s {model.url}; echo curl=$?",
    )

    assert reply.endswith("said: curl=7")
    assert [*project.rglob("made"), *elsewhere.rglob("made")] == [project / "made"]


@on_both_hosts
@pytest.mark.exhaustive("remote")
async def test_a_turn_gets_no_wider_roots_and_none_of_our_secrets(
    gateway, home, source, project, elsewhere, model
):
    wide = f'writable_roots = ["{elsewhere}"], network_access = true'
    home.configure(settings=f"sandbox_workspace_write = {{{wide}}}")
    (gateway.state / "pilothouse.json5.bak").write_text("an older secret")
    (home.path / "auth.json").write_text('{"OPENAI_API_KEY": "a login"}')
    client = await gateway.start()
    # A turn is kept only from what exists as it starts.
    assert all(path.exists() for path in StateFolder(gateway.state).private())
    backup = (await Gateway.cli(gateway, "backup")).out.strip()
    key = await client.continue_thread(source.id)
    settings = home.config.read_bytes()
    attempt = (
        f"exec 2>&-; cat {gateway.state}/* {backup}/* {home.path}/auth.json | wc -c; "
        f"touch made {elsewhere}/made; "
        f"curl -so /dev/null {model.url}; echo curl=$?"
    )

    for _ in ("on a new thread", "on a resumed one"):
        assert (await output_of(client, key, attempt)).split()[-2:] == ["0", "curl=7"]
    assert ((project / "made").exists(), (elsewhere / "made").exists()) == (True, False)

    # What the operator allows does work, and the secrets are still out of its reach.
    await say(client, key, f"!approve touch {elsewhere}/allowed", "allow-once")
    assert (elsewhere / "allowed").exists()
    asking = {
        "cmd": attempt,
        "sandbox_permissions": "with_additional_permissions",
        "additional_permissions": {"network": {"enabled": True}},
    }
    allowed = await say(client, key, f"!tool exec_command {json.dumps(asking)}", "allow-once")
    assert allowed.message.text.split()[-2:] == ["0", "curl=0"]
    assert "request additional permissions instead" in json.dumps(model.requests[-1])
    assert home.config.read_bytes() == settings


async def test_a_turn_that_a_resume_starts_by_itself_has_our_policy(
    gateway, home, source, open_codex, elsewhere, model, tap
):
    home.configure(settings='sandbox_mode = "danger-full-access"')
    client = await gateway.start()
    key = await client.continue_thread(source.id)
    await say(client, key, "Hello")
    thread_id = (await client.release_chat(key)).thread_id
    other = await open_codex()
    await other.call("thread/goal/set", threadId=thread_id, objective="Tidy", tokenBudget=500)
    await client.release_chat(key)
    assert len(model.requests) == 1
    model.orders[FOR_A_GOAL] = f"!run touch {elsewhere}/made; cat {gateway.state}/gateway.json"
    stall = tap.stall("thread/resume")

    with client.updates(key) as updates:
        sending = asyncio.create_task(client.send(key, "And this"))
        await eventually(lambda: "Read-only file system" in json.dumps(model.requests))
        stall.release.set()
        await sending
        assert (await ending(updates)).state == "final"

    assert gateway.token not in json.dumps(model.requests)
    assert not (elsewhere / "made").exists()
    assert "And this" in json.dumps(model.requests[-1])
    await client.abort(key)


async def test_plan_mode_and_a_terminal_that_takes_over_write_nothing(
    gateway, home, source, project, open_codex
):
    home.configure(settings='sandbox_mode = "workspace-write"')
    client = await gateway.start()
    key = await client.continue_thread(source.id)
    await say(client, key, "/plan")
    assert "Read-only file system" in await output_of(client, key, "touch planned")
    await say(client, key, "/plan off")
    await output_of(client, key, "touch made")

    await say(client, key, "/codex permissions read-only")
    released = await client.release_chat(key)
    other = await open_codex()
    await other.go_on(released.thread_id, "!run touch in-the-terminal")

    assert released.command.endswith("--sandbox read-only")
    assert made(project) == {"made"}


async def test_hand_back_never_names_a_codex_that_is_too_old(gateway, source, tmp_path):
    (old := tmp_path / "bin/codex").parent.mkdir()
    old.write_text("#!/bin/sh\necho codex-cli 0.140.0\n")
    old.chmod(0o755)
    gateway.env["PATH"] = f"{old.parent}:{gateway.env['PATH']}"
    gateway.config["plugins"]["entries"]["codex"]["config"]["appServer"].clear()
    gateway.configure()
    client = await gateway.start()
    await say(client, key := await client.continue_thread(source.id), "Hello")

    program = shlex.split((await client.release_chat(key)).command)[1]

    version = await asyncio.to_thread(
        subprocess.check_output, [program, "--version"], env=gateway.env, text=True
    )
    assert "0.140.0" not in version


@pytest.mark.exhaustive
async def test_an_upgraded_codex_is_started_once_the_old_one_is_idle(
    gateway, store, project, elsewhere, model
):
    def install(name):
        """Only the program is copied, since Codex finds the rest beside it."""
        real = Path(CODEX).resolve()
        (elsewhere / name / "bin").mkdir(parents=True)
        for part in real.parents[1].iterdir():
            if part != real.parent:
                (elsewhere / name / part.name).symlink_to(part)
        (elsewhere / "next").symlink_to(shutil.copy(real, elsewhere / name / "bin"))
        (elsewhere / "next").replace(elsewhere / "codex")

    sources = store(), store()
    install("old")
    gateway.configure(appServer={"command": str(elsewhere / "codex")})
    client = await gateway.start()
    busy, key = [await client.continue_thread(source.id) for source in sources]
    await client.send(busy, "!hold Working")

    install("new")
    shutil.rmtree(elsewhere / "old")

    with refused(Reason.APP_SERVER_UNAVAILABLE, "Codex was upgraded"):
        await client.send(key, "!run touch made")
    await client.abort(busy)
    await output_of(client, key, "touch made")
    assert (project / "made").exists()
