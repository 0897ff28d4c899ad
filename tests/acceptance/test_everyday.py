"""Effort, plan mode, review, completion, the queue, and other ways to start a chat."""

import json
import shutil
from pathlib import Path

import pytest

from pilothouse import ItemUpdate, UsageLimit
from pilothouse.demo.home import Exchange
from pilothouse.demo.model import conversation
from tests.kit.repository import Repo
from tests.kit.steps import ending, hold, listed, next_of, refused, said, say


async def test_no_everyday_control_changes_a_supervised_chats_model(
    gateway, source, home, model, repository
):
    home.configure(settings='review_model = "another"\nmodel_reasoning_effort = "high"')
    (skill := home.path / "skills" / "tidy").mkdir(parents=True)
    (skill / "SKILL.md").write_text(
        "---\nname: tidy\ndescription: Tidy up\n---\nSweep the floor.\n"
    )
    gateway.configure({"agents": {"defaults": {"model": "ours"}}})
    client = await gateway.start()
    key = await client.continue_thread(source.id)

    async def asked(*messages):
        for message in messages:
            assert (await say(client, key, message)).reason is None, message
        request = model.requests[-1]
        return request.get("reasoning", {}).get("effort"), json.dumps(request["input"])

    await asked("/review")
    effort, sent = await asked("/plan", "Plan it")
    assert (effort, "Plan Mode" in sent, (await client.get_chat(key)).plan) == ("high", True, True)
    assert (await asked("/plan off", "/effort LOW", "Do it"))[0] == "low"
    effort, sent = await asked("/effort default", "Use $tidy")
    assert (effort, "Sweep the floor." in sent) == ("high", True)
    assert (await client.get_chat(key)).effort is None
    assert "main" in (await asked("/review --base main"))[1]
    assert (await say(client, key, "/review --commit nonesuch")).reason == "BAD_PARAMS"
    assert "low, medium" in (await say(client, key, "/effort heroic")).message.text

    assert {request["model"] for request in model.requests} == {"scripted-1"}
    assert await said(client, key, "user") == ["Rename the parser", "Plan it", "Do it", "Use $tidy"]
    assert len(await said(client, key, "assistant")) == 6
    assert [each.text for each in await client.complete(key, "@ar")] == ['"the parser.py"']
    assert [each.text for each in await client.complete(key, "$TID")] == ["$tidy"]


async def test_a_review_can_be_stopped_and_an_effort_must_be_the_models(
    client, agent_home, agent_model, repository, monkeypatch
):
    models = (await client.list_models()).models
    modest = min(models, key=lambda model: len(model.efforts))
    lacking = next(effort for effort in models[0].efforts if effort not in modest.efforts)
    key = await client.create_chat(cwd=repository, model=modest.id)
    assert (await say(client, key, f"/effort {lacking}")).reason == "UNKNOWN_EFFORT"
    monkeypatch.setattr(agent_model, "_obey", lambda *_: agent_model._say("Hm", ending="."))

    with client.updates(key) as updates:
        await client.send(key, "/review")
        while (await next_of(updates, ItemUpdate)).message.role != "tool":
            pass
        assert await client.abort(key)
        assert (await ending(updates)).state == "aborted"


async def test_a_review_elsewhere_comes_back_and_ours_never_runs_on_anothers_settings(
    gateway, shared, source, repository
):
    other, client = await shared(), await gateway.start()
    key = await client.continue_thread(source.id)
    await say(client, key, "Hello")
    thread = (await client.get_chat(key)).thread_id
    await other.call("thread/resume", threadId=thread, sandbox="workspace-write")

    assert (await say(client, key, "/review")).reason == "OPEN_ELSEWHERE"
    since = len(other.heard)
    await other.call("review/start", threadId=thread, target={"type": "uncommittedChanges"})
    await other.hear("turn/completed", since, threadId=thread)

    assert await said(client, key, "user") == ["Rename the parser", "Hello"]
    assert "Review the current" in (await said(client, key, "assistant"))[-1]


async def test_a_queued_message_runs_once_or_waits_and_says_so(gateway, client, key, model):
    async def queue(*messages):
        for message in messages:
            assert (await client.send(key, message, run_id=message, queue=True)).status == "queued"

    async def state():
        chat = await client.get_chat(key)
        return chat.queue_paused, [each.message for each in await client.list_queued(key)]

    with client.updates(key) as updates:
        await hold(client, key, updates)
        await queue("One", "Two", "One", "!fail", "Four")
        await client.edit_queued(key, "One", "First")
        await client.remove_queued(key, "Two")
        assert (await client.send(key, "Two", run_id="Two", queue=True)).status == "in_flight"
        model.release.set()
        assert [(await ending(updates)).state for _ in range(3)] == ["final", "final", "error"]
        assert await state() == (True, ["Four"])
        with refused("NOT_FOUND"):
            await client.edit_queued(key, "One", "Too late")

        model.release.clear()
        await hold(client, key, updates)
        await client.resume_queue(key)
        await client.abort(key)
        await ending(updates)
        assert await state() == (True, ["Four"])
        await hold(client, key, updates)
        await client.resume_queue(key)
    client = await gateway.restart(kill=True)
    assert await state() == (True, ["Four"])
    with client.updates(key) as updates:
        await client.resume_queue(key)
        assert (await ending(updates)).run_id == "Four"

    assert await state() == (False, [])
    prompts = [text for text in await said(client, key, "user") if "hold" not in text]
    assert prompts == ["Rename the parser", "First", "!fail", "Four"]
    assert sum("queue is paused" in text for text in await said(client, key, "system")) == 3


async def test_a_new_chat_in_the_users_home_is_supervised(gateway, client, source, project, tap):
    with refused("MODEL_LOCKED"):
        await client.create_chat(home="user", model="scripted-1")
    key, unused = [await client.create_chat(home="user", cwd=project) for _ in range(2)]

    await say(client, key, "Hello")
    await client.discard_chat(unused)

    (chat,) = (await client.list_chats()).sessions
    assert (chat.model_locked, chat.model, chat.source_thread_id) == (True, "scripted-1", None)
    assert ("model" in tap.sent("thread/start")[0], tap.sent("thread/fork")) == (False, [])
    assert await listed(client) == [source.id]
    for action in (client.delete_chat(key), client.discard_chat(key), client.reset_chat(key)):
        with refused("MODEL_LOCKED"):
            await action
    await gateway.reconfigure(supervision={"enabled": False})
    with refused("SUPERVISION_DISABLED"):
        await client.create_chat(home="user")


async def test_a_branch_at_an_earlier_turn_knows_nothing_later(gateway, store, model):
    source, foreign = store("One", "Two", Exchange("Three", "", ending=None)), store()
    client = await gateway.start()
    unfinished, _, first = (await client.read_thread(source.id)).turns
    elsewhere = (await client.read_thread(foreign.id)).turns[0]
    for turn, reason in ((unfinished, "TURN_UNFINISHED"), (elsewhere, "NOT_FOUND")):
        with refused(reason):
            await client.continue_thread(source.id, at_turn=turn.id)
    assert (await client.list_chats()).sessions == []

    latest = await client.continue_thread(source.id)
    key = await client.continue_thread(source.id, at_turn=first.id)
    await say(client, key, "Instead")

    assert [text for _, text in conversation(model.requests[-1])] == ["One", "Done: One", "Instead"]
    assert (key != latest, (await client.get_chat(key)).newer_than_branch) == (True, False)


@pytest.mark.exhaustive
async def test_branches_in_worktrees_leave_the_sources_folder_alone(
    gateway, store, repository, tmp_path
):
    (plain := tmp_path / "plain").mkdir()
    (empty := tmp_path / "empty").mkdir()
    Repo(empty)
    Repo.at(repository).git("clone", ".", str(foreign := tmp_path / "foreign"))
    # Only root could give a folder away, so Git is told to take this one for someone else's.
    (wrapper := tmp_path / "bin" / "git").parent.mkdir()
    wrapper.write_text(
        '#!/bin/sh\ncase "$PWD" in */foreign) export GIT_TEST_ASSUME_DIFFERENT_OWNER=1;; esac\n'
        f'GIT_CONFIG_NOSYSTEM=1 exec {shutil.which("git")} "$@"\n'
    )
    wrapper.chmod(0o755)
    gateway.env["PATH"] = f"{wrapper.parent}:{gateway.env['PATH']}"
    source, *hopeless = store(), store(cwd=plain), store(cwd=empty), store(cwd=foreign)
    (repository / "the parser.py").write_text("uncommitted\n")
    (hook := repository / ".git" / "hooks" / "post-checkout").write_text(
        "#!/bin/sh\ntouch hooked\n"
    )
    hook.chmod(0o755)
    client = await gateway.start()
    causes = "not in one", "no commit", "dubious ownership.*safe.directory", "taken"
    for thread, path, words in zip((*hopeless, source), (*[None] * 3, plain), causes, strict=True):
        with refused("WORKTREE_FAILED", words):
            await client.continue_thread(thread.id, worktree=True, cwd=path)
    writer = await gateway.connect(scopes=["operator.write"])
    with refused("MISSING_SCOPE"):
        await writer.continue_thread(source.id, worktree=True, cwd=plain / "rules")
    assert (Repo.at(repository).git("branch"), list(plain.iterdir())) == ("* main", [])

    for word, path in (("first", None), ("second", tmp_path / "named")):
        key = await client.continue_thread(source.id, worktree=True, cwd=path)
        await say(client, key, f"!run echo {word} >> 'the parser.py'")
        folder = Path((await client.get_chat(key)).cwd)
        assert (folder / "the parser.py").read_text() == f"old\n{word}\n"
        assert not (folder / "hooked").exists()
        assert "Uncommitted changes stayed behind" in (await said(client, key, "system"))[0]

    assert (repository / "the parser.py").read_text() == "uncommitted\n"
    assert Repo.at(repository).git("status", "--short", "--branch") == '## main\n M "the parser.py"'


async def test_usage_limits_are_shown_where_codex_gives_them(client, tap):
    assert [host.limits for host in await client.list_usage()] == [[]]
    # They need a ChatGPT login, so this reply follows Codex's schema.
    window = {"usedPercent": 42, "windowDurationMins": 300, "resetsAt": 1_800_000_000}
    bucket = {"limitId": "codex", "limitName": None, "primary": window, "secondary": None}
    tap.answer("account/rateLimits/read", lambda _: {"result": {"rateLimits": bucket}})

    assert (await client.list_usage())[0].limits == [UsageLimit("codex", 42, 300, 1_800_000_000)]
