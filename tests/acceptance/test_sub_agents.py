"""Threads that no list has: a sub-agent's, and one of `codex exec`."""

from functools import partial

import pytest

from pilothouse.protocol.catalog import AGENT_HOME_ID
from tests.kit.codex import codex_exec
from tests.kit.gateway import eventually
from tests.kit.steps import exhaustive, hold, listed, refused, say


async def tree_when(client, thread_id, *states, **where):
    async def reached():
        agents = await client.list_sub_agents(thread_id, **where)
        return agents if tuple(agent.state for agent in agents) == states else None

    return await eventually(reached)


async def exported(client, thread_id, **where):
    return "".join([part.text async for part in client.export_thread(thread_id, **where)])


@pytest.mark.parametrize(("place", "kind"), [("local", "older"), ("remote", "newer")])
async def test_another_codexs_sub_agents_are_a_tree_that_opens(
    kind, gateway, home, open_codex, project
):
    home.configure(settings="agents.max_depth = 2")
    if kind == "newer":  # It comes with a real model's name.
        home.config.write_text(home.config.read_text().replace('model = "scripted-1"\n', ""))
    other, client = await open_codex(), await gateway.start()
    root = await other.open(project)
    assert await client.list_sub_agents(await other.converse(project, "Alone")) == []
    await other.turn(root, "!spawn !spawn !hold Deep")
    await tree_when(client, root, "finished", "running")
    await other.turn(root, "!spawn !fail")

    child, deep, failed = await tree_when(client, root, "finished", "running", "failed")

    parents = [agent.parent_thread_id for agent in (child, deep, failed)]
    assert parents == [root, child.thread_id, root]
    assert await client.list_sub_agents(child.thread_id) == [deep]
    row = await client.get_thread(deep.thread_id)
    assert (row.name, row.source, row.activity) == (deep.name, "subAgent", "running")
    assert (await client.get_thread(root)).can_reply
    assert deep.thread_id not in await listed(client)
    (view,) = [i.view for i in (await client.read_thread(child.thread_id)).items if i.view.label]
    assert (view.kind, view.agent_ids) == ("agent", [deep.thread_id])
    assert view.summary == "!hold Deep" if kind == "older" else f"({view.summary})" in deep.name
    told = f"Started a sub-agent: {view.summary}\nSub-agent {deep.thread_id}\n"
    assert f"### Sub-agent\n\n```text\n{told}" in await exported(client, child.thread_id)

    await other.close()
    await tree_when(client, root, "finished", "stopped", "failed")
    key = await client.continue_thread(child.thread_id)
    assert (await say(client, key, "Go on")).message.text == "You said: Go on"
    own = (await client.get_chat(key)).thread_id
    assert own not in await listed(client)
    await tree_when(client, root, "finished", "stopped", "failed")


@pytest.mark.parametrize("place", ["local", *exhaustive("remote")])
@pytest.mark.exhaustive
async def test_a_chats_sub_agents_open_and_the_agents_home_is_only_read(
    client, key, source, ordinary, model, agent_model
):
    for chat, home_id, its_model in ((key, None, model), (ordinary, AGENT_HOME_ID, agent_model)):
        await say(client, chat, "!spawn !hold Busy")
        with client.updates(chat) as updates:
            await hold(client, chat, updates)
        own = (await client.get_chat(chat)).thread_id
        await tree_when(client, own, "running", home_id=home_id)
        its_model.release.set()
        (agent,) = await tree_when(client, own, "finished", home_id=home_id)

        assert "Busy Released." in await exported(client, agent.thread_id, home_id=home_id)
        views = [message.view for message in (await client.history(chat)).messages]
        assert [v.agent_ids for v in views if v and v.kind == "agent"] == [[agent.thread_id]]
        with refused("NOT_FOUND"):
            await client.get_thread(own, home_id=home_id)

    there = {"home_id": AGENT_HOME_ID}
    row = await client.get_thread(agent.thread_id, **there)
    assert (row.source_home_id, row.can_continue, row.can_archive) == (AGENT_HOME_ID, False, False)
    assert (await client.read_thread(agent.thread_id, **there)).items[-1].text == "!hold Busy"
    with refused("NOT_FOUND"):
        await client.read_thread(agent.thread_id)
    for thread_id in (agent.thread_id, source.id):
        with refused("NOT_FOUND"):
            await client.continue_thread(thread_id, **there)
        with refused("NOT_FOUND"):
            await client.archive_thread(thread_id, confirm_no_other_runner=True, **there)


@pytest.mark.parametrize("place", ["local", *exhaustive("remote")])
async def test_a_run_of_codex_exec_is_read_and_continued_by_its_id(client, source, home, project):
    await listed(client)  # Two first starts on one home would race to index it.
    run = await codex_exec(home.path, project, "In a script")

    assert (await client.get_thread(run)).source == "exec"
    assert (await client.read_thread(run)).items[0].text == "You said: In a script"
    assert await listed(client) == [source.id]
    with refused("NOT_FOUND"):
        await client.archive_thread(run, confirm_no_other_runner=True)
    key = await client.continue_thread(run)
    assert (await say(client, key, "Go on")).state == "final"
    row = await client.get_thread(run)
    assert (row.session_key, row.branches, row.can_archive) == (key, 1, False)


async def test_a_node_without_control_shares_what_it_lists_and_its_sub_agents(
    gateway, client, new_node, open_codex
):
    node = new_node()
    archived = node.store("Archived")
    other = await open_codex(home=node.home)
    await other.call("thread/archive", threadId=archived.id)
    await other.turn(root := await other.open(node.folder), "!spawn Shared")
    script = await codex_exec(node.home.path, node.folder, "!spawn Private")
    (private,) = (await other.call("thread/list", ancestorThreadId=script))["data"]
    there = {"host_id": (await node.join(gateway, client)).host_id}

    (agent,) = await tree_when(client, root, "finished", **there)

    assert not (await client.get_thread(agent.thread_id, **there)).can_continue
    assert "You said: Shared" in await exported(client, agent.thread_id, **there)
    unshared = [(script, None), (private["id"], None), (archived.id, None), (root, AGENT_HOME_ID)]
    for thread_id, home_id in unshared:
        for ask in (client.get_thread, client.list_sub_agents, partial(exported, client)):
            with refused("NOT_FOUND"):
                await ask(thread_id, home_id=home_id, **there)
        with refused("NOT_FOUND"):
            await client.read_thread(thread_id, home_id=home_id, archived=True, **there)
