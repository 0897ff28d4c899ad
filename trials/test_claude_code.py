"""The real Claude Code: our reader beside its own, and the hook in its terminal.

Each version is installed into a venv of its own, which is kept in `.venv` for the next run.
"""

import asyncio
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.hook.steps import install_hook, next_waiting
from tests.kit.gateway import eventually
from tests.kit.steps import rows
from trials.claude_code.model import AFTER_TOOLS, FAILING, USAGE, serving
from trials.claude_code.program import ClaudeCode

NEWEST, *OLDER = "0.2.205", "0.1.58", "0.1.19"  # Their Claude Code is 2.1.358, 2.1.97 and 2.1.1.
PROMPT = "Do you want to"
WAITING = "touch allowed; for n in {1..600}; do test -e go || sleep 0.1; done"

pytestmark = pytest.mark.timeout(900)


def installed(version):
    folder = Path(sys.prefix) / f"claude-agent-sdk-{version}"
    if not list(folder.glob("lib/*/site-packages/claude_agent_sdk")):
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", f"claude-agent-sdk=={version}"], check=True)
    return folder


@pytest.fixture
def script():
    with serving() as script:
        yield script


@pytest.fixture
def claude(request, tmp_path, project, script):
    version = getattr(request, "param", NEWEST)
    return ClaudeCode(installed(version), installed(NEWEST), tmp_path, project, script)


async def items_of(client, session_id):
    return (await client.read_thread(session_id, limit=100)).items[::-1]


def speech_in(items):
    return [item.text for item in items if item.view.kind in ("prompt", "reply")]


def speech_by_sdk(claude, session_id):
    """Its reader also gives what Claude Code wrote in the user's name, in tags or brackets."""
    texts = []
    for each in claude.sdk("get_session_messages", session_id):
        content = each["message"]["content"]
        texts += [content] if isinstance(content, str) else [b.get("text") for b in content]
    return [text for text in texts if text and text[0] not in "<["]


async def states_of(client):
    sessions = (await client.call("sessions.overview"))["sessions"]
    return [each["state"] for each in sessions if each["catalogId"] == "claude"]


async def becomes(client, *states):
    async def is_there():
        return await states_of(client) == [*states]

    await eventually(is_there)


@pytest.mark.parametrize("claude", [NEWEST, *OLDER], indirect=True)
async def test_its_files_are_read_as_its_sdk_reads_them(claude, script, client, project):
    async def run(prompt, *options):
        allowed = "--allowedTools", "Bash", "Write", "Edit"
        return (await asyncio.to_thread(claude.run, prompt, *allowed, *options))["session_id"]

    path, first = str(project / "notes.txt"), await run("Grüße 😀")
    for prompt in (
        script.calling("Bash", command="echo out; exit 3"),
        script.calling("Write", file_path=path, content="a\n"),
        script.calling("Task", description="Help", prompt="Check", subagent_type="general-purpose"),
    ):
        await run(prompt, "--resume", first)
    fork = await run("Another way", "--resume", first, "--fork-session")
    await run(FAILING)

    theirs = {each["session_id"]: each for each in claude.sdk("list_sessions")}
    ours = {row.thread_id: row for row in await rows(client, catalog_id="claude")}
    assert (ours.keys(), len(ours)) == (theirs.keys(), 3)
    assert (ours[first].name, ours[first].cwd) == (theirs[first]["first_prompt"], str(project))
    for session_id in (first, fork):
        assert speech_in(await items_of(client, session_id)) == speech_by_sdk(claude, session_id)
    items = {item.view.kind: item for item in await items_of(client, first)}
    assert (items["command"].view.exit_code, items["command"].text[-3:]) == (3, "out")
    assert [(each.path, each.diff) for each in items["fileChange"].view.changes] == [(path, "+a\n")]
    (sub_agent,) = await client.list_sub_agents(first)
    assert items["agent"].view.agent_ids == [sub_agent.thread_id]
    assert speech_in(await items_of(client, sub_agent.thread_id)) == ["Check", "You said: Check"]
    await becomes(client, "failed", "finished", "finished")

    async def spent():
        groups = (await client.call("usage.report", {"by": "model"}))["groups"]
        return sum(each["input"] for each in groups)

    def stored():
        return b"".join(each.read_bytes() for each in claude.folder.glob("projects/**/*.jsonl"))

    async def is_counted_once():
        replies = set(re.findall(rb'"id":"msg_\w+"', stored()))
        return await spent() == len(replies) * sum(USAGE.values())

    async with claude.terminal("Third way", "--resume", fork, "--fork-session"):
        await eventually(lambda: b"You said: Third way" in stored())
    await eventually(is_counted_once)


async def test_what_is_done_in_its_terminal_is_shown(claude, script, client):
    async def shown():
        return [(i.view.kind, i.text) for i in await items_of(client, terminal.note["sessionId"])]

    async def stored(kind, text):
        async def has():
            return (kind, text) in await shown()

        await eventually(has)

    async def sub_agents_are(*states):
        return tuple(each.state for each in await client.list_sub_agents(session_id)) == states

    async def rewind(choice):
        await terminal.say("/rewind", "(current)")
        await terminal.becomes("waiting")
        assert (await client.get_thread(session_id)).activity == "open"
        await terminal.press("\x1b[A", "\r")
        await terminal.sees("Never mind")
        await terminal.press(choice)

    async with claude.terminal() as terminal:
        await terminal.say("Hello", "You said")
        session_id = terminal.note["sessionId"]
        await becomes(client, "finished")
        await terminal.say("!echo shelled", "You said")
        await stored("other", "shelled")
        assert ("command", "$ echo shelled\n") in await shown()

        task = script.calling("Bash", command=WAITING)
        asked = {"description": "Wait", "prompt": task, "run_in_background": True}
        await terminal.say(script.calling("Agent", **asked), PROMPT)
        await becomes(client, "needsYou")
        await terminal.press("1")
        await becomes(client, "running")
        assert await sub_agents_are("running")
        (claude.project / "go").touch()
        await becomes(client, "finished")
        await eventually(lambda: sub_agents_are("finished"))

        await terminal.say("/plan", "plan mode")
        await terminal.say("Think it over", "You said")
        (file,) = claude.folder.glob("projects/*/*.jsonl")
        plan = Path(
            (await eventually(lambda: re.search(r'Path":"([^"]+\.md)', file.read_text())))[1]
        )
        plan.parent.mkdir(exist_ok=True)
        plan.write_text("1. Mend it")
        await terminal.say(script.calling("ExitPlanMode"), "manually approve")
        await becomes(client, "needsYou")
        await terminal.press("2")
        await stored("plan", "1. Mend it")

        await terminal.say("Undone", "You said")
        await rewind("1")
        await terminal.say("Instead", "You said")
        await stored("reply", "You said: Instead")
        before = speech_in(await items_of(client, session_id))
        assert (before, "Undone" in before) == (speech_by_sdk(claude, session_id), False)

        await terminal.say("/rename Mending", "renamed")
        await terminal.say("Undone too", "You said")
        await rewind("1")
        await terminal.say("/compact", "Compacted")
        await stored("other", "Compacted (ctrl+o to see full summary)")
        assert speech_in(await items_of(client, session_id)) == before

        for choice in "23":  # Summarize from here, and up to here.
            for prompt in (f"Before {choice}", f"After {choice}"):
                await terminal.say(prompt, "You said")
                before += [prompt, f"You said: {prompt}"]
            await rewind(choice)
        await terminal.say("Last", "You said")
        await stored("reply", "You said: Last")
        assert speech_in(await items_of(client, session_id)) == [*before, "Last", "You said: Last"]
    (row,) = await rows(client, catalog_id="claude")
    assert row.name == claude.sdk("list_sessions")[0]["summary"] == "Mending"


async def test_its_requests_are_answered_here_or_in_its_terminal(
    claude, script, gateway, client, project
):
    async def asked(tool, **given):
        await terminal.say(script.calling(tool, **given))
        (approval,) = await eventually(client.list_approvals)
        return approval

    async def withdrawn():
        async def is_empty():
            return not await client.list_approvals()

        await eventually(is_empty)

    await install_hook(gateway)
    async with claude.terminal() as terminal, client.events() as events:
        await terminal.say(script.calling("Bash", command="touch at-desk"), PROMPT)
        assert await next_waiting(events) == terminal.note["sessionId"]
        await becomes(client, "needsYou")
        await terminal.press("1")
        await terminal.sees(AFTER_TOOLS)

        await client.set_away(True)
        assert [each.hook for each in await client.list_away()] == ["working"]
        path = project / "notes.txt"
        edit = {"old_string": "a", "new_string": "b"}
        for tool, given, diff in (
            ("Write", {"content": "a\n"}, "+a\n"),
            ("Edit", edit, "-a\n+b\n"),
        ):
            approval = await asked(tool, file_path=str(path), **given)
            assert [each.diff for each in approval.request.changes] == [diff]
            await client.decide(approval.id, "allow-once")
            await terminal.sees(AFTER_TOOLS)
        await client.decide((await asked("Bash", command="touch denied")).id, "deny")
        await terminal.sees(AFTER_TOOLS)

        await asked("Bash", command=WAITING)
        await becomes(client, "needsYou")
        await terminal.press("1")
        await withdrawn()
        (project / "go").touch()

        await asked("Bash", command="touch interrupted")
        await terminal.sees(PROMPT)
        await terminal.press("\x1b")
        await withdrawn()

        task = script.calling("Bash", command="touch helped")
        approval = await asked("Agent", description="Help", prompt=task, run_in_background=True)
        await client.decide(approval.id, "allow-once")
        await eventually((project / "helped").exists)

        options = [{"label": label, "description": label} for label in ("Red", "Blue")]
        question = {"question": "Which?", "header": "Hue", "options": options, "multiSelect": False}
        await terminal.say(script.calling("AskUserQuestion", questions=[question]), "Blue")
        await next_waiting(events)
        assert await client.list_approvals() == []
        await terminal.press("\x1b")

        await asked("Bash", command="touch handed-back")
        await client.set_away(False)
        await withdrawn()
        await terminal.sees(PROMPT)
        await terminal.press("1")
        await terminal.sees(AFTER_TOOLS)

        await client.set_away(True)
        await asked("Bash", command="touch killed")
        items = await items_of(client, terminal.note["sessionId"])
    await withdrawn()
    made = {each.name for each in project.iterdir()} - {".git"}
    assert made == {"at-desk", "notes.txt", "allowed", "go", "helped", "handed-back"}
    assert path.read_text() == "b\n"
    declined = [item.view.command for item in items if item.view.outcome == "declined"]
    assert declined[:2] == ["touch denied", "touch interrupted"]
