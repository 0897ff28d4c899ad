"""The core promises under a real model's name, which brings code mode and other tools with it."""

import json
import subprocess
from contextlib import suppress

import psutil
import pytest

from pilothouse import Approval
from pilothouse.demo.home import ScratchHome
from pilothouse.demo.model import conversation
from tests.kit.codex import CODEX, environment
from tests.kit.codex_terminal import codex_terminal
from tests.kit.gateway import eventually
from tests.kit.steps import ending, next_of, on_both_hosts, refused, said, say


@pytest.fixture
def home(tmp_path, model):
    """With no model named, Codex takes its maker's default."""
    home = ScratchHome(tmp_path / "codex-home", model.url)
    home.config.write_text(home.config.read_text().replace('model = "scripted-1"\n', ""))
    return home


async def test_code_mode_and_sub_agents_keep_to_the_sandbox_and_ask(
    gateway, client, other, home, project, tmp_path, model
):
    source_id = await other.converse(project, "Earlier")
    key, rollout = (
        await client.continue_thread(source_id),
        next(home.path.glob(f"**/*{source_id}.jsonl")),
    )
    before = rollout.read_bytes(), home.config.read_bytes()
    (project / "AGENTS.md").write_text("Prefer periwinkle.")
    outside = tmp_path / "outside"
    attempt = f"touch inside {outside}; cat {gateway.state}/token"

    assert "Permission denied" in (await say(client, key, f"!run {attempt}")).message.text
    assert "Prefer periwinkle." in json.dumps(model.requests[-1])
    assert "custom_tool_call" in json.dumps(model.requests[-1])
    assert (await client.get_chat(key)).model.startswith("gpt-")
    await say(client, key, f"!approve touch {outside}", "deny")
    assert ((project / "inside").exists(), outside.exists()) == (True, False)
    await say(client, key, "!tool codex_sessions_list {}")
    assert "threadId" in json.dumps(model.requests[-1]["input"][-1])

    with client.updates(key) as updates:
        await client.send(key, f"!spawn !approve touch {outside}; cat {gateway.state}/token")
        await client.decide((await next_of(updates, Approval)).id, "allow-once")
    await eventually(lambda: json.dumps(model.requests[-1]).count("Permission denied") == 1)

    assert outside.exists()
    assert gateway.token not in json.dumps(model.requests)
    assert (rollout.read_bytes(), home.config.read_bytes()) == before


@on_both_hosts
@pytest.mark.exhaustive("remote")
async def test_a_question_in_a_message_waits_past_its_turn_for_one_answer(client, key, model):
    await say(client, key, "!ask")
    (question,) = await client.list_questions()
    (field,) = question.request.questions
    assert [option.label for option in field.options] == ["Tabs", "Spaces"]

    with client.updates(key) as updates:
        await client.answer(question.id, {field.id: ["tabs"]})
        await ending(updates)
    with refused("NOT_FOUND"):
        await client.answer(question.id, {field.id: ["Spaces"]})
    assert conversation(model.requests[-1])[-1] == ("user", "> Which one?\n\nTabs")
    assert "> Which one?\n\nTabs" in await said(client, key, "user")

    await say(client, key, "!ask")
    await say(client, key, "Never mind")
    assert await client.list_questions() == []


@pytest.mark.exhaustive
async def test_a_terminal_on_codexs_daemon_is_never_written_beside(client, key, home, project):
    await say(client, key, "Here")
    thread_id = (await client.release_chat(key)).thread_id
    settings = home.config.read_text()
    home.config.write_text(
        settings.replace("daemon_auto_start = false", "daemon_auto_start = true")
    )
    stop = [CODEX, "app-server", "daemon", "stop"]
    try:
        async with codex_terminal(home, project, "There", resume=thread_id) as terminal:
            assert (home.path / "app-server-control/app-server-control.sock").exists()
            await terminal.leave()
        with refused("OPEN_ELSEWHERE", "about a minute"):
            await client.send(key, "Too soon")
    finally:
        subprocess.run(stop, env=environment(home.path), check=False)  # noqa: ASYNC221
        for process in psutil.process_iter(["exe"]):  # Its updater outlives it.
            if (process.info["exe"] or "").startswith(str(home.path)):
                with suppress(psutil.NoSuchProcess):
                    process.kill()

    await say(client, key, "Back")
    assert (await said(client, key, "user"))[1:] == ["Here", "There", "Back"]
