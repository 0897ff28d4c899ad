"""What is told of sessions that run in another Codex."""

import os

import psutil

from pilothouse.agents.codex.home.holders import Holders
from pilothouse.demo.home import Exchange
from tests.kit.codex_terminal import codex_terminal
from tests.kit.gateway import eventually
from tests.kit.steps import hold, listed, refused, rows, said, say


async def becomes(client, activity, **query):
    async def newest():
        row = (await rows(client, **query))[0]
        return row.activity == activity and row

    return await eventually(newest)


async def test_a_terminal_session_is_followed_and_branched_but_never_touched(
    client, home, project, model, tap
):
    await client.list_threads()
    async with codex_terminal(home, project, "Hello") as terminal:
        thread = (await becomes(client, "open")).thread_id
        assert await listed(client, running=True) == []
        await terminal.say("!hold So far")
        row = await becomes(client, "running")
        assert await listed(client, running=True) == [thread]
        assert (row.can_continue, row.blocked) == (True, {"archive": "OPEN_ELSEWHERE"})
        with refused("OPEN_ELSEWHERE", f"pid {terminal.process.pid}"):
            await client.archive_thread(thread, confirm_no_other_runner=True)

        key = await client.continue_thread(thread)
        await say(client, key, "!run touch clash")
        notices = " ".join(await said(client, key, "system"))
        assert ("leaves it out" in notices, "starts read-only" in notices) == (True, True)
        assert not (project / "clash").exists()

        model.release.set()
        await becomes(client, "open")
        model.release.clear()
        await terminal.say("!hold Again")
        await becomes(client, "running")
        terminal.process.kill()
        assert (await becomes(client, "unfinished")).blocked == {}

    assert (home.path / "thread-writer-locks" / f"{thread}.lock").exists()
    assert tap.sent("thread/resume") == []


async def test_activity_claims_no_more_than_is_known(gateway, store, home, open_codex):
    stale, cut_short = store(), store(Exchange("Go", "", ending=None))
    (locks := home.path / "thread-writer-locks").mkdir()
    (locks / f"{stale.id}.lock").touch()
    client = await gateway.start()
    await becomes(client, "unfinished")
    assert (await client.get_thread(stale.id)).activity is None

    other = await open_codex()
    await other.call("thread/resume", threadId=cut_short.id, excludeTurns=True)
    await becomes(client, "open")  # Its unfinished turn is older than its holder.
    await other.let_go(cut_short.id)
    await becomes(client, "unfinished")


async def test_our_own_child_is_never_another_codex(gateway, source):
    gateway.configure(appServer={"homeScope": "user"})
    client = await gateway.start()
    key = await client.create_chat()
    await say(client, key, f"/codex resume {source.id}")

    with client.updates(key) as updates:
        await hold(client, key, updates)
        assert (await client.get_thread(source.id)).activity not in ("running", "open")


async def test_a_holder_that_may_not_be_inspected_is_unknown(
    home, project, open_codex, monkeypatch
):
    thread = await (await open_codex()).open(project)
    seen = Holders().look(home.path)

    def deny(process):
        raise psutil.AccessDenied(process.pid)

    monkeypatch.setattr(psutil.Process, "open_files", deny)

    assert psutil.Process(seen.held[thread].pid).ppid() == os.getpid()
    assert Holders().look(home.path) == ({}, {thread})
