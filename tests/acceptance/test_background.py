import json
import subprocess

import pytest

from pilothouse import RunUpdate
from tests.kit.steps import ending, next_of, on_both_hosts, refused, said, say

ON_NODES_TOO = True

# It answers each line in `asked` with one in `answers`, through a pipe: a sandbox has no network.
SERVER = "mkfifo asked answers; while read a < asked; do echo $a $$; echo got-$a > answers; done"


async def alive(client, key):
    return [(work.kind, work.label) for work in await client.list_background(key)]


async def let_go(client, key, tap):
    """Wait until Codex has unloaded the chat's thread, which frees its lock."""
    thread_id = (await client.get_chat(key)).thread_id

    def is_closed():
        about = [m for m in tap.from_codex if m.get("params", {}).get("threadId") == thread_id]
        return about[-1]["method"] == "thread/closed"

    await tap.until(is_closed)


@on_both_hosts
async def test_a_server_answers_in_later_turns_until_it_is_stopped(client, key, tap):
    started = await say(client, key, f"!serve {SERVER}")
    assert (await alive(client, key), (await client.get_chat(key)).background) == (
        [("command", SERVER)],
        1,
    )
    assert not await client.abort(key)

    assert (
        "got-ping" in (await say(client, key, "!run echo ping > asked; cat answers")).message.text
    )
    assert (await say(client, key, "/codex compact")).state == "final"

    async def shown():
        messages = (await client.history(key)).messages
        return next(m for m in messages if m.view and m.view.command)

    assert ((await shown()).run_id, "\nping " in (await shown()).text) == (started.run_id, True)
    with refused("NOT_FOUND"):
        await client.stop_background(key, "no-such-work")
    (server,) = await client.list_background(key)
    assert await client.stop_background(key, server.id) == []
    await let_go(client, key, tap)
    assert ((await shown()).view.outcome, (await client.get_chat(key)).background) == ("failed", 0)


async def test_whatever_ends_background_work_says_so(gateway, client, key, other, tmp_path):
    await say(client, key, "!serve sleep 601")
    with refused("RUN_IN_PROGRESS", "/background stop"):
        await client.move_chat(key, tmp_path)
    released = await client.release_chat(key)
    assert [work.label for work in released.ended] == ["sleep 601"]
    await other.go_on(released.thread_id, "In a terminal")

    await say(client, key, "!serve sleep 602")
    assert "1. the command “sleep 602”" in (await say(client, key, "/background")).message.text
    assert "Stopped the command" in (await say(client, key, "/background stop all")).message.text

    await say(client, key, "!serve sleep 603")
    client = await gateway.restart()  # That waits for every process of the old one to end.

    assert f"ends the background work of the chat {key} (commands: 1)" in gateway.output
    assert "Pilothouse stopped, which ended the command “sleep 603”." in await said(
        client, key, "system"
    )
    assert ((await client.get_chat(key)).background, await alive(client, key)) == (0, [])


@pytest.mark.parametrize("name", ["scripted-1", None], ids=["first kind", "second kind"])
async def test_a_sub_agent_that_outlasts_its_turn_is_heard(
    name, gateway, home, project, tap, model
):
    if name is None:
        home.config.write_text(home.config.read_text().replace('model = "scripted-1"\n', ""))
    client = await gateway.start()
    key = await client.create_chat(cwd=project, home="user")
    for task in ("Stopped", "Late"):
        await say(client, key, f"!spawn !hold {task}")
    stopped, late = await client.list_background(key)
    assert (stopped.kind, late.kind) == ("agent", "agent")
    assert await client.stop_background(key, stopped.id) == [late]

    model.release.set()

    await let_go(client, key, tap)
    await say(client, key, "What came of it?")
    assert "Late Released." in json.dumps(model.requests[-1])
    assert "Stopped Released." not in json.dumps(model.requests[-1])


@on_both_hosts
async def test_a_goals_turns_are_runs_that_can_be_stopped(client, key, tap, model, project):
    async def working(updates):
        streamed = ""
        while "Working on the goal." not in streamed:
            streamed += (update := await next_of(updates, RunUpdate, state="delta")).delta_text
        return update.run_id

    with client.updates(key) as updates:
        sent = await client.send(key, "!goal Tidy up")
        run_id = await working(updates)
        assert sent.run_id != run_id == (await client.get_chat(key)).run_id
        assert await alive(client, key) == [("goal", "Tidy up")]
        await say(client, key, "/codex permissions read-only")
        assert tap.sent("thread/settings/update")[-1]["permissions"] == "pilothouse-read-only"

        assert await client.abort(key)

        assert await next_of(updates, RunUpdate, run_id=run_id, state="aborted")
        await let_go(client, key, tap)
        assert await alive(client, key) == []

        resumed = '!tool update_goal {"status": "complete"}'
        await say(client, key, resumed)
        await client.send(key, "!goal Then test")
        run_id = await working(updates)
        await client.send(key, "Meanwhile", queue=True)
        model.release.set()
        await next_of(updates, RunUpdate, run_id=run_id, state="final")
        assert (await ending(updates)).message.text == "You said: Meanwhile"
    await let_go(client, key, tap)
    assert "Working on the goal. Reached." in await said(client, key)
    assert not any("another Codex" in text for text in await said(client, key, "system"))


async def test_a_kept_thread_never_runs_beyond_what_is_allowed_now(
    gateway, client, key, home, project, tap, model
):
    subprocess.run(["git", "init", "-q", project], check=True)  # noqa: ASYNC221
    await say(client, key, "!serve sleep 600")
    await say(client, key, "/review")
    assert '\\"sandbox_mode\\":\\"read-only' in json.dumps(model.requests[-1])
    await say(client, key, "!run touch after-review")
    assert (project / "after-review").exists()

    mine = f'{{extends = ":workspace", filesystem = {{"{project}/private" = "deny"}}}}'
    home.configure(settings=f'default_permissions = "mine"\npermissions.mine = {mine}')
    with refused("POLICY_BLOCKED", "/background stop all"):
        await client.send(key, "Too wide")
    assert await alive(client, key) == [("command", "sleep 600")]

    await gateway.reconfigure(supervision={"enabled": False})
    await let_go(client, key, tap)
