import asyncio
import shlex
from pathlib import Path
from types import SimpleNamespace

import pytest

from pilothouse import RefusedError, WaySetting
from pilothouse.protocol.chat import MOST_HELD
from pilothouse.tries.checks import require_room
from tests.kit.gateway import eventually
from tests.kit.repository import Repo
from tests.kit.steps import on_both_hosts, refused, said, say

USUAL = WaySetting()


@pytest.fixture
def repo(project):
    return Repo(project, {"src/a.txt": "one\n"})


def worktrees(repo):
    return len(repo.git("worktree", "list").splitlines()) - 1


async def all_in(client, tried, state):
    async def look():
        found = await client.compare_tries(tried.id)
        return found if {way.state for way in found.ways} == {state} else None

    return await eventually(look)


@on_both_hosts
@pytest.mark.exhaustive("remote")
async def test_a_chat_is_tried_two_ways_and_one_is_kept(gateway, repo, client, key, model):
    repo.write({"mine.txt": "Uncommitted\n"})
    before = await say(client, key, "Hello") and await client.get_chat(key)
    other = (await client.list_models(key=key)).models[-1].id
    command = "try", "!run cp mine.txt copy.txt", "--from", key, "--way", ":low", "--way"

    for typo in ("nothing", ":immense"):
        assert (await gateway.cli(*command, typo)).status == 4
    assert (worktrees(repo), await client.list_tries()) == (0, [])

    asked = len(model.requests)
    options = f" {other.upper()}:High", "--with-changes", "--idempotency-key", "1", "--wait"
    tried, repeated = await asyncio.gather(
        gateway.cli(*command, *options, "--json"), gateway.cli(*command, *options)
    )
    id_, (first, second) = tried.json["id"], tried.json["ways"]
    sent = [(r["model"], r["reasoning"]["effort"]) for r in model.requests[asked:]]
    assert set(sent) == {("scripted-1", "low"), (other, "high")}
    assert (worktrees(repo), repeated.out.count("added     copy.txt  +1 -0")) == (2, 2)
    # Every scripted request costs the same. A way made two, and its parent one.
    assert (first["state"], first["tokens"]) == ("finished", 2 * before.tokens.total)
    assert all((first["reply"], first["workedMs"]))
    names = {chat.display_name for chat in (await client.list_chats()).sessions}
    assert {"Way 1, low: Rename the parser", f"Way 2, {other}, high: Rename the parser"} < names

    await say(client, first["sessionKey"], "!serve sleep 60")
    await client.send(first["sessionKey"], "!hold Busy")
    await client.send(first["sessionKey"], "Next", queue=True)
    repo.git("worktree", "lock", first["worktree"])
    with refused("GIT_FAILED", "Way 1 could not be cleared away"):
        await client.keep_way(id_, 2)
    repo.git("worktree", "unlock", first["worktree"])
    kept = await gateway.cli("tries", "keep", id_[-8:], "2")
    assert "Way 1 is cleared away, and its chat is archived." in kept.out
    assert (Path(first["worktree"]).exists(), Path(second["worktree"]).exists()) == (False, True)
    cleared = await client.get_chat(first["sessionKey"])
    assert (cleared.hidden, cleared.run_id, cleared.queued, cleared.background) == (
        True,
        None,
        0,
        0,
    )
    *_, branch, _ = to_get_back = shlex.split(kept.out.split("`")[1])
    repo.git(*to_get_back[1:])
    assert repo.git("show", f"{branch}:copy.txt") == "Uncommitted"
    assert repo.git("status", "--short") == "?? mine.txt"
    with refused("BAD_PARAMS", "Way 2 was kept"):
        await client.keep_way(id_, None)
    summaries = {entry.summary for entry in (await client.list_audit()).entries}
    assert any("kept way 2" in summary for summary in summaries)


@pytest.mark.exhaustive
async def test_a_start_that_fails_leaves_nothing_and_ways_outlive_a_kill(
    gateway, repo, agent_home, client, source, tap
):
    async def is_all_gone(client):
        chats = (await client.list_chats()).sessions
        return not (worktrees(repo) or chats or await client.list_tries())

    in_folder = {"cwd": str(repo.path / "src")}
    with refused("MISSING_SCOPE"):
        writer = await gateway.connect(scopes=["operator.write"])
        await writer.start_tries("Go", [USUAL] * 2, **in_folder)
    fault = {"error": {"code": -32603, "message": "Broken"}}
    tap.answer("thread/read", lambda _: fault if worktrees(repo) == 2 else None)
    with pytest.raises(RefusedError):
        await client.start_tries("Go", [USUAL] * 3, thread=source.id)
    assert await is_all_gone(client)
    assert repo.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"

    stalls = []
    tap.answer(
        "thread/read",
        lambda _: stalls.append(tap.stall("thread/read")) if worktrees(repo) else None,
    )
    starting = asyncio.create_task(client.start_tries("Go", [USUAL] * 2, thread=source.id))
    await eventually(lambda: stalls)
    await stalls[0].reached.wait()
    tap.mend()
    client = await gateway.restart(kill=True)
    await asyncio.gather(starting, return_exceptions=True)
    await eventually(lambda: is_all_gone(client))

    tried = await client.start_tries("!approve touch new", [USUAL] * 2, **in_folder)
    waiting = await all_in(client, tried, "needsYou")
    for way in waiting.ways:
        await client.decide(way.requests[0].id, "allow-once")
    await all_in(client, tried, "finished")
    client = await gateway.restart(kill=True)

    shown = await gateway.cli("tries", "compare", tried.id, "--diff")
    assert shown.out.count("added     src/new") == 2
    families = [each.family for each in (await client.overview()).sessions if each.session_key]
    assert families == [families[0]] * 2
    await client.delete_chat(tried.ways[0].session_key)
    with refused("NOT_FOUND"):
        await client.keep_way(tried.id, 1)
    closed = await client.keep_way(tried.id, None)
    assert [way.fate for way in closed.ways] == ["deleted"] * 2
    assert (worktrees(repo), (await client.list_chats()).sessions) == (0, [])
    assert await client.keep_way(tried.id, None) == closed


@pytest.mark.exhaustive
async def test_a_chat_with_no_turn_and_one_in_a_turn_can_be_tried(repo, agent_home, client):
    key = await client.create_chat(cwd=str(repo.path))
    unused = await client.start_tries("!fail", [USUAL] * 2, key=key)
    assert all(way.error for way in (await all_in(client, unused, "failed")).ways)

    await say(client, key, "First")
    await client.send(key, "!hold Second")
    tried = await client.start_tries("Third", [USUAL] * 5, key=key)
    ways = (await all_in(client, tried, "finished")).ways
    assert await said(client, ways[4].session_key, "user") == ["First", "Third"]
    closed = await client.keep_way(tried.id, 5)
    assert [way.fate for way in closed.ways] == [*["deleted"] * 4, "kept"]
    assert (await say(client, ways[4].session_key, "Fourth")).state == "final"


def test_a_machine_must_have_room_for_all_the_ways():
    busy = [SimpleNamespace(run_id="1", background=0)] * (MOST_HELD - 3)
    others = [SimpleNamespace(run_id=None, background=count) for count in (0, 1)]
    require_room(2, busy + others)
    with refused("TOO_MANY_LOADED"):
        require_room(3, busy + others)
