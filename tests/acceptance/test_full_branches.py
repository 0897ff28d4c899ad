import json
import shutil
import subprocess
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from pilothouse import Image
from pilothouse.demo.model import conversation
from tests.kit.steps import PIXEL, on_both_hosts, refused, rows, said, say

ON_NODES_TOO = True


def prompts(request):
    return [text for role, text in conversation(request) if role == "user"]


def work_in(request):
    """Give all that the model got of earlier turns, less what each load of a thread adds."""
    items = [item for item in request["input"] if item.get("role") != "developer"]
    return [
        {k: v for k, v in item.items() if k != "id"}
        for item in items
        if "<environment_context>" not in json.dumps(item)
    ]


@on_both_hosts
@pytest.mark.exhaustive("local")
async def test_the_model_gets_what_codexs_own_fork_would_give_it(
    client, other, home, project, tap, model
):
    (picture := project / "picture.png").write_bytes(PIXEL)
    look = [{"type": "text", "text": "Look"}, {"type": "localImage", "path": str(picture)}]
    theirs = {"type": "function", "name": "their_tool", "description": "", "inputSchema": {}}
    thread_id = await other.converse(project, look, "!run echo $((6 * 7))", dynamicTools=[theirs])
    rollout = next(home.path.glob(f"**/*{thread_id}.jsonl"))
    fork = (await other.call("thread/fork", threadId=thread_id, ephemeral=True, excludeTurns=True))[
        "thread"
    ]
    await other.turn(fork["id"], "Go on")
    by_codex, key = model.requests[-1], await client.continue_thread(thread_id)
    await other.go_on(thread_id, "After the branch was made")
    before = rollout.read_bytes(), home.config.read_bytes()

    await say(client, key, "Go on")

    assert work_in(model.requests[-1]) == work_in(by_codex)
    assert {"input_image", "function_call_output"} <= set(json.dumps(by_codex).split('"'))
    assert "thread/start" not in tap.methods()
    ours = await say(client, key, '!tool codex_threads {"action": "list"}')
    assert (ours.state, thread_id in json.dumps(model.requests[-1]["input"][-1])) == ("final", True)
    assert "no such tool" in (await say(client, key, "!tool their_tool {}")).message.text
    chat = await client.get_chat(key)
    assert (chat.history, chat.model_locked) == ("full", True)
    assert (await said(client, key, "user"))[:3] == [
        "Look\n[Image attachment]",
        "!run echo $((6 * 7))",
        "Go on",
    ]
    assert chat.thread_id not in [row.thread_id for row in await rows(client)]
    assert (rollout.read_bytes(), home.config.read_bytes()) == before


async def test_our_tools_need_their_key_and_go_through_no_proxy(gateway, source, home, tap):
    gateway.env |= {"HTTP_PROXY": "http://127.0.0.1:1", "no_proxy": "localhost"}
    with home.config.open("a") as config:
        config.write('[mcp_servers.pilothouse]\ncommand = "true"\nenabled = false\n')
    client = await gateway.start()
    key = await client.continue_thread(source.id)

    assert "endpoint" in (await say(client, key, "!tool codex_endpoint_probe {}")).message.text

    server = tap.sent("thread/fork")[0]["config"]["mcp_servers.pilothouse_chat"]
    for headers in ({}, server["http_headers"]):  # That key went with its turn.
        connection = HTTPConnection(urlsplit(server["url"]).netloc)
        connection.request("POST", "/", None, headers)
        assert connection.getresponse().status == 403
        connection.close()


async def test_a_branch_needs_its_sources_file_and_no_more(
    client, other, home, project, tmp_path, model
):
    thread_id = await other.converse(project, "Earlier")
    key = await client.continue_thread(thread_id, model=" Another-Model ")
    await say(client, key, "One")

    await client.archive_thread(thread_id, confirm_no_other_runner=True)
    assert (await say(client, key, "Two")).state == "final"
    rollout = next(home.path.glob(f"archived_sessions/*{thread_id}.jsonl"))
    rollout.rename(tmp_path / "kept")
    with refused("BINDING_LOST", "branched from, and that file is missing"):
        await client.send(key, "Lost")
    (tmp_path / "kept").rename(rollout)

    await say(client, key, "Three")
    assert prompts(model.requests[-1]) == ["Earlier", "One", "Two", "Three"]
    assert model.requests[-1]["model"] == "Another-Model"


async def test_a_thread_without_turn_ids_is_forked_whole_or_not_at_all(gateway, store, model):
    thread = store("First", "Second")
    lines = thread.rollout.read_text().splitlines(keepends=True)
    thread.rollout.write_text("".join(line for line in lines if '"turn_id"' not in line))
    client = await gateway.start()
    first = (await client.read_thread(thread.id)).turns[-1].id

    with refused("FULL_HISTORY_UNAVAILABLE", "--history messages"):
        await client.continue_thread(thread.id, at_turn=first)
    key = await client.continue_thread(thread.id)
    await say(client, key, "Third")
    await say(client, key, "Fourth")

    assert (
        prompts(model.requests[-1])
        == await said(client, key, "user")
        == ["First", "Second", "Third", "Fourth"]
    )


@pytest.mark.parametrize(("place", "kind"), [("local", "ordinary"), ("remote", "supervised")])
async def test_an_earlier_message_is_edited_in_a_branch(
    kind, agent_home, agent_model, gateway, client, source, project, model
):
    if kind == "ordinary":
        key, earlier, model = await client.create_chat(cwd=project), [], agent_model
    else:
        key, earlier = await client.continue_thread(source.id), ["Rename the parser"]
    *_, first = [u async for u in client.converse(key, "One", images=[Image("image/png", PIXEL)])]
    second = await say(client, key, "Two")
    await client.rename_chat(key, "Parser")

    edited = await client.branch_chat(key, before_run=second.run_id)
    await say(client, edited, "Two, better")

    assert (
        prompts(model.requests[-1])
        == await said(client, edited, "user")
        == [*earlier, "One", "Two, better"]
    )
    assert "input_image" in json.dumps(model.requests[-1])
    (image_id,) = [
        c.image_id for m in (await client.history(edited)).messages for c in m.content if c.image_id
    ]
    assert (await client.get_image(edited, image_id)).content == PIXEL
    assert await said(client, key, "user") == [*earlier, "One", "Two"]
    chat = await client.get_chat(edited)
    assert (chat.display_name, chat.parent_key) == ("Parser (2, earlier turn)", key)

    anew = await client.branch_chat(edited, before_run=first.run_id)
    await say(client, anew, "!tool codex_endpoint_probe {}")
    assert prompts(model.requests[-1])[:-1] == earlier
    assert "endpoints" in json.dumps(model.requests[-1]["input"][-1])
    with refused("NOT_FOUND"):
        await client.branch_chat(key, before_run="no-such-run")
    if kind == "ordinary":
        await client.delete_chat(key)
        assert (await say(client, edited, "Without its parent")).state == "final"
        for each in (edited, anew):
            await client.delete_chat(each)
        assert list(gateway.state.glob("agents/**/rollout-*")) == []
    else:
        assert [each.key for each in await client.list_branches(source.id)] == [anew, edited, key]


async def test_a_messages_branch_has_the_messages_that_its_parent_began_with(client, source, model):
    parent = await client.continue_thread(source.id, history="messages")
    first = await say(client, parent, "One")
    fork = await client.branch_chat(parent)
    await say(client, fork, "Two")

    early = await client.branch_chat(parent, before_run=first.run_id, history="messages")
    late = await client.branch_chat(fork, history="messages")

    for key, between in ((early, []), (late, ["One", "Two"])):
        await say(client, key, "Last")
        shown = (await client.history(key)).messages
        expected = ["Rename the parser", *between, "Last"]
        assert [m.text for m in shown if m.role == "user"] == expected
        assert prompts(model.requests[-1]) == expected
        assert conversation(model.requests[-1]).count(("assistant", "Done: Rename the parser")) == 1
        assert not [m.text for m in shown if "lacks" in m.text]


async def test_a_chat_keeps_its_turns_in_a_renamed_folder_a_worktree_and_another_model(
    client, key, source, project, model
):
    await say(client, key, "One")
    renamed = project.rename(project.with_name("renamed"))
    with refused("CWD_MISSING", "chats move"):
        await client.send(key, "Lost")
    await client.move_chat(key, renamed)
    assert str(renamed) in (await say(client, key, "!run pwd")).message.text
    git = ["git", "-C", renamed, "-c", "user.name=A", "-c", "user.email=a@example.invalid"]
    for arguments in (["init", "-q"], ["commit", "-q", "--allow-empty", "-m", "Start"]):
        subprocess.run([*git, *arguments], check=True)  # noqa: ASYNC221

    tried = await client.branch_chat(key, model="another", worktree=True)
    await say(client, tried, "Two")
    again = await client.branch_chat(tried, history="messages")
    await say(client, again, "Three")

    assert prompts(model.requests[-1]) == ["Rename the parser", "One", "!run pwd", "Two", "Three"]
    assert [request["model"] for request in model.requests[-2:]] == ["another"] * 2
    assert ["function_call" in json.dumps(r["input"]) for r in model.requests[-2:]] == [True, False]
    chats = await client.list_branches(source.id)
    assert len({chat.cwd for chat in chats}) == len({chat.display_name for chat in chats}) == 3
    assert await client.continue_thread(source.id) == again
    shutil.rmtree(chats[0].cwd)
    (row,) = await rows(client)
    assert (await client.continue_thread(source.id), row.session_key, row.branches) == (
        tried,
        tried,
        3,
    )


@pytest.mark.exhaustive
async def test_a_thread_goes_with_the_last_chat_that_rests_on_it(
    agent_home, gateway, client, project
):
    keys = [await client.create_chat(cwd=project)]
    await say(client, keys[0], "One")
    for prompt in ("Two", "Three"):
        keys.append(await client.branch_chat(keys[-1]))
        await say(client, keys[-1], prompt)
    first, middle, last = keys

    for key in (middle, first):
        await client.delete_chat(key)
    assert (await say(client, last, "Four")).state == "final"
    await client.delete_chat(last)

    assert list(gateway.state.glob("agents/**/rollout-*")) == []
