import re
import shlex
import shutil
from pathlib import Path

import json5
import pytest

from pilothouse.demo.claude_session import ClaudeSession
from tests.kit.codex import CODEX
from tests.kit.terminal import in_terminal

LINK = r"(http://127\.0\.0\.1:\d+)/#token=(\w+)"


def settings(gateway):
    text = gateway.config_file.read_text("utf-8-sig")
    return json5.loads(text)["plugins"]["entries"]["codex"]["config"]


async def test_a_first_run_checks_codex_turns_supervision_on_and_prints_a_link(
    gateway, source, home, model
):
    gateway.config_file.unlink()
    gateway.env["PATH"] = f"{Path(CODEX).parent}:{gateway.env['PATH']}"
    before = home.config.read_bytes()

    gateway.url, token = (await gateway.launch("--port", "0", ready=LINK)).groups()

    assert settings(gateway) == {
        "supervision": {"enabled": True},
        "sessionCatalog": {"promptTitles": True},
    }
    assert "titled by the start of their first prompt" in gateway.output
    assert await (await gateway.connect(token)).continue_thread(source.id)
    assert list(home.path.glob("**/rollout-*")) == [source.rollout]
    assert home.config.read_bytes() == before
    await gateway.stop()
    await gateway.launch("--port", "0", ready=LINK)
    assert len(model.requests) == 1


async def test_a_machine_with_only_claude_code_gets_its_sessions_and_no_fault(
    gateway, home, project, tmp_path
):
    shutil.rmtree(gateway.state)
    shutil.rmtree(home.path)
    session = ClaudeSession(tmp_path / ".claude", project, 1_780_000_000).say("Mend").reply("Done")

    gateway.url, token = (await gateway.launch("--port", "0", ready=LINK)).groups()

    found = await (await gateway.connect(token)).overview()
    assert [each.thread_id for each in found.sessions] == [session.id]
    assert ([host.error for host in found.hosts], home.path.exists()) == ([None], False)


async def test_a_failed_check_names_the_fix_and_is_tried_again(gateway, source, home):
    mine = "\ufeff{\r\n  // My port.\r\n  gateway: {port: 0},\r\n}\r\n"
    gateway.config_file.write_bytes(mine.encode())
    home.config.write_text(home.config.read_text() + "requires_openai_auth = true\n")

    await gateway.launch(ready=LINK)

    assert "codex login" in gateway.output
    assert "supervision" not in settings(gateway)
    assert source.id[-8:] in (await gateway.cli("codex", "sessions")).out
    assert (await gateway.cli("setup")).status == 1
    home.configure()
    assert (await gateway.cli("setup")).status == 0
    assert settings(gateway)["supervision"] == {"enabled": True}
    saved = gateway.config_file.read_bytes().decode()
    assert (saved[:2], saved.endswith(mine[2:])) == (mine[:2], True)


@pytest.mark.parametrize(
    "root",
    [
        {"plugins": {"deny": ["codex"]}},
        {"tools": {"exec": {"mode": "deny"}}},
        {"plugins": {"entries": {"codex": {"config": {"supervision": {"enabled": False}}}}}},
    ],
)
async def test_set_up_overrides_no_decision(root, gateway, model):
    gateway.configure(supervision={"enabled": None})
    gateway.configure(root)
    before = gateway.config_file.read_bytes()

    assert "left off" in (await gateway.cli("setup")).out

    assert (gateway.config_file.read_bytes(), model.requests) == (before, [])


@pytest.mark.parametrize("kills", [[False], [True, False]], ids=["once", "after a kill"])
@pytest.mark.exhaustive("after a kill")
async def test_a_machine_without_codex_gets_the_demo_and_keeps_no_trace(
    kills, gateway, home, tmp_path
):
    shutil.rmtree(gateway.state)
    shutil.rmtree(home.path)
    before = set(tmp_path.rglob("*"))

    for kill in kills:
        await gateway.launch("--port", "0", ready=f"(?s)no Codex home.*DEMO.*{LINK}")
        host, server, desktop = (await gateway.cli("codex", "sessions", "--json")).json["hosts"]
        assert (bool(server["sessions"]), desktop["error"]["code"]) == (True, "NODE_OFFLINE")
        assert "Demo" in host["label"]
        (card,) = (await gateway.cli("inbox", "--json")).json["requests"]
        thread = card["request"]["threadId"]
        table = (await gateway.cli("codex", "sessions")).out.splitlines()
        assert [line[:8] for line in table if " waiting " in line] == [thread[-8:]]
        if kill:  # The second demo ends while its hook still waits.
            hint = shlex.split((await gateway.printed("codex reply .*"))[0])
            assert (await gateway.cli(*hint, "--no-wait")).status == 0
            moved = await gateway.cli(*shlex.split((await gateway.printed("codex continue .*"))[0]))
            assert (moved.status, "changes in 1 file" in moved.err) == (0, True)
            await gateway.cli("approve", card["id"])
            async with in_terminal(gateway, "codex", "show", thread, "--follow") as terminal:
                await terminal.expect("The tool said: README.md")
            chats = (await gateway.cli("chats", "list", "--json")).json["sessions"]
            (busy,) = [chat for chat in chats if "logbook" in chat["displayName"]]
            async with in_terminal(gateway, "chat", busy["key"]) as terminal:
                await terminal.expect("  sub-agent: Check the old entries")
        key = (await gateway.cli("codex", "continue", host["sessions"][0]["threadId"])).out.strip()
        turn = await gateway.cli("chat", key, "!approve expr 6 \\* 7", stdin="y\n")
        assert "42" in turn.out
        assert not re.search("bubblewrap on PATH|Model metadata", turn.out + turn.err)
        await gateway.stop(kill)

    # Any Codex that sandboxes a command shares one empty lock, which is not the demo's to remove.
    assert {path for path in tmp_path.rglob("*") if "codex-bwrap" not in str(path)} == before
