from pathlib import Path

import pytest

from tests.kit.repository import Repo
from tests.kit.steps import on_both_hosts, refused, say


@on_both_hosts
@pytest.mark.exhaustive("remote")
async def test_worktrees_are_made_listed_and_cleared_in_a_terminal(
    gateway, client, source, project
):
    repo = Repo(project, {"a.txt": "one\n"})
    repo.write({"a.txt": "two\n"})
    there = "--machine", (await client.get_chat(await client.continue_thread(source.id))).host_id
    made = await gateway.cli("codex", "continue", source.id, "--with-changes", *there)
    assert "Uncommitted changes came along: a.txt." in made.err
    chat = await client.get_chat(made.out.strip())
    await say(client, chat.key, "!run echo three >> a.txt")
    new = "chats", "new", "--worktree", "--cwd", str(project), *there
    assert "stayed behind" in (await gateway.cli(*new)).err

    lines = (await gateway.cli("worktrees")).out.splitlines()[1:]
    assert [line.split()[1] for line in lines] == ["uncommitted", "clean"]
    writer = await gateway.connect(scopes=["operator.write"])
    with refused("MISSING_SCOPE"):
        await writer.remove_worktree(chat.cwd, host_id=chat.host_id)
    assert (await gateway.cli("worktrees", "clear")).out.count("Deleted") == 1
    removed = await gateway.cli("worktrees", "remove", lines[0].split()[0].upper(), "--force")
    kept = removed.out.split()[-1].strip("`")
    assert repo.git("show", f"{kept}:a.txt") == "two\nthree"
    assert (Path(chat.cwd).name in repo.git("worktree", "list"), repo.git("branch")) == (
        False,
        "* main",
    )
    assert (await client.list_audit()).entries[0].summary.endswith("by force")
