"""The commands for sessions that run elsewhere, or are not listed."""

import json
import signal

import pytest

from pilothouse.demo.home import Exchange
from tests.kit.gateway import eventually
from tests.kit.steps import listed, say
from tests.kit.terminal import in_terminal


@pytest.mark.exhaustive
async def test_a_running_session_is_listed_followed_watched_and_branched(
    gateway, store, open_codex, project, model
):
    quiet, cut_short = store(), store(Exchange("Go", "", ending=None))
    client = await gateway.start()
    await client.list_threads()
    other = await open_codex()
    idle, busy = await other.open(project), await other.open(project)
    await other.turn(idle, "Rest")
    await other.turn(busy, "Too old to show")

    async with (
        in_terminal(gateway, "codex", "show", busy, "--follow", "--limit", "1") as terminal,
        in_terminal(gateway, "codex", "show", busy, "--follow", "--json") as lines,
    ):
        await terminal.expect("You said: Too old")
        await other.begin(busy, "!hold So far")
        await terminal.expect("!hold So far")
        await eventually(lambda: listed(client, running=True))

        table = (await gateway.cli("codex", "sessions")).out.splitlines()[2:]
        states = {busy: "running", idle: "open", cut_short.id: "unfinished", quiet.id: "unknown"}
        for thread_id, state in states.items():
            assert any(line.startswith(thread_id[-8:]) and state in line for line in table)
        running = (await gateway.cli("codex", "sessions", "--running")).out.splitlines()[2:]
        assert [line.split()[0] for line in running] == [busy[-8:]]
        assert "Add `--worktree`" in (await gateway.cli("codex", "continue", busy)).err
        assert "read-only" not in (await gateway.cli("codex", "continue", idle)).err
        for options, watched in (((), 1), (("--undo",), 0)):
            assert (await gateway.cli("codex", "watch", busy[-8:], *options)).status == 0
            assert len((await client.call("sessions.catalog.watches"))["watches"]) == watched
        assert "not seen to be running" in (await gateway.cli("codex", "watch", idle)).err

        since = len(other.heard)
        model.release.set()
        await other.hear("turn/completed", since)
        steps = [f"Step {number}." for number in range(12)]  # More items than one look takes.
        terminal.process.send_signal(signal.SIGSTOP)
        for step in steps:
            await other.turn(busy, step)
        terminal.process.send_signal(signal.SIGCONT)
        await terminal.expect("You said: Step 11.")
        await lines.expect("You said: Step 11.")
        terminal.type("\x03")
        assert await terminal.process.wait() == 130

    said = ["You said: Too old to show", "!hold So far", "So far Released."]
    said += [text for step in steps for text in (step, f"You said: {step}")]
    shown = terminal.plain().replace("^C", "").splitlines()[1:]
    headings = [line for line in shown if line.startswith("Turn ")]
    assert len(headings) == len(set(headings)) == len(steps) + 2
    assert [line for line in shown if line not in ("", "You", "Codex", *headings)] == said
    assert [json.loads(line)["text"] for line in lines.plain().splitlines()[2:-1]] == said[:-1]


async def test_why_names_each_cause(gateway, store, open_codex):
    shown, archived, damaged, scripted = store(), store(), store(), store(source="exec")
    gateway.configure(appServer={"homeScope": "user"})
    client = await gateway.start()
    key = await client.continue_thread(shown.id)
    await say(client, key, "Hello")
    other = await open_codex()
    ours = (await other.call("thread/list", sortKey="recency_at"))["data"][0]["id"]
    await other.call("thread/archive", threadId=archived.id)
    damaged.rollout.write_bytes(b"\x00broken")

    causes = {
        shown.id: "listed",
        archived.id: "archived",
        scripted.id: "sourceKind",
        ours: "ours",
        damaged.id: "damaged",
        "01900000-0000-7000-8000-0123456789ab": "unknown",
    }
    for thread_id, cause in causes.items():
        for name in (thread_id, thread_id[-8:].upper()):
            assert (await client.why_unlisted(name)).cause == cause, name
    told = await gateway.cli("codex", "why", archived.id[-8:])
    assert (told.status, f"codex unarchive {archived.id}" in told.out) == (0, True)


async def test_a_tool_call_shows_its_name_and_summary(gateway, client, key):
    worked = await gateway.cli("chat", key, "!tool codex_sessions_list {}")
    failed = await gateway.cli("chat", key, '!tool codex_sessions_list {"odd": 1}')

    assert "  [Tool]\n  codex_sessions_list\n  1 Codex session" in worked.err
    assert ("(failed)" in failed.err, "exit status" in failed.err) == (True, False)
