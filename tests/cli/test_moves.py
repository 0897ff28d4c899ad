"""Taking a session or a chat to another machine, from the terminal."""

import re
import shlex
from pathlib import Path

import pytest

from tests.kit.repository import Repo
from tests.kit.terminal import in_terminal


@pytest.mark.exhaustive
async def test_work_goes_to_a_server_and_back_and_both_ends_say_so(
    gateway, client, new_node, project, store
):
    repo, node, cli = Repo(project, {"kept": "1"}), new_node(), gateway.cli
    repo.git("clone", ".", clone := str(node.folder / "clone"))
    repo.write({"kept": "2"})
    whole = store("The work").id
    await node.join(gateway, client, control=True)
    thread = whole[-8:]
    move = "codex", "continue", thread, "--to", "Server"

    for name in (thread, whole):
        mistaken = await cli("codex", "continue", name, "--machine", "Server")
        assert mistaken.err.endswith(f"{shlex.join(move)}\n")
    assert "needs --to" in (await cli("codex", "continue", thread, "--dry-run")).err
    assert (await cli(*move, "--json")).json["error"]["reason"] == "CLONE_NEEDED"
    dry = await cli(*move, "--cwd", clone, "--dry-run")
    assert dry.out.startswith(f"To Server, in a new worktree of {clone}:\n+ All of the history")
    assert (dry.status, (await client.list_chats()).sessions) == (0, [])

    async with in_terminal(gateway, *move) as terminal:
        for typed in ("/mistyped", clone):
            await terminal.expect("Clone, by path:")
            terminal.type(f"{typed}\r")
            await terminal.expect("\n")
        await terminal.expect("Uncommitted changes in 1 file")
        await terminal.expect("Talk to it with")
    (there,) = await client.list_branches(whole)
    key = there.key[-8:]
    assert "Server" in (await cli("codex", "branches", thread)).out
    shown = await cli("codex", "show", thread)
    assert re.search(rf"continued on Server: \S*pilothouse chat {key}", shown.err)

    sibling = await client.get_chat(await client.branch_chat(there.key))
    assert sibling.moved_from == there.moved_from
    assert "a copy" in (await cli("codex", "why", there.source_thread_id, "--host", "Server")).out
    told = (await cli("chats", "branch", key, "--to", "local", "--cwd", str(project))).err
    assert told.count("was moved here") == 1
    (back,) = (await client.get_chat(key)).moved_to
    assert Path((await client.get_chat(back.session_key)).cwd, "kept").read_text() == "2"
    heading = (await cli("chat", key, stdin="")).err
    assert f"came from the session {thread}" in heading
    assert f"chat {back.session_key[-8:]}" in heading
    listed = (await cli("sessions", "--json")).json["sessions"]
    (family,) = [each["family"] for each in listed if each.get("threadId") == whole]
    assert [each["family"] for each in listed].count(family) == 4
