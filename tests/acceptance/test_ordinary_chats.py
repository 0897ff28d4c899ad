import asyncio
import shlex

import pytest

from pilothouse.demo.model import conversation
from tests.kit.gateway import all_ended
from tests.kit.steps import ending, hold, listed, refused, rows, said, say


def defaults(primary, *fallbacks):
    return {"agents": {"defaults": {"model": {"primary": primary, "fallbacks": fallbacks}}}}


def asked_for(model):
    return [request["model"] for request in model.requests]


def rollouts(home):
    return {path.stem[-36:] for path in home.path.glob("sessions/**/*.jsonl")}


def children(gateway):
    return [child for child in gateway.descendants() if child.name() == "codex"]


async def test_each_kind_of_chat_runs_in_its_own_home_whatever_supervision_does(
    gateway, client, key, ordinary, source, home, model, agent_home, agent_model
):
    assert len(children(gateway)) == 1
    await asyncio.gather(say(client, key, "Supervised"), say(client, ordinary, "Ordinary"))
    before = await client.get_chat(ordinary)

    with client.updates(ordinary) as updates:
        await hold(client, ordinary, updates)
        await gateway.reconfigure(supervision={"enabled": False})
        agent_model.release.set()
        assert (await ending(updates)).state == "final"

    after = await client.get_chat(ordinary)
    assert (after.thread_id, after.model, after.sandbox, after.model_locked) == (
        before.thread_id,
        "agent-default",
        "workspace-write",
        False,
    )
    assert after.display_name == "Ordinary"
    assert (asked_for(model), asked_for(agent_model)) == (["scripted-1"], ["agent-default"] * 2)
    assert rollouts(agent_home) == {after.thread_id}
    assert rollouts(home) == {source.id, (await client.get_chat(key)).thread_id}
    assert await listed(client) == [source.id]

    both = children(gateway)
    await gateway.reconfigure({"plugins": {"deny": ["codex"]}})
    await all_ended(both)
    assert len(both) == 2
    for action in (client.send(ordinary, "Hello"), client.create_chat(), client.list_models()):
        with refused("PLUGIN_DISABLED"):
            await action


async def test_a_chat_changes_its_model_is_reset_and_is_deleted(
    gateway, client, ordinary, agent_home, agent_model
):
    offered = (await client.list_models()).models
    other = offered[1].id
    assert (offered[0].id, offered[0].is_default) == ("agent-default", True)
    for action in (client.set_model(ordinary, "nonesuch"), client.create_chat(model="nonesuch")):
        with refused("UNKNOWN_MODEL", f"agent-default, {other}"):
            await action
    with refused("CWD_MISSING"):
        await client.create_chat(cwd="relative")

    await client.set_model(ordinary, f" openai/{other.upper()} ")
    await say(client, ordinary, "First")
    first = (await client.get_chat(ordinary)).thread_id
    await client.set_model(ordinary, "default")
    with client.updates(ordinary) as updates:
        await hold(client, ordinary, updates)
        for action in (client.reset_chat(ordinary), client.delete_chat(ordinary)):
            with refused("RUN_IN_PROGRESS"):
                await action
        await client.send(ordinary, "Later", run_id="later", queue=True)
        await client.abort(ordinary)
        await ending(updates)
    with refused("RUN_IN_PROGRESS", "Messages are queued"):
        await client.reset_chat(ordinary)
    await client.remove_queued(ordinary, "later")
    await client.reset_chat(ordinary)
    assert (await client.history(ordinary)).messages == []
    await say(client, ordinary, "Afresh")

    assert asked_for(agent_model) == [other, "agent-default", "agent-default"]
    assert conversation(agent_model.requests[-1]) == [("user", "Afresh")]
    assert [chat.key for chat in (await client.list_chats(search="AFRESH")).sessions] == [ordinary]
    assert (await client.list_chats(search="main")).sessions == []
    assert first in rollouts(agent_home)
    await client.delete_chat(ordinary)
    assert ((await client.list_chats()).sessions, rollouts(agent_home)) == ([], set())


async def test_a_fallback_is_tried_only_when_a_turn_did_nothing(
    gateway, source, model, agent_home, agent_model
):
    gateway.configure(defaults("openai/first", "second", "openai/third"))
    client = await gateway.start()
    ordinary, supervised = await client.create_chat(), await client.continue_thread(source.id)
    agent_model.broken_models = {"first", "second"}

    rescued = await say(client, ordinary, "Hello")
    agent_model.broken_models = set()
    stumbled = await say(client, ordinary, "!stumble Half a reply")
    failed = await say(client, supervised, "!fail")

    assert rescued.message.text == "You said: Hello"
    assert conversation(agent_model.requests[2]) == [("user", "Hello")]
    assert (stumbled.reason, failed.reason) == ("TURN_FAILED", "TURN_FAILED")
    assert asked_for(agent_model) == ["first", "second", "third", "first"]
    assert asked_for(model) == ["scripted-1"]
    notices = [text for text in await said(client, ordinary, "system") if "is tried" in text]
    assert ["second is tried" in notices[0], "third is tried" in notices[1]] == [True, True]


async def test_a_home_with_no_login_gives_its_exact_command(client, ordinary, agent_home, tap):
    agent_home.config.write_text(agent_home.config.read_text() + "requires_openai_auth = true\n")
    command = f"CODEX_HOME={shlex.quote(str(agent_home.path))} {tap.command} login"

    with refused("LOGIN_REQUIRED") as caught:
        await client.send(ordinary, "Hello")

    assert command in str(caught.value)
    assert (await client.list_models()).login_command == command
    assert (await client.history(ordinary)).messages == []


async def test_in_the_users_home_a_resumed_thread_stays_listed_and_is_never_deleted(
    gateway, store, model, home
):
    branched, plain = store(), store()
    gateway.configure(appServer={"homeScope": "user"})
    client = await gateway.start()
    await client.continue_thread(branched.id)
    key = await client.create_chat()

    assert (await say(client, key, f"/codex resume {branched.id}")).reason == "BINDING_ACTIVE"
    assert (await say(client, key, f"/codex resume {plain.id}")).reason is None
    await say(client, key, "Go on")

    row = (await rows(client))[0]
    assert (row.thread_id, row.session_key) == (plain.id, key)
    archiving = client.archive_thread(plain.id, confirm_no_other_runner=True)
    for action in (archiving, client.continue_thread(plain.id)):
        with refused("BINDING_ACTIVE"):
            await action
    await client.delete_chat(key)
    assert rollouts(home) == {branched.id, plain.id}
    assert len(conversation(model.requests[-1])) == 3


@pytest.mark.exhaustive
async def test_retention_takes_idle_ordinary_chats_oldest_first(
    gateway, client, key, agent_home, agent_model
):
    async def left():
        return {chat.key for chat in (await client.list_chats()).sessions}

    async def limit(removed, by, **maintenance):
        await gateway.reconfigure({"session": {"maintenance": maintenance}})
        await gateway.printed(rf"{removed} .*{by}")

    running = await client.create_chat()
    with client.updates(running) as updates:
        await hold(client, running, updates)
        oldest, large = await client.create_chat(), await client.create_chat()
        await say(client, large, "!long 200000")
        small = await client.create_chat()

        await limit(oldest, "maxEntries, and is kept", maxEntries=4, mode="warn")
        assert oldest in await left()
        await limit(f"Removed the chat {oldest}", "maxEntries", mode="enforce")
        await limit(large, "maxDiskBytes", maxDiskBytes="100 KB")
        assert await left() == {key, running, small}
        await limit(small, "pruneAfter", pruneAfter="1ms")
        assert await left() == {key, running}
        agent_model.release.set()
        assert (await ending(updates)).state == "final"

    await gateway.printed(f"Removed the chat {running}")
    assert await left() == {key}
