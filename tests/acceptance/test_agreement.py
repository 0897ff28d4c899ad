"""A chat shows what its thread holds, whatever was done to that elsewhere."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from pilothouse import RunUpdate
from pilothouse.demo.model import conversation
from tests.kit.gateway import eventually
from tests.kit.steps import exhaustive, hold, next_of, said, say


async def shown(client, key):
    """Give the prompts that the model knows, and those that were undone."""
    await say(client, key, "/codex status")
    prompts = [m for m in (await client.history(key)).messages if m.role == "user"]
    return [[m.text for m in prompts if m.void == void] for void in (None, "undone")]


async def _is_reachable(client, key):
    return not (await client.get_chat(key)).unreachable


async def undo(other, thread_id, turns):
    page = await other.call("thread/turns/list", threadId=thread_id, limit=turns)
    await other.call("thread/resume", threadId=thread_id, excludeTurns=True)
    await other.call("thread/revert", threadId=thread_id, beforeTurnId=page["data"][-1]["id"])
    await other.let_go(thread_id)


@pytest.mark.parametrize("place", ["local", *exhaustive("remote")])
async def test_turns_that_were_undone_failed_or_stopped_elsewhere_are_shown_so(
    client, source, other, project, model
):
    key = await client.continue_thread(source.id, history="messages")  # Its thread is paginated.
    subprocess.run(["git", "init", "-q", project], check=True)  # noqa: ASYNC221
    for prompt in ("Kept", "/review", "Regretted"):
        await say(client, key, prompt)
    thread_id = (await client.release_chat(key)).thread_id
    reviews = [m for m in (await client.history(key)).messages if m.item]

    await undo(other, thread_id, turns=1)
    await other.go_on(thread_id, "!fail")
    await other.call("thread/resume", threadId=thread_id, excludeTurns=True)
    since = await other.begin(thread_id, "!hold Slow")
    turn = (await other.hear("item/agentMessage/delta", since))["params"]["turnId"]
    await other.call("turn/interrupt", threadId=thread_id, turnId=turn)
    await other.hear("turn/completed", since)
    await other.let_go(thread_id)
    await say(client, key, "Back")

    known = ["Rename the parser", "Kept", "!fail", "!hold Slow", "Back"]
    assert await shown(client, key) == [known, ["Regretted"]]
    assert "Regretted" not in json.dumps(model.requests[-1])
    assert [m for m in (await client.history(key)).messages if m.item] == reviews
    notices = "\n".join(await said(client, key, "system"))
    for words in ("from “Regretted” on were undone", "The script said to fail", "was interrupted"):
        assert notices.count(words) == 1


@pytest.mark.parametrize(
    ("place", "restored"), [("local", "gateway"), ("remote", "gateway"), ("remote", "node")]
)
@pytest.mark.exhaustive("-gateway")
async def test_a_database_that_is_behind_its_thread_catches_up_and_runs_nothing_twice(
    restored, gateway, client, key, model, tmp_path
):
    machine = gateway if restored == "node" else gateway.front
    database = machine.state / "pilothouse.db"
    with client.updates(key) as updates:
        await hold(client, key, updates, "First")
        await client.send(key, "Queued", run_id="queued", queue=True)
        with (
            closing(sqlite3.connect(database)) as now,
            closing(sqlite3.connect(tmp_path / "then")) as then,
        ):
            now.backup(then)
        model.release.set()
        await next_of(updates, RunUpdate, state="final", run_id="queued")
    await say(client, key, "Later")
    await machine.stop()
    for leftover in database.parent.glob("pilothouse.db-*"):
        leftover.unlink()
    shutil.copy(tmp_path / "then", database)
    if machine is not gateway:
        machine.configure({"gateway": {"port": int(machine.url.rpartition(":")[2])}})
    client = await machine.start()
    await eventually(lambda: _is_reachable(client, key))

    await client.resume_queue(key)
    await say(client, key, "Last")

    known = ["Rename the parser", "!hold First", "Queued", "Later", "Last"]
    assert await shown(client, key) == [known, []]
    assert [text for role, text in conversation(model.requests[-1]) if role == "user"] == known
    assert (await said(client, key)).count("You said: Later") == 1


async def test_retention_keeps_a_thread_that_has_work_done_elsewhere(
    gateway, client, ordinary, agent_home, open_codex, project
):
    keys = [ordinary, await client.create_chat(cwd=project)]
    threads = []
    for key in keys:
        await say(client, key, "Here")
        threads.append((await client.release_chat(key)).thread_id)
    await (await open_codex(home=agent_home)).go_on(threads[0], "In a terminal")
    await client.create_chat(cwd=project)

    await gateway.reconfigure({"session": {"maintenance": {"maxEntries": 1}}})
    for key in keys:
        await gateway.printed(f"Removed the chat {key}")

    (rollout,) = agent_home.path.glob("sessions/**/*.jsonl")
    assert "In a terminal" in rollout.read_text()
