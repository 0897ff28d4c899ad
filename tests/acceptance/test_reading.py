import asyncio
import json
import re
import shutil
from functools import partial

import pytest

from pilothouse.demo.home import Exchange, ScratchHome
from pilothouse.demo.work import Command
from pilothouse.protocol.search import Hit
from tests.kit.codex import OtherCodex
from tests.kit.gateway import Gateway, eventually
from tests.kit.rollouts import THREAD, old_thread, write
from tests.kit.steps import exhaustive, listed, on_both_hosts, refused, say

KIB, MIB = 1024, 1024 * 1024


async def pages(client, thread_id, link="next_cursor", cursor=None, **query):
    found = []
    while True:
        found.append(await client.read_thread(thread_id, cursor=cursor, **query))
        if not (cursor := getattr(found[-1], link)):
            return found


def texts(found):
    return [item.text for page in found for item in page.items]


@pytest.mark.parametrize("history", ["legacy", "paginated"])
async def test_paging_both_ways_gives_each_item_once(history, gateway, store, open_codex, project):
    prompts = [f"Step {n}" for n in range(25)]
    if history == "legacy":
        thread_id = store(*(Exchange(p, f"You said: {p}") for p in prompts)).id
    else:
        thread_id = await (await open_codex()).converse(project, *prompts)
    newest_first = [text for p in reversed(prompts) for text in (f"You said: {p}", p)]
    client = await gateway.start()

    for limit in (3, 7, 200):
        older = await pages(client, thread_id, limit=limit)
        assert texts(older) == newest_first
        assert all(len(page.turns) <= 20 and len(page.items) <= limit for page in older)
        for turning_point in (1, len(older) - 1):
            cursor = older[turning_point].backwards_cursor
            newer = await pages(client, thread_id, "backwards_cursor", cursor, limit=limit)
            assert texts(newer[::-1]) == texts(older[:turning_point])
            again = await pages(client, thread_id, cursor=newer[0].next_cursor, limit=limit)
            assert texts(again) == newest_first[-len(texts(again)) :]
            assert len(texts(newer[1:]) + texts(newer[:1]) + texts(again)) == len(newest_first)

    turn_ids = [turn.id for page in older for turn in page.turns]
    for skipped in (0, 1, 24):
        through = await pages(client, thread_id, limit=7, through_turn=turn_ids[skipped])
        assert (texts(through), through[0].backwards_cursor) == (newest_first[2 * skipped :], None)


@on_both_hosts
async def test_an_archived_thread_is_read_through_an_early_turn(gateway, store):
    thread = store(*(f"Step {n}" for n in range(130)))
    early = re.findall(r'"started_at": \d+, "turn_id": "(.+?)"', thread.rollout.read_text())[2]
    client = await gateway.start()
    await client.archive_thread(thread.id, confirm_no_other_runner=True)
    read = partial(client.read_thread, thread.id, through_turn=early, archived=True)

    assert texts([await read()])[1::2] == ["Step 2", "Step 1", "Step 0"]
    found, too_new = await read(match="Done: Step 1"), await read(match="Step 9")
    assert (found.items[0].id, found.items[0].text) == (found.match_id, "Done: Step 1")
    assert (too_new.match_id, too_new.items[0].text) == (None, "Done: Step 2")
    with refused("NOT_FOUND", "no such turn"):
        await read(through_turn="undone")
    with refused("NOT_FOUND", "archived"):
        await read(archived=False)


async def test_a_page_opens_at_an_item_which_can_then_be_had_whole(gateway, store, tap):
    log = "".join(f"line {n}\n" for n in range(20_000)) + "The error\n"
    giant = Exchange("Go", "Gone", work=[Command(f"s{n}", log * (n == 70)) for n in range(150)])
    steps = [f"Step {n}" for n in range(45)]
    threads = store(*steps), store(*steps[:22], giant, *steps[22:])
    client = await gateway.start()

    for thread in threads:
        every = [item for page in await pages(client, thread.id, limit=200) for item in page.items]
        clipped = [at for at, item in enumerate(every) if item.truncated]
        for at in (0, 1, 44, len(every) - 1, *clipped):
            item = every[at]
            hit = Hit(item.id, "reply", "", item.turn_id if at != 1 else "unknown")
            page = await client.read_thread(thread.id, at=hit, limit=50)
            newer = await pages(client, thread.id, "backwards_cursor", page.backwards_cursor)
            older = page.next_cursor and await pages(client, thread.id, cursor=page.next_cursor)

            assert (page.match_id, len(page.turns) <= 20) == (item.id, True)
            assert all(near in page.items for near in every[max(at - 5, 0) : at + 5])
            around = [*(newer[::-1] if page.backwards_cursor else []), page, *(older or [])]
            assert texts(around) == [each.text for each in every]

    assert re.search(r"line 0\n.*clipped]\nline \d+\n.*The error\n$", item.text, re.DOTALL)
    assert len(item.text.encode()) <= 64 * KIB
    asked = len(tap.sent("thread/turns/list"))
    (whole,) = (await client.read_thread(thread.id, item_id=item.id)).items
    assert (whole.text.endswith(log), len(tap.sent("thread/turns/list"))) == (True, asked + 1)


async def test_a_legacy_thread_has_its_commands_or_says_why_not(gateway, home, tap):
    async def exported():
        return "".join([part.text async for part in client.export_thread(THREAD)])

    rollout = write(home.path, old_thread())
    client = await gateway.start()

    items = [item for page in await pages(client, THREAD, limit=4) for item in page.items][::-1]
    assert [(item.text, item.view.exit_code) for item in items[:8]] == [
        ("List the files", None),
        ("First thought\n\nSecond thought", None),
        ("$ ls\na.py\n", 0),
        ("One file", None),
        ("Add one", None),
        ("add new.py\n+print(1)\n", None),
        ("$ test\nBoom", 1),
        ("update_plan", None),
    ]
    asked = len(tap.sent("thread/turns/list"))
    assert "### Command (exit code 1)\n\n```text\n$ test\nBoom" in await exported()
    assert len(tap.sent("thread/turns/list")) == asked + 1

    # As on a shared server whose files are on another machine.
    turns, thread = tap.result_of("thread/turns/list"), tap.result_of("thread/read")
    tap.answer("thread/read", lambda _: {"result": thread})
    tap.answer("thread/turns/list", lambda _: {"result": {"data": turns["data"]}})
    rollout.unlink()
    assert "commands of this turn are missing" in (await client.read_thread(THREAD)).items[-1].text
    assert "### Left out" in await exported()


async def test_a_new_turn_does_not_shift_a_reader_who_is_paging(client, source, other):
    first = await client.read_thread(source.id, limit=1)

    await other.go_on(source.id, "Later")

    assert texts(await pages(client, source.id, cursor=first.next_cursor)) == ["Rename the parser"]
    newer = await pages(client, source.id, "backwards_cursor", first.backwards_cursor)
    assert texts(newer) == ["You said: Later", "Later"]


async def test_long_text_is_clipped_and_marked_and_can_be_had_whole(gateway, store, tap):
    fits, long = "x" * 64 * KIB, "é" * 35 * KIB  # Both make lines over asyncio's default limit.
    thread = store(Exchange(fits, long))
    client = await gateway.start()

    reply, prompt = (await client.read_thread(thread.id)).items

    assert (prompt.text, prompt.truncated) == (fits, False)
    assert reply.truncated
    assert reply.raw["text"] == reply.text
    assert reply.text.endswith("clipped]")
    assert len(reply.text.encode()) <= 64 * KIB
    (whole,) = (await client.read_thread(thread.id, item_id=reply.id)).items
    assert (whole.text, whole.truncated) == (long, False)
    assert not any(params.get("includeTurns") for params in tap.sent("thread/read"))
    with refused("NOT_FOUND"):
        await client.read_thread(thread.id, item_id="no-such-item")


async def test_nine_turns_of_large_images_make_a_small_page(gateway, store):
    image = "data:image/png;base64," + "A" * (2 * MIB)
    thread = store(*[Exchange("Look", "Seen", images=[image])] * 9)
    client = await gateway.start()
    locator = {"hostId": "gateway:local", "threadId": thread.id}

    page = await client.call("sessions.catalog.read", locator)

    assert len(page["items"]) == 18
    assert len(json.dumps(page)) < 64 * KIB
    (whole,) = (await client.read_thread(thread.id, item_id=page["items"][1]["id"])).items
    assert whole.raw["content"][1]["url"] == image


@pytest.mark.exhaustive
async def test_an_item_too_large_to_send_is_refused_and_its_thread_still_reads(gateway, store):
    thread = store(Exchange("Dump it", "x" * (21 * MIB)))
    client = await gateway.start()
    reply, _ = (await client.read_thread(thread.id)).items

    with refused("PAGE_TOO_LARGE"):
        await client.read_thread(thread.id, item_id=reply.id)


async def test_a_giant_turn_is_fetched_once_and_paged_without_a_gap(client, source, tap):
    giant = [{"type": "agentMessage", "id": f"m{n}", "text": "x" * 30 * KIB} for n in range(150)]
    tap.edit("thread/turns/list", lambda page: page["data"][0].update(items=giant))

    found = await pages(client, source.id, limit=200)

    assert [item.id for page in found for item in page.items] == [i["id"] for i in giant[::-1]]
    assert max(sum(2 * len(item.text) for item in page.items) for page in found) < MIB
    assert len(tap.sent("thread/turns/list")) == 1


@pytest.mark.exhaustive
async def test_a_reply_too_large_to_hold_is_skipped_and_fewer_turns_are_asked_for(
    client, source, tap
):
    def too_large(params):
        return params["limit"] > 1 and {"result": {"data": [], "padding": "x" * 129 * MIB}}

    await client.list_threads()
    tap.answer("thread/turns/list", too_large)

    assert len((await client.read_thread(source.id)).items) == 2
    reads = [params for params in tap.sent("thread/turns/list") if params["itemsView"] == "full"]
    assert [params["limit"] for params in reads] == [20, 1]


async def test_an_unknown_kind_of_item_is_passed_on(client, source, tap):
    novel = {"type": "hologram", "id": "h1", "depth": {"metres": 3}}
    tap.edit("thread/turns/list", lambda page: page["data"][0]["items"].append(novel))

    first, *rest = (await client.read_thread(source.id)).items

    assert (first.type, first.raw, len(rest)) == ("other", novel, 2)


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


async def test_archived_and_unknown_threads_are_not_found(client, source, other):
    await other.call("thread/archive", threadId=source.id)

    for thread_id in (source.id, "00000000-0000-7000-8000-000000000000", "../../etc/passwd"):
        for action in ("read", "continue"):
            with refused("NOT_FOUND"):
                locator = {"hostId": "gateway:local", "threadId": thread_id}
                await client.call(f"sessions.catalog.{action}", locator)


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
