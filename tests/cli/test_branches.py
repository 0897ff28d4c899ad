"""The commands for branches, and for the work that outlives a turn."""

import pytest

from pilothouse.demo.model import conversation
from tests.kit.steps import say
from tests.kit.terminal import in_terminal


async def test_a_chat_is_edited_moved_and_found_among_its_sources_branches(
    gateway, store, model, project
):
    source = store("One", "Two")
    client = await gateway.start()
    made = (await gateway.cli("codex", "continue", source.id, "--json")).json
    key = made["sessionKey"]
    assert (made["cwd"], made["notices"]) == (str(project), [])
    for message in ("Three", "Fuor"):
        await say(client, key, message)

    assert (await gateway.cli("chats", "turns", key)).out.splitlines()[2].split()[::3] == [
        "2",
        "Fuor",
    ]
    edited = await gateway.cli("chats", "branch", key, "--before", "2", "Four")
    assert (edited.status, edited.out) == (0, "You said: Four\n")
    prompts = [text for role, text in conversation(model.requests[-1]) if role == "user"]
    assert prompts == ["One", "Two", "Three", "Four"]
    assert (await gateway.cli("chats", "branch", key, "--before", "3")).status == 3

    first_turn = (await client.read_thread(source.id)).turns[-1].id
    await say(client, key, "Five")
    cut = await client.continue_thread(source.id, at_turn=first_turn)
    listed = await gateway.cli("codex", "branches", source.id[-8:])
    assert (listed.out.splitlines()[1][:8], listed.out.count("\n")) == (cut[-8:], 4)
    assert f"opens {key[-8:]}" in listed.err

    renamed = project.rename(project.with_name("renamed"))
    lost = await gateway.cli("chat", source.id, "Six")
    assert (lost.status, "chats move" in lost.err) == (4, True)
    assert str(renamed) in (await gateway.cli("chats", "move", source.id, renamed)).out
    assert (await gateway.cli("chat", source.id, "Six")).status == 0
    assert ("user", "Five") in conversation(model.requests[-1])


@pytest.mark.exhaustive
async def test_a_terminal_shows_and_stops_what_outlives_a_turn(gateway, client, key, project):
    async with in_terminal(gateway, "chat", key) as terminal:
        await terminal.expect("Ctrl-D leaves")
        terminal.type("!serve sleep 600\r")
        await terminal.expect("Still alive")
        await terminal.expect("sleep 600")
        await say(client, key, "!serve until [ -e done ]; do sleep 0.1; done; exit 3")
        await terminal.expect("  command: until")
        (project / "done").touch()
        await terminal.expect("exit status 3")
        await say(client, key, "!spawn !hold Looking")
        await terminal.expect("[Started a sub-agent]")
        await terminal.expect("  sub-agent: ")

    alive = (await gateway.cli("chats", "background", key)).out.splitlines()
    (agent,) = (line[:8] for line in alive if "sub-agent" in line)
    assert "!hold Looking" in (await gateway.cli("codex", "show", agent)).out
    async with in_terminal(gateway, "chats", "release", key) as terminal:
        await terminal.expect("sleep 600")
        await terminal.expect("[y/N]")
        terminal.type("\r")
        assert await terminal.process.wait() == 1
    async with in_terminal(gateway, "chat", key) as terminal:
        await terminal.expect("Ctrl-D leaves")
        await client.send(key, "!goal Finish")
        await terminal.expect("Working on the goal.")  # In a turn that Codex began.
    stopped = await gateway.cli("chats", "background", key, "--stop", "all", "--json")
    assert (stopped.json, "sleep 600" in stopped.err) == ({"background": []}, True)


@pytest.mark.exhaustive
async def test_a_terminal_is_asked_when_only_the_messages_can_be_branched(gateway, store):
    source = store("First", "Second")
    lines = source.rollout.read_text().splitlines(keepends=True)
    source.rollout.write_text("".join(line for line in lines if '"turn_id"' not in line))
    client = await gateway.start()
    first_turn = (await client.read_thread(source.id)).turns[-1].id
    command = "codex", "continue", source.id, "--at-turn", first_turn

    refused = await gateway.cli(*command, "--json")
    assert (refused.status, refused.json["error"]["reason"]) == (4, "FULL_HISTORY_UNAVAILABLE")
    for answer, status in ("\r", 1), ("y\r", 0):
        async with in_terminal(gateway, *command) as terminal:
            await terminal.expect("[y/N]")
            terminal.type(answer)
            assert await terminal.process.wait() == status

    assert [chat.history for chat in await client.list_branches(source.id)] == ["messages"]
    cut_only = await gateway.cli("chat", source.id, "Hello")
    assert (cut_only.status, "codex branches" in cut_only.err) == (3, True)
