import time
from pathlib import Path

import pytest

from tests.kit.steps import hold, said, say
from tests.kit.terminal import in_terminal

pytestmark = pytest.mark.usefixtures("repository")


async def test_a_script_branches_at_a_turn_reviews_and_reads_its_limits(
    gateway, store, project, tap, tmp_path
):
    source = store("One", "Two")
    client = await gateway.start()
    shown = (await gateway.cli("codex", "show", source.id)).out.splitlines()
    first, _ = (line.removeprefix("Turn ") for line in shown if line.startswith("Turn "))
    branch = ("codex", "continue", source.id, "--at-turn")
    for turn, reason in (("nonesuch", "NOT_FOUND"), ("0", "AMBIGUOUS_ID"), ("", "NOT_FOUND")):
        assert (await gateway.cli(*branch, turn, "--json")).json["error"]["reason"] == reason

    made = await gateway.cli(*branch, first, "--worktree", "--cwd", str(tmp_path / "tree"))
    key = made.out.strip()
    assert await said(client, key) == ["One", "Done: One"]
    assert Path((await client.get_chat(key)).cwd) == tmp_path / "tree"
    assert "works in a new Git worktree" in made.err

    await say(client, key, "/effort low")
    await say(client, key, "/plan")
    review = await gateway.cli("chat", key, "/review")
    assert (review.status, review.out.count("You said:")) == (0, 1)
    assert "low effort · plan mode" in review.err
    assert review.err.index("Reviewing the uncommitted") < review.err.index("[Review began]")
    assert (await gateway.cli("chat", key, "/review --commit nonesuch")).status == 4

    own = (await gateway.cli("chats", "new", "--home", "user")).out.strip()
    assert (await client.get_chat(own)).model_locked
    assert [(await gateway.cli("chats", "discard", each)).status for each in (own, key)] == [0, 4]

    assert "ChatGPT login" in (await gateway.cli("usage")).out
    resets = int(time.time()) + 26 * 3600 + 1800
    window = {"usedPercent": 42, "windowDurationMins": 7 * 24 * 60, "resetsAt": resets}
    bucket = {"limitId": "codex", "primary": window}
    tap.answer("account/rateLimits/read", lambda _: {"result": {"rateLimits": bucket}})
    assert "codex, 7d window: 42% used, resets in 1d 2h" in (await gateway.cli("usage")).out
    (host,) = (await gateway.cli("usage", "--host", "local", "--json")).json["hosts"]
    assert host["limits"][0]["resetsAt"] == resets


@pytest.mark.exhaustive
async def test_a_terminal_in_the_users_home_completes_and_follows_the_queue(
    gateway, home, project, model, monkeypatch
):
    (skill := home.path / "skills" / "tidy").mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\nname: tidy\ndescription: Sweep up\n---\nSweep.\n")
    monkeypatch.chdir(project)
    client = await gateway.start()
    async with in_terminal(gateway, "chat") as terminal:
        for prompt in ("[user]", "Folder ["):
            await terminal.expect(prompt)
            terminal.type("\r")
        await terminal.expect("stored in Codex")
        await terminal.expect(">")
        key = (await client.list_chats()).sessions[0].key
        terminal.type("Use $tid")
        await terminal.expect("Sweep up")
        terminal.type("\t on @pars")
        await terminal.expect("the parser.py")

        with client.updates(key) as updates:
            await hold(client, key, updates)
        for message in ("Second", "!fail", "Fourth"):
            queued = await gateway.cli("chat", key, message, "--queue")
            assert (queued.status, queued.out, "Queued." in queued.err) == (0, "", True)
        model.release.set()
        for words in ("Released.", "You said: Second", "queue is paused", "on @pars"):
            await terminal.expect(words)
        terminal.type("e")
        await terminal.expect("the parser.py")
        terminal.type("\t\r")
        await terminal.expect("</skill>")  # The model echoes the skill that Codex added.
        await terminal.expect(">")
        terminal.type("/queue resume\r")
        await terminal.expect("You said: Fourth")
        await terminal.expect(">")
        terminal.type("\x04")
        assert await terminal.process.wait() == 0

    assert (await said(client, key, "user"))[-2:] == ['Use $tidy on "the parser.py"', "Fourth"]
    await gateway.reconfigure(supervision={"enabled": False})
    assert "Chats in your own Codex are off" in (await gateway.cli("chat", "--home", "user")).err
