"""Threads that are damaged, or whose home was moved or copied."""

import asyncio
import re
import shutil

import pytest

from pilothouse.demo.home import ScratchHome
from tests.kit.codex import OtherCodex
from tests.kit.gateway import Gateway, eventually
from tests.kit.steps import exhaustive, listed, pages, refused, say, texts


@pytest.mark.parametrize("damage", [b"", b"\xff\xfe not text\n", "only its first line"])
async def test_a_damaged_thread_is_unreadable_alone_and_gives_no_branch(damage, gateway, store):
    damaged, sound = store(), store()
    client = await gateway.start()
    await client.list_threads()
    first_line = damaged.rollout.read_bytes().partition(b"\n")[0] + b"\n{broken\n"
    damaged.rollout.write_bytes(damage if isinstance(damage, bytes) else first_line)

    with refused("TRANSCRIPT_UNREADABLE") as caught:
        await client.read_thread(damaged.id)
    with refused("TRANSCRIPT_UNREADABLE"):
        await client.continue_thread(damaged.id)

    assert "codex-home" not in str(caught.value)
    assert ("damaged" in str(caught.value)) == isinstance(damage, bytes)
    assert (await client.read_thread(sound.id)).items
    assert (await client.list_chats()).sessions == []


@pytest.mark.parametrize("place", ["local", *exhaustive("remote")])
@pytest.mark.exhaustive
async def test_a_moved_home_is_listed_and_the_way_out_works(gateway, home, project, source):
    async def converse(path):
        codex = await OtherCodex.start(path)
        try:
            return await codex.converse(project, "Hello")
        finally:
            await codex.close()

    async def lists(*thread_ids):
        return set(await listed(client)) == set(thread_ids)

    before = await converse(home.path)
    moved = home.path.rename(home.path.with_name("renamed"))
    after = await converse(moved)
    gateway.env["CODEX_HOME"] = str(moved)
    client = await gateway.start()

    assert await lists(source.id, before, after)
    assert (await client.read_thread(source.id)).items
    assert (await client.why_unlisted(before, host_id=gateway.host_id)).cause == "moved"
    for action in (client.read_thread, client.continue_thread):
        with refused("HOME_MOVED", "Nothing is lost"):
            await action(before)
    await client.archive_thread(after, confirm_no_other_runner=True)
    assert await lists(source.id, before)

    advice = (await Gateway.cli(gateway, "doctor")).out
    await (await asyncio.create_subprocess_shell(re.search(r"ln -s .*", advice)[0])).wait()
    assert (await client.read_thread(before)).items
    assert await lists(source.id, before)


@pytest.mark.exhaustive
async def test_chats_go_on_once_a_moved_home_is_linked(gateway, client, key, home, model, project):
    ScratchHome(gateway.state / "agents/main/codex-home", model.url)
    ordinary = await client.create_chat(cwd=project)
    for chat in (key, ordinary):
        await say(client, chat, "Before")
    await gateway.stop()
    moved = home.path.rename(home.path.with_name("renamed"))
    former, gateway.state = gateway.state, gateway.state.rename(gateway.state.with_name("other"))
    gateway.env |= {"CODEX_HOME": str(moved), "PILOTHOUSE_HOME": str(gateway.state)}
    client = await gateway.start()

    with refused("CONNECTION_MISMATCH", "link"):
        await client.send(key, "Refused")
    with refused("HOME_MOVED"):
        await client.send(ordinary, "Refused")

    home.path.symlink_to(moved)
    former.symlink_to(gateway.state)
    for chat in (key, ordinary):
        assert (await say(client, chat, "After")).state == "final"


async def test_a_sound_file_is_never_called_damaged(gateway, client, other, home, project, tap):
    rewound, removed = [await other.converse(project, "Hello") for _ in range(2)]
    (turn,) = (await other.call("thread/turns/list", threadId=rewound))["data"]
    await other.call("thread/resume", threadId=rewound)
    await other.call("thread/revert", threadId=rewound, beforeTurnId=turn["id"])
    next(home.path.rglob(f"*{removed}.jsonl")).unlink()

    assert (await client.read_thread(rewound)).items == []
    assert (await client.why_unlisted(rewound)).cause == "empty"
    assert (await client.why_unlisted(removed)).cause == "missing"

    tap.fail("thread/read", "a fault of some new kind")
    assert (await client.why_unlisted(rewound)).cause == "unreadable"
    tap.fail("thread/read", f"failed to read session metadata {home.path}: denied (os error 13)")
    with refused("CODEX_REFUSED", "Permission denied") as caught:
        await client.read_thread(rewound)
    assert str(home.path) not in str(caught.value)
    tap.mend()

    async def trouble():
        (host,) = await client.list_threads()
        return host.error

    home.path.rename(home.path.with_name("renamed"))
    assert "moved, renamed or deleted" in (await eventually(trouble)).message


async def test_a_fault_of_codexs_home_is_named(client, key, source, home, tap):
    await say(client, key, "Hello")
    await client.release_chat(key)
    settings = home.config.read_text()

    home.config.write_text(settings.replace('"scripted"', '"new"').replace(".scripted]", ".new]"))
    with refused("PROVIDER_UNKNOWN", '"scripted"'):
        await client.send(key, "Renamed")
    home.config.write_text(f"{settings}[[[")
    with refused("CODEX_CONFIG_INVALID") as caught:
        await client.list_models(key)
    assert str(home.path) not in str(caught.value)
    home.config.write_text(settings)

    # These are Codex's words on a full disk, from its database and from its files.
    for words in ("(code: 13) database or disk is full", "No space left on device (os error 28)"):
        tap.fail("thread/archive", f"failed to archive session: {words}")
        with refused("HOME_FULL", "Make room"):
            await client.archive_thread(source.id, confirm_no_other_runner=True)


async def test_a_paginated_thread_from_another_home_is_forked_once_to_be_read(
    gateway, home, model, project, tmp_path, tap
):
    elsewhere = await OtherCodex.start(ScratchHome(tmp_path / "elsewhere", model.url).path)
    thread_id = await elsewhere.converse(project, "From afar")
    await elsewhere.close()
    shutil.copytree(tmp_path / "elsewhere/sessions", home.path / "sessions")
    (rollout,) = home.path.glob("sessions/**/*.jsonl")
    before = rollout.read_bytes()
    client = await gateway.start()

    for _ in range(2):
        assert texts(await pages(client, thread_id)) == ["You said: From afar", "From afar"]

    (fork,) = tap.sent("thread/fork")
    assert fork["ephemeral"]
    fork_id = tap.result_of("thread/fork")["thread"]["id"]
    assert tap.sent("thread/unsubscribe") == [{"threadId": fork_id}]
    assert rollout.read_bytes() == before
    assert await listed(client) == [thread_id]


async def test_a_copied_fork_has_what_it_inherited_or_says_why_not(
    gateway, home, model, project, tmp_path
):
    elsewhere = await OtherCodex.start(ScratchHome(tmp_path / "elsewhere", model.url).path)
    forks = []
    for is_archived in (False, True):
        source = await elsewhere.converse(project, "Inherited")
        forks.append((await elsewhere.call("thread/fork", threadId=source))["thread"]["id"])
        await elsewhere.turn(forks[-1], "Own")
        if is_archived:
            await elsewhere.call("thread/archive", threadId=source)
    await elsewhere.close()
    for folder in ("sessions", "archived_sessions"):
        shutil.copytree(tmp_path / "elsewhere" / folder, home.path / folder)
    client = await gateway.start()

    whole, lacking = [texts(await pages(client, fork)) for fork in forks]

    assert whole == ["You said: Own", "Own", "You said: Inherited", "Inherited"]
    assert (lacking[:2], lacking[2][:30]) == (whole[:2], "Some earlier turns are missing")
    assert lacking[2] in "".join([part.text async for part in client.export_thread(forks[1])])
