import pytest

from tests.kit.gateway import eventually
from tests.kit.repository import Repo
from tests.kit.steps import on_both_hosts, refused, say


@on_both_hosts
@pytest.mark.exhaustive("remote")
async def test_a_turns_edits_are_reviewed_and_undone_in_a_terminal(
    gateway, client, source, project
):
    repo = Repo(project, {"src/a.txt": "one\r\ntwo\r\n"})
    repo.write({"mine.txt": "Was here before\n"})
    key = await client.continue_thread(source.id)
    edit = r"!run sed -i.bak s/two/2/ src/a.txt; rm src/*.bak; printf '\033[2J\n' > new"
    hint = (await gateway.cli("chat", key, edit)).err.split("2 files changed. See: ")[1]
    assert (await gateway.cli("chats", "turns", key)).out.splitlines()[1].split()[3] == "2"

    shown = await gateway.cli(*hint.split()[1:], ".")
    assert shown.out.splitlines() == [
        *("added     new  +1 -0", "@@ -0,0 +1 @@", r"+\x1b[2J"),
        *("modified  src/a.txt  +1 -1", "@@ -1,2 +1,2 @@", " one", "-two", "+2"),
    ]
    assert "+2" in (await say(client, key, "/diff src/a.txt")).message.text.splitlines()
    theirs = await gateway.cli("codex", "diff", source.id, "--stat")
    assert ("uncommitted" in theirs.err, "mine.txt" in theirs.out) == (True, True)

    restored = await gateway.cli("chats", "restore", key, "./src/")
    assert (restored.out, repo.git("diff")) == ("Restored src/a.txt\n", "")
    await gateway.cli(*restored.err.split("To undo this: ")[1].split()[1:])
    assert (project / "src/a.txt").read_bytes() == b"one\r\n2\r\n"
    assert (await client.list_audit()).entries[0].summary.startswith("Restored files")

    writer = await gateway.connect(scopes=["operator.write"])
    with refused("MISSING_SCOPE"):
        await writer.restore_files(key, "any")
    await say(client, key, f"!run ls {gateway.state}/snapshots/*/objects > seen")
    assert (project / "seen").read_text() == ""


@pytest.mark.exhaustive
async def test_a_late_sub_agent_counts_as_its_turn_and_a_terminal_is_named(
    client, key, project, model, other
):
    repo = Repo(project, {"a.txt": "one\n"})
    await say(client, key, "!spawn !hold Working")
    repo.write({"late.txt": "As if by the sub-agent\n"})
    thread = await other.open(project)
    await other.hear("item/agentMessage/delta", await other.begin(thread, "!hold Elsewhere"))

    async def notices():
        return (await client.list_changes(key)).notices

    assert "a session in a terminal" in (await eventually(notices))[0]
    with refused("RUN_IN_PROGRESS"):
        await client.restore_files(key, "any")
    (agent,) = await client.list_background(key)
    await client.stop_background(key, agent.id)
    (turn,) = (await client.list_changes(key)).turns
    assert (await client.restore_files(key, turn.run_id)).paths == ["late.txt"]
