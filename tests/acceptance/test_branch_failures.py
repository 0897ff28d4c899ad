"""A branch whose first turn fails, or whose thread is lost, stops safely and can go on later."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from pilothouse.demo.home import ScratchHome
from pilothouse.demo.model import conversation
from tests.kit.rollouts import rollouts
from tests.kit.steps import exhaustive, on_both_hosts, refused, rows, said, say

ON_NODES_TOO = True


@pytest.mark.parametrize(
    ("history", "step"),
    [
        ("full", "thread/fork"),
        ("messages", "thread/inject_items"),
        *exhaustive(("messages", "thread/fork"), ("messages", "thread/start")),
    ],
)
@pytest.mark.exhaustive("messages")
async def test_a_failed_step_leaves_the_branch_pending_and_no_thread(
    history, step, client, source, tap, home
):
    key = await client.continue_thread(source.id, history=history)
    tap.fail(step, "something broke")

    failed = await say(client, key, "First try")

    assert (failed.state, failed.reason) == ("error", "CODEX_REFUSED")
    assert (await client.get_chat(key)).state == "pending"
    assert len(rollouts(home)) == 1
    tap.mend()
    assert (await say(client, key, "Second try")).state == "final"
    assert len(rollouts(home)) == 2


@pytest.mark.parametrize(
    ("history", "step"),
    [
        ("full", "thread/fork"),
        ("full", "turn/start"),
        ("messages", "thread/start"),
        *exhaustive(
            *[("messages", s) for s in ("thread/fork", "thread/inject_items", "turn/start")]
        ),
    ],
)
@pytest.mark.exhaustive("full-thread/fork")
async def test_a_kill_after_any_step_of_the_first_turn_loses_nothing(
    history, step, gateway, client, source, tap, home, model
):
    key = await client.continue_thread(source.id, history=history)
    before = source.rollout.read_bytes()
    stall = tap.stall(step)
    await client.send(key, "!hold Acknowledged")
    await stall.reached.wait()

    client = await gateway.restart(kill=True)

    chat = await client.get_chat(key)
    assert (chat.state, chat.run_id) == ("committed" if step == "turn/start" else "pending", None)
    assert "!hold Acknowledged" in await said(client, key, "user")
    assert (await say(client, key, "Again")).state == "final"
    assert conversation(model.requests[-1]).count(("user", "Rename the parser")) == 1
    assert len(rollouts(home)) == 2
    assert source.rollout.read_bytes() == before


@on_both_hosts
@pytest.mark.exhaustive("local")
async def test_a_thread_left_by_a_crash_is_deleted_without_waiting_for_a_turn(
    gateway, store, source, open_codex, project, tap, home
):
    another, client = store("Another"), await gateway.start()
    await rows(client)
    other = await open_codex()
    paginated = await other.converse(project, "Newer")
    strays = []
    for thread_id, history, step in [
        (another.id, "messages", "thread/inject_items"),
        (source.id, "full", "thread/fork"),
        (paginated, "full", "thread/fork"),
    ]:
        key, stall = await client.continue_thread(thread_id, history=history), tap.stall(step)
        await client.send(key, "Hello")
        await stall.reached.wait()
        made_by = "thread/fork" if history == "full" else "thread/start"
        strays.append(tap.result_of(made_by)["thread"]["id"])
    users_own = (await other.call("thread/fork", threadId=paginated, excludeTurns=True))["thread"]
    await other.let_go(users_own["id"])

    await gateway.restart(kill=True)

    for stray in strays:
        await tap.notified("thread/deleted", threadId=stray)
    assert len(rollouts(home)) == 4


@pytest.mark.exhaustive
async def test_a_lost_race_for_the_binding_fails_closed(gateway, client, key, tap, home, model):
    stall = tap.stall("thread/fork")
    turn = asyncio.create_task(say(client, key, "Hello"))
    await stall.reached.wait()
    with closing(sqlite3.connect(gateway.state / "pilothouse.db")) as sql, sql:
        (body,) = sql.execute("SELECT body FROM bindings").fetchone()
        sql.execute(
            "UPDATE bindings SET body = ?", (body.replace(b'"initializing"', b'"pending"'),)
        )
    stall.release.set()

    assert (await turn).reason == "BINDING_CONFLICT"
    assert model.requests == []
    assert (await say(client, key, "Again")).state == "final"
    assert len(rollouts(home)) == 2


@pytest.mark.exhaustive
async def test_supervision_turned_off_before_the_commit_fails_closed(
    gateway, client, key, tap, home, model
):
    stall = tap.stall("thread/fork")
    turn = asyncio.create_task(say(client, key, "Hello"))
    await stall.reached.wait()
    await gateway.reconfigure(supervision={"enabled": False})
    stall.release.set()

    assert (await turn).reason == "SUPERVISION_DISABLED"
    assert (await client.get_chat(key)).state == "pending"
    assert (len(rollouts(home)), model.requests) == (1, [])


@pytest.mark.parametrize("state", ["pending", "committed"])
@pytest.mark.exhaustive("pending")
async def test_another_home_fails_closed(state, gateway, client, key, home, tmp_path, model):
    if state == "committed":
        await say(client, key, "Hello")
    gateway.env["CODEX_HOME"] = str(ScratchHome(tmp_path / "another", model.url).path)
    client = await gateway.restart()

    with refused("CONNECTION_MISMATCH"):
        await client.send(key, "Where am I?")

    gateway.env["CODEX_HOME"] = str(home.path)
    assert (await say(await gateway.restart(), key, "Back")).state == "final"


@on_both_hosts
@pytest.mark.exhaustive("remote")
async def test_a_lost_thread_fails_closed_until_it_is_restored(client, key, other, tap):
    await say(client, key, "Hello")
    thread_id = (await client.get_chat(key)).thread_id
    await tap.notified("thread/closed", threadId=thread_id)
    await other.call("thread/archive", threadId=thread_id)

    with refused("BINDING_LOST"):
        await client.send(key, "Anyone there?")
    assert (await said(client, key))[-1] == "You said: Hello"

    await other.call("thread/unarchive", threadId=thread_id)
    assert (await say(client, key, "Back")).state == "final"


async def test_a_source_archived_before_the_first_turn_says_what_to_do(client, key, source, other):
    await other.call("thread/archive", threadId=source.id)

    failed = await say(client, key, "Hello")

    assert failed.reason == "NOT_FOUND"
    assert "delete the" in failed.error_message
    await client.discard_branch(source.id[-8:])
