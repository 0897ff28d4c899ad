"""Backing a state folder up, and restoring it."""

import os
import shutil
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

from pilothouse import Approval, RefusedError
from pilothouse.backup import codex_home, restoring
from pilothouse.demo.home import ScratchHome
from pilothouse.demo.model import conversation
from pilothouse.state import StateFolder
from pilothouse.store.database import connect
from pilothouse.store.gateway import nodes
from tests.kit.gateway import Gateway
from tests.kit.node import until_connected
from tests.kit.remote import caught_up
from tests.kit.steps import ending, hold, next_of, said, say
from tests.kit.terminal import in_terminal
from tests.kit.wire import open_wire
from tests.promises.stored import FORMATS


@pytest.fixture
def agent_home(gateway, model):
    return ScratchHome(gateway.agent_home, model.url).path


@pytest.fixture
def copy(tmp_path):
    return tmp_path / "copy"


async def run(machine, *arguments):
    """Run a command on the machine itself, though it be a node."""
    outcome = await Gateway.cli(machine, *map(str, arguments))
    assert outcome.status == 0, outcome.err
    return outcome


async def invitation_code(client):
    return (await client.invite_device()).link.rpartition("=")[2]


async def new_device(gateway, client):
    async with open_wire(gateway) as wire:
        hello = await wire.log_in(await invitation_code(client))
    return hello["payload"]["auth"]["deviceToken"], (await client.list_devices())[-1].id


async def prompts_of(client, key, model):
    """Take a turn, and see that the chat shows the prompts that its model has."""
    await say(client, key, "Now")
    known = [text for role, text in conversation(model.requests[-1]) if role == "user"]
    assert await said(client, key, "user") == known
    return known[:-1]


async def test_a_restore_brings_tags_back_and_leaves_read_what_was_read(gateway, store, copy):
    tagged, read = (store(at=int(time.time()) + 3600).id for _ in range(2))
    client = await gateway.start()
    await client.mark_thread(tagged, tags=["urgent"])
    await run(gateway, "backup", copy)
    await client.mark_thread(tagged, tags=[], unread=False)
    await client.mark_thread(read, tags=["since"], unread=False)
    await gateway.stop()

    await run(gateway, "restore", copy, "--yes")

    client = await gateway.start()
    found = [await client.thread_session(each) for each in (tagged, read)]
    assert [(each.tags, each.unread) for each in found] == [(["urgent"], False), (["since"], False)]


async def test_a_restore_turns_back_chats_and_nothing_that_was_revoked_or_done(
    agent_home, gateway, client, key, source, model, project, copy
):
    deleted, pending = [await client.create_chat(cwd=project) for _ in range(2)]
    await say(client, deleted, "Remember this")
    await say(client, key, command := f"!approve touch {project}/proof", "allow-always")
    await say(client, key, "/codex permissions danger-full-access")
    (revoked, revoked_id), (kept, _) = [await new_device(gateway, client) for _ in range(2)]
    invitation = await invitation_code(client)
    with client.updates(key) as updates:
        await hold(client, key, updates)
        await client.send(key, "Queued", run_id="queued", queue=True)
        await run(gateway, "backup", copy)
        model.release.set()
        await ending(updates)
        await ending(updates)
    with client.updates(pending) as updates:
        await client.send(pending, "Since", run_id="since")
        await ending(updates)
    await say(client, key, "/codex permissions read-only")
    await client.revoke_device(revoked_id)
    await gateway.connect(invitation)
    await client.delete_chat(deleted)
    await client.rename_chat(newer := await client.create_chat(cwd=project), "Made later")
    assert "Stop it first" in (await gateway.cli("restore", f"{copy} ", "--yes")).err
    old_token = gateway.token
    await gateway.stop(kill=True)  # It leaves its log behind.
    (gateway.state / "token").unlink()

    assert "add --yes" in (await gateway.cli("restore", str(copy))).err
    for answer, outcome in (("n", "Nothing was restored."), ("y", "Restored.")):
        async with in_terminal(gateway, "restore", str(copy)) as terminal:
            await terminal.expect("Made later")
            await terminal.expect("Restore it?")
            terminal.type(f"{answer}\n")
            await terminal.expect(outcome)
            await terminal.process.wait()
    client = await gateway.start()

    assert {chat.key for chat in (await client.list_chats()).sessions} == {key, deleted, pending}
    for secret in (revoked, invitation, old_token):
        with pytest.raises(RefusedError):
            await gateway.connect(secret)
    await gateway.connect(kept)
    assert (await client.list_queued(key), (await client.get_chat(key)).sandbox) == (
        [],
        "read-only",
    )
    for chat, run_id in ((key, "queued"), (pending, "since")):
        assert (await client.send(chat, "Again", run_id=run_id)).status == "in_flight"
    assert await prompts_of(client, deleted, model) == ["Remember this"]
    assert await prompts_of(client, pending, model) == ["Since"]
    assert (await prompts_of(client, key, model))[-3:] == [command, "!hold So far", "Queued"]

    await gateway.stop()
    (replaced,) = (gateway.state / "replaced").iterdir()
    await run(gateway, "restore", replaced, "--yes")
    assert (await (await gateway.start()).get_chat(newer)).label == "Made later"


@pytest.mark.exhaustive
async def test_with_the_state_folder_lost_a_restore_trusts_nobody_and_repeats_nothing(
    agent_home, gateway, model, project, copy, tmp_path
):
    gateway.configure({"gateway": {"auth": {"token": (old_token := "old-" * 8)}}})
    client = await gateway.start()
    users_files = ["skills/mine/uv.lock", "skills/mine/tmp/notes", "skills/mine/Thumbs.db"]
    for name in users_files:
        (agent_home / name).parent.mkdir(parents=True, exist_ok=True)
        (agent_home / name).write_text(name)
    os.mkfifo(agent_home / "skills" / "pipe")
    key = await client.create_chat(cwd=project)
    await say(client, key, command := f"!approve touch {project}/proof", "allow-always")
    phone, _ = await new_device(gateway, client)
    with client.updates(key) as updates:
        await hold(client, key, updates)
        await client.send(key, "Queued", run_id="queued", queue=True)
        await run(gateway, "backup", copy)
    await gateway.stop()
    shutil.rmtree(gateway.state)
    gateway.env["PILOTHOUSE_HOME"] = str(moved := tmp_path / "elsewhere")
    gateway.state = moved

    assert "must be invited again" in (await run(gateway, "restore", copy, "--yes")).err
    client = await gateway.start()

    assert (moved.stat().st_mode & 0o077, list(moved.glob("replaced/*"))) == (0, [])
    assert [(moved / "agents/main/codex-home" / n).read_text() for n in users_files] == users_files
    for secret in (phone, old_token):
        with pytest.raises(RefusedError):
            await gateway.connect(secret)
    assert (await client.send(key, "Queued", run_id="queued")).status == "in_flight"
    assert "so it is not sent: Queued" in "".join(await said(client, key, "system"))
    assert await prompts_of(client, key, model) == [command, "!hold So far"]
    with client.updates(key) as updates:
        await client.send(key, command)
        await next_of(updates, Approval)


@pytest.mark.parametrize("place", ["remote"])
@pytest.mark.parametrize("restored", ["gateway", "node"])
@pytest.mark.parametrize("database", ["intact", "damaged"])
@pytest.mark.exhaustive("intact-node", "damaged-gateway")
async def test_a_gateway_and_its_node_agree_after_either_is_restored(
    restored, database, agent_home, gateway, client, model, project, copy
):
    node, front = gateway, gateway.front
    machine = front if restored == "gateway" else node
    front.configure({"gateway": {"port": int(front.url.rpartition(":")[2])}})
    key = await client.create_chat(cwd=project)
    await say(client, key, "Before")
    await run(machine, "backup", copy)
    await say(client, key, "Since")
    await machine.stop()
    if database == "damaged":
        (machine.state / "pilothouse.db").write_bytes(b"junk" * 2000)

    await run(machine, "restore", copy, "--yes")
    await machine.start()
    client = await node.connect()
    await until_connected(client, node.host_id)
    if (restored, database) == ("gateway", "damaged"):  # It may have been revoked.
        (request,) = await client.list_node_requests()
        await client.approve_node(request.request_id)
    await caught_up(front, node)

    assert await prompts_of(client, key, model) == ["Before", "Since"]


def test_a_restore_that_is_cut_short_anywhere_revives_nothing(tmp_path, monkeypatch):
    """The backup is of the first format, and the revocation is only in the present one's log."""
    backup = StateFolder(shutil.copytree(FORMATS / "1" / "gateway", tmp_path / "backup"))
    running = StateFolder(shutil.copytree(backup.path, tmp_path / "running"))

    def counts(state):
        with closing(sqlite3.connect(state.database)) as sql:
            query = "SELECT (SELECT count(*) FROM devices), (SELECT count(*) FROM chats)"
            return sql.execute(query).fetchone()

    def restore(state):
        with restoring.prepared(backup, state) as ready:
            ready.apply()

    def cut_short(move):
        def counted(*arguments):
            if not next(moves_left):
                raise KeyboardInterrupt
            return move(*arguments)

        return counted

    devices, chats = counts(running)
    assert devices
    with closing(sqlite3.connect(running.database, isolation_level=None)) as sql:
        sql.execute("DELETE FROM devices")
        for moves in range(4):
            state = StateFolder(shutil.copytree(running.path, tmp_path / str(moves)))
            moves_left = iter(range(moves, -9, -1))
            with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
                patch.setattr(Path, "rename", cut_short(Path.rename))
                patch.setattr(Path, "replace", cut_short(Path.replace))
                restore(state)
            assert counts(state) == (0, chats)
            restore(state)
            assert counts(state) == (0, chats)


def test_a_revoked_node_stays_so_in_a_folder_that_was_once_a_nodes(tmp_path):
    backup = StateFolder(shutil.copytree(FORMATS / "1" / "gateway", tmp_path / "backup"))
    backup.membership.write_text("{}")
    state = StateFolder(shutil.copytree(backup.path, tmp_path / "state"))
    with closing(connect(state.database)) as sql:
        (node,) = nodes.every(sql)
        assert node.paired
        nodes.revoke(sql, node.id)

    with restoring.prepared(backup, state) as ready:
        assert set(ready.draft.parents) & set(state.private())
        ready.apply()

    with closing(connect(state.database)) as sql:
        assert not any(node.paired for node in nodes.every(sql))


def test_a_home_that_is_there_regains_only_threads_and_skills(tmp_path, copy):
    home, threads = tmp_path / "home", tmp_path / "threads"
    for folder in (home / "skills", threads):
        folder.mkdir(parents=True)
    (home / "sessions").symlink_to(threads)
    wanted = [home / "sessions" / "rollout.jsonl", home / "skills" / "SKILL.md"]
    lost = wanted + [home / n for n in (".credentials.json", ".env", "config.toml", "hooks.json")]
    for file in lost:
        file.touch()
    codex_home.back_up(home, copy)
    for file in lost:
        file.unlink()

    codex_home.bring_back(copy, home, threads)

    assert [file for file in lost if file.exists()] == wanted


async def test_what_cannot_be_backed_up_or_restored_changes_nothing(gateway, tmp_path, copy):
    async def refusal(*arguments):
        before = set(tmp_path.iterdir()), database.read_bytes()
        outcome = await gateway.cli(*map(str, arguments))
        assert (outcome.status, outcome.err.count("\n")) == (1, 1), outcome.err
        assert (set(tmp_path.iterdir()), database.read_bytes()) == before
        return outcome.err

    (database := gateway.state / "pilothouse.db").write_bytes(b"No database at all" * 100)
    (gateway.state / "token").write_text("secret")
    StateFolder(gateway.state).create()

    assert "none was made" in await refusal("backup", copy)
    assert "outside it" in await refusal("backup", gateway.state / "inside")
    assert "no folder" in await refusal("backup", tmp_path / "no" / "parent")
    assert "not a backup" in await refusal("restore", copy, "--yes")
    shutil.copytree(FORMATS / "1" / "node", copy)
    assert "exists already" in await refusal("backup", copy)
    assert "is of a machine that joined" in await refusal("restore", copy, "--yes")
    shutil.copy(database, copy)
    assert "cannot be used" in await refusal("restore", copy, "--yes")
