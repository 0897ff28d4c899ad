import shutil
from pathlib import Path

from pilothouse.demo.home import ScratchHome
from pilothouse.demo.model import conversation
from tests.kit.steps import hold, said, say


async def test_a_backup_made_in_mid_turn_restores_both_kinds_of_chat(
    gateway, client, key, model, project, tmp_path
):
    ScratchHome(gateway.state / "agents" / "main" / "codex-home", model.url)
    ordinary, token = await client.create_chat(cwd=project), gateway.token
    await say(client, ordinary, "Remember this")
    with client.updates(key) as updates:
        await hold(client, key, updates)
        made = Path((await gateway.cli("backup", str(tmp_path / "copy"), "--json")).json["path"])
    for place in (made, gateway.state / "inside", tmp_path / "no" / "parent"):
        outcome = await gateway.cli("backup", str(place))
        assert (outcome.status, outcome.err.count("\n")) == (1, 1)

    await gateway.stop()
    shutil.rmtree(gateway.state)
    made.rename(gateway.state)
    assert gateway.state.stat().st_mode & 0o077 == 0
    client = await gateway.start()
    await say(client, ordinary, "And this")

    assert conversation(model.requests[-1])[0] == ("user", "Remember this")
    assert (gateway.token, (await said(client, key))[-1]) == (token, "So far")
    assert (await say(client, key, "Next")).state == "final"


async def test_a_backup_that_fails_leaves_nothing(gateway, tmp_path):
    (gateway.state / "pilothouse.db").write_bytes(b"No database at all" * 100)
    before = set(tmp_path.iterdir())

    outcome = await gateway.cli("backup", str(tmp_path / "copy"))

    assert (outcome.status, "none was made" in outcome.err) == (1, True)
    assert set(tmp_path.iterdir()) == before
