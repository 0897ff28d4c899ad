import json
import subprocess

import pytest

from pilothouse import RunUpdate
from tests.kit.steps import ending, exhaustive, next_of, on_both_hosts, refused, said, say

ON_NODES_TOO = True

# It answers each line in `asked` with one in `answers`, through a pipe: a sandbox has no network.
SERVER = "mkfifo asked answers; while read a < asked; do echo $a $$; echo got-$a > answers; done"


async def alive(client, key):
    return [(work.kind, work.label) for work in await client.list_background(key)]


async def working(updates):
    streamed = ""
    while "Working on the goal." not in streamed:
        streamed += (update := await next_of(updates, RunUpdate, state="delta")).delta_text
    return update.run_id


async def heard(tap, method, times, **params):
    def count():
        named = (m["params"] for m in tap.from_codex if m.get("method") == method)
        return sum(params.items() <= each.items() for each in named)

    await tap.until(lambda: count() >= times)


async def let_go(client, key, tap):
    """Wait until Codex has unloaded the chat's thread, which frees its lock."""
    thread_id = (await client.get_chat(key)).thread_id

    def is_closed():
        about = [m for m in tap.from_codex if m.get("params", {}).get("threadId") == thread_id]
        return about[-1]["method"] == "thread/closed"

    await tap.until(is_closed)


@on_both_hosts
@pytest.mark.exhaustive("remote")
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
@pytest.mark.exhaustive("local")
async def test_a_goals_turns_are_runs_that_can_be_stopped(client, key, tap, model, project):
    with client.updates(key) as updates:
        sent = await client.send(key, "!goal Tidy up")
        assert (await ending(updates)).goes_on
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
        assert not (await next_of(updates, RunUpdate, run_id=run_id, state="final")).goes_on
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


@pytest.mark.parametrize("kind", ["first", *exhaustive("second")])
async def test_a_kept_sub_agent_takes_no_task_under_a_wider_policy(
    kind, gateway, home, project, tap, model
):
    if kind == "second":
        home.config.write_text(home.config.read_text().replace('model = "scripted-1"\n', ""))
    client = await gateway.start()
    key = await client.create_chat(cwd=project, home="user")
    await say(client, key, "!serve sleep 600")
    await say(client, key, "!spawn !hold Early")
    agent, _ = await client.list_background(key)
    model.release.set()
    await heard(tap, "turn/completed", 1, threadId=agent.id)
    assert (await say(client, key, "As before")).state == "final"

    await say(client, key, "/codex permissions read-only")

    if kind == "second":
        with refused("POLICY_BLOCKED", "/background stop all"):
            await client.send(key, "Too wide")
        await say(client, key, "/background stop all")
        await let_go(client, key, tap)
    tool, target = ("send_input", agent.id) if kind == "first" else ("followup_task", agent.label)
    task = json.dumps({"target": target, "message": "!run touch wide"})
    await say(client, key, f"!tool {tool} {task}")
    await heard(tap, "turn/completed", 2, threadId=agent.id)
    assert not (project / "wide").exists()


@pytest.mark.exhaustive
async def test_a_branch_leaves_its_parents_sub_agent_to_its_parent(client, key, tap, model):
    await say(client, key, "!spawn !hold Late")
    (agent,) = await client.list_background(key)
    branch = await client.branch_chat(key)

    # A message cuts its reply short, and it would end if this one did not hold it too.
    message = json.dumps({"target": agent.id, "message": "!hold Still"})
    await say(client, branch, f"!tool send_input {message}")

    await let_go(client, branch, tap)
    assert {"threadId": agent.id} not in tap.sent("thread/unsubscribe")
    model.release.set()
    await let_go(client, key, tap)


@pytest.mark.exhaustive
async def test_a_command_that_ends_while_it_is_listed_is_not_kept(client, key, tap, project):
    def has_ended():
        items = (m["params"]["item"] for m in tap.from_codex if m.get("method") == "item/completed")
        return any(item["type"] == "commandExecution" for item in items)

    listing = tap.stall("thread/backgroundTerminals/list")
    await client.send(key, "!serve until [ -e over ]; do sleep 0.05; done")
    await listing.reached.wait()
    (project / "over").touch()
    await tap.until(has_ended)
    listing.release.set()

    await let_go(client, key, tap)
    assert await alive(client, key) == []


@pytest.mark.exhaustive
@pytest.mark.parametrize("fault", ["refused", "narrowed", "not applied"])
async def test_a_goals_turn_is_stopped_if_the_next_message_cannot_join_it(
    fault, client, key, home, tap
):
    listing = tap.stall("thread/backgroundTerminals/list")  # The first run waits for it.
    await client.send(key, "!goal Tidy up")
    await listing.reached.wait()
    await heard(tap, "turn/started", 2)
    await client.send(key, "Meanwhile", queue=True)
    if fault == "refused":
        tap.fail("turn/start", "No.")
    elif fault == "narrowed":
        home.configure(settings='sandbox_mode = "read-only"')
    else:
        tap.fail("thread/settings/update", "No.")
        await say(client, key, "/codex permissions read-only")

    listing.release.set()

    await let_go(client, key, tap)
    assert ((await client.get_chat(key)).run_id, await alive(client, key)) == (None, [])
    assert len(tap.sent("turn/start")) == (2 if fault == "refused" else 1)


@pytest.mark.exhaustive
async def test_a_compaction_does_not_set_a_waiting_goal_going(gateway, client, key, tap):
    with client.updates(key) as updates:
        await client.send(key, "!goal Tidy up")
        await working(updates)
    client = await gateway.restart()

    assert (await say(client, key, "/codex compact")).reason == "RUN_IN_PROGRESS"
    assert not tap.sent("thread/resume")
