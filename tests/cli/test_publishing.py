from pathlib import Path

import pytest

from tests.kit.repository import Repo
from tests.kit.steps import on_both_hosts, refused, say


@on_both_hosts
@pytest.mark.exhaustive("remote")
async def test_a_turns_work_is_committed_merged_and_pushed_in_a_terminal(
    gateway, client, source, project, tmp_path
):
    repo, remote = Repo(project, {"a": "one\n"}), Repo(tmp_path / "remote", None, "--bare")
    repo.sh(f"git config core.hooksPath hooks; git remote add origin {remote.path}")
    key = await client.continue_thread(source.id, worktree=True)
    tree = Repo(Path((await client.get_chat(key)).cwd))
    hook = r"printf '#!/bin/sh\ntouch ran #\033[2J' > hooks/pre-commit; chmod +x hooks/*"
    await say(client, key, f"!run echo two >> a; mkdir hooks; {hook}")

    asked = await gateway.cli("chats", "commit", key, "-m", "Add two")
    assert r"| touch ran #\x1b[2J" in asked.err
    assert not (tree.path / "ran").exists()
    digest = asked.err.split("--seen ")[1].split("`")[0]
    await gateway.cli("chats", "commit", key, "-m", "Add two", "--seen", digest)
    merged = await gateway.cli("chats", "merge", key)
    await gateway.cli("chats", "push", key)

    assert (merged.out[:17], "changes to ran" in merged.err) == ("Merged into main,", True)
    assert (project / "a").read_text() == "one\ntwo\n"
    assert remote.git("log", "--all", "-1", "--format=%s") == "Add two"
    entries = (await client.list_audit()).entries
    assert [(each.action, each.outcome) for each in entries[:4]] == [
        *(("push", "ok"), ("merge", "ok"), ("commit", "ok"), ("commit", "CONFIRMATION_REQUIRED"))
    ]
    writer = await gateway.connect(scopes=["operator.write"])
    with refused("MISSING_SCOPE"):
        await writer.merge(key)
