import asyncio
import shutil
import sqlite3
from contextlib import closing

import pytest

from pilothouse.demo.model import conversation
from tests.kit.gateway import eventually
from tests.kit.rollouts import rollouts
from tests.kit.steps import (
    HAS_ONE_PROVIDER,
    listed,
    on_both_hosts,
    on_two_providers,
    refused,
    rows,
    said,
    say,
)

ON_NODES_TOO = True


@on_both_hosts
@pytest.mark.exhaustive("remote")
async def test_the_first_turn_forks_without_a_model_and_starts_with_the_forks(
    gateway, source, home, tap, model, project
):
    home.configure(model="chosen-by-codex")
    gateway.configure({"agents": {"defaults": {"model": "openai/ours"}}})
    before = source.rollout.read_bytes(), home.config.read_bytes()
    client = await gateway.start()

    key = await client.continue_thread(source.id, history="messages")
    pending = await client.get_chat(key)
    assert (pending.state, pending.model, pending.model_locked) == ("pending", None, True)
    assert not {"thread/fork", "thread/start"} & set(tap.methods())

    final = await say(client, key, "Now add a test")

    assert final.message.text == "You said: Now add a test"
    steps = ["thread/fork", "thread/start", "thread/inject_items", "turn/start"]
    assert [m for m in tap.methods() if m in steps] == steps
    (fork,), (start,), forked = *map(tap.sent, steps[:2]), tap.result_of("thread/fork")
    assert not {"model", "modelProvider"} & (fork.keys() | tap.sent("turn/start")[0].keys())
    assert fork["lastTurnId"] == (await client.read_thread(source.id)).turns[0].id
    assert (start["model"], start["modelProvider"]) == (forked["model"], forked["modelProvider"])
    assert (start["threadSource"], start["cwd"]) == ("appServer", str(project))
    await eventually(lambda: {"threadId": forked["thread"]["id"]} in tap.sent("thread/unsubscribe"))
    (request,) = model.requests
    assert request["model"] == "chosen-by-codex"
    assert conversation(request) == [
        ("user", "Rename the parser"),
        ("assistant", "Done: Rename the parser"),
        ("user", "Now add a test"),
    ]
    await say(client, key, "And another")
    assert (source.rollout.read_bytes(), home.config.read_bytes()) == before
    assert source.id not in [params["threadId"] for params in tap.sent("thread/resume")]
    assert len(rollouts(home)) == 2


@pytest.mark.exhaustive
async def test_eight_simultaneous_continues_make_one_chat(gateway, client, source):
    clients = [await gateway.connect() for _ in range(8)]

    keys = await asyncio.gather(*(each.continue_thread(source.id) for each in clients))

    assert [chat.key for chat in (await client.list_chats()).sessions] == list(set(keys))
    assert (await rows(client))[0].session_key == keys[0]


async def test_a_folder_that_is_gone_is_refused_until_another_is_named(
    client, source, project, tmp_path, tap
):
    project.rmdir()
    (replacement := tmp_path / "replacement").mkdir()

    with refused("CWD_MISSING", "--cwd"):
        await client.continue_thread(source.id)
    with refused("CWD_MISSING"):
        await client.continue_thread(source.id, cwd="relative")
    key = await client.continue_thread(source.id, cwd=replacement)
    assert str(replacement) in (await say(client, key, "!run pwd")).message.text

    shutil.rmtree(replacement)
    with refused("CWD_MISSING"):
        await client.send(key, "In a deleted worktree")


async def test_a_resume_keeps_the_model_and_does_not_widen_the_sandbox(
    client, key, home, tap, model, tmp_path
):
    await say(client, key, "Hello")
    wide = 'sandbox_mode = "danger-full-access"\napproval_policy = "never"'
    home.configure(model="a-new-default", settings=wide)

    await say(client, key, f"!run touch {tmp_path}/outside")

    resume = tap.sent("thread/resume")[-1]  # An earlier one may have met the thread closing.
    assert not {"model", "modelProvider"} & resume.keys()
    policy = resume["permissions"], resume["approvalPolicy"], resume["approvalsReviewer"]
    assert policy == ("pilothouse-workspace-write", "on-request", "user")
    assert model.requests[-1]["model"] == "scripted-1"
    assert not (tmp_path / "outside").exists()


@on_both_hosts
@pytest.mark.exhaustive("local")
async def test_a_source_that_gains_turns_says_so_and_can_be_branched_afresh(
    client, key, source, other
):
    assert not (await rows(client))[0].newer_than_branch

    await other.go_on(source.id, "Meanwhile")

    assert (await client.get_chat(key)).newer_than_branch
    assert (await rows(client))[0].newer_than_branch
    assert await client.continue_thread(source.id) == key
    fresh = await client.continue_thread(source.id, fresh=True)
    (row,) = await rows(client)
    assert (row.session_key, row.newer_than_branch) == (fresh, False)
    assert "Meanwhile" in await said(client, fresh)
    assert "Meanwhile" not in await said(client, key)


async def test_a_pending_branch_outlives_a_rewind_of_its_source(client, other, project, model):
    thread_id = await other.converse(project, "Kept", "Undone")
    full, key = [await client.continue_thread(thread_id, history=h) for h in ("full", "messages")]
    newest = (await client.read_thread(thread_id)).turns[0].id
    await other.call("thread/resume", threadId=thread_id, excludeTurns=True)
    await other.call("thread/revert", threadId=thread_id, beforeTurnId=newest)
    await other.let_go(thread_id)
    await rows(client)

    assert (await say(client, key, "Go on")).state == "final"

    assert [text for _, text in conversation(model.requests[-1])][::2] == [
        "Kept",
        "Undone",
        "Go on",
    ]
    (notice,) = [text for text in await said(client, key, "system") if "original" in text]
    assert "was rewound" in notice
    refusal = await say(client, full, "Go on")
    assert (refusal.reason, len(model.requests)) == ("FULL_HISTORY_UNAVAILABLE", 3)
    assert "Send again to go on with only the messages" in refusal.error_message
    assert (await say(client, full, "Then so")).state == "final"
    assert ("user", "Undone") in conversation(model.requests[-1])
    assert (await client.get_chat(full)).history == "messages"
    assert "Undone" not in await said(client, await client.continue_thread(thread_id, fresh=True))


@on_both_hosts
@pytest.mark.exhaustive("remote")
@on_two_providers
async def test_history_goes_to_another_provider_only_when_that_is_named(
    client, other, home, project, model, local_model
):
    thread_id = await other.converse(project, "Private", model="small", modelProvider="local")

    with refused("PROVIDER_DIFFERS", "`local`.*`scripted`") as caught:
        await client.continue_thread(thread_id)
    assert caught.value.details["providers"] == ["local", "scripted"]
    with refused("PROVIDER_UNKNOWN", "`locl`"):
        await client.continue_thread(thread_id, provider="locl")
    assert (await client.list_chats()).sessions == []

    key = await client.continue_thread(thread_id, provider="local")
    assert [(await say(client, key, text)).state for text in ("One", "Two")] == ["final", "final"]
    assert [request["model"] for request in local_model.requests] == ["small"] * 3
    assert model.requests == []
    for named in (None, "local"):
        assert await client.continue_thread(thread_id, provider=named) == key

    await say(client, await client.continue_thread(thread_id, provider="scripted"), "Three")
    assert (model.requests[0]["model"], len(local_model.requests)) == ("scripted-1", 3)

    home.config.write_text(home.config.read_text().replace("providers.local", "providers.renamed"))
    with refused("PROVIDER_UNKNOWN", "local"):
        await client.send(key, "Four")
    with refused("PROVIDER_DIFFERS", "add `local` to Codex's") as caught:
        await client.continue_thread(thread_id, fresh=True)
    assert caught.value.details["providers"] == ["scripted"]


async def test_a_new_default_provider_gets_no_pending_branch(
    gateway, client, key, source, home, model, local_model
):
    recorded = await client.continue_thread(source.id, fresh=True)
    await gateway.stop()
    with closing(sqlite3.connect(gateway.state / "pilothouse.db")) as sql, sql:
        as_first_stored = "json_remove(CAST(body AS TEXT), '$.source.provider', '$.source.model')"
        query = f"UPDATE bindings SET body = CAST({as_first_stored} AS BLOB) WHERE chat_key = ?"
        sql.execute(query, (key,))
    settings = home.config.read_text().replace('provider = "scripted"', 'provider = "local"')
    home.config.write_text(settings.replace("scripted-1", "small"))
    client = await gateway.start()

    endings = [await say(client, each, "Hi") for each in (recorded, key)]

    assert local_model.requests == []
    if HAS_ONE_PROVIDER:
        assert all("Upgrade Codex" in each.error_message for each in endings)
    else:
        assert ([each.state for each in endings], len(model.requests)) == (["final"] * 2, 2)
        assert model.requests[0]["model"] == "scripted-1"


@on_both_hosts
@pytest.mark.exhaustive("remote")
async def test_a_branch_can_be_discarded_only_while_it_protects_nothing(
    gateway, client, key, source, other, tap
):
    await client.discard_branch(source.id)
    assert (await client.list_chats()).sessions == []
    assert (await rows(client))[0].session_key is None

    key = await client.continue_thread(source.id)
    await say(client, key, "Hello")
    with refused("MODEL_LOCKED"):
        await client.discard_branch(source.id)

    newer = await client.continue_thread(source.id, fresh=True)
    thread_id = (await client.get_chat(key)).thread_id
    await tap.notified("thread/closed", threadId=thread_id)
    await other.call("thread/delete", threadId=thread_id)
    older = {"hostId": gateway.host_id, "threadId": source.id, "sessionKey": key}
    await client.call("sessions.catalog.discard", {"catalogId": "codex", **older})
    assert [chat.key for chat in (await client.list_chats()).sessions] == [newer]
    assert await listed(client) == [source.id]


@pytest.mark.parametrize("state", ["pending", "committed"])
@on_both_hosts
@pytest.mark.exhaustive
async def test_a_supervised_chat_can_only_be_renamed_and_hidden(state, client, key):
    if state == "committed":
        await say(client, key, "Hello")
    before = await client.get_chat(key), await said(client, key)

    for method, more in [("patch", {"model": "x", "label": "x"}), ("reset", {}), ("delete", {})]:
        with refused("MODEL_LOCKED"):
            await client.call(f"sessions.{method}", {"key": key, **more})
    assert (await client.get_chat(key), await said(client, key)) == before

    await client.call("sessions.patch", {"key": key, "label": "Überblick", "hidden": True})
    assert (await client.list_chats()).sessions == []
    (chat,) = (await client.list_chats(search="ÜBER", include_hidden=True)).sessions
    assert chat.display_name == "Überblick"
