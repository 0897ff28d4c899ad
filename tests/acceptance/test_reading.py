import json
import re
from functools import partial

import pytest

from pilothouse.demo.home import Exchange
from pilothouse.demo.work import Command
from pilothouse.protocol.search import Hit
from tests.kit.rollouts import THREAD, old_thread, write
from tests.kit.steps import on_both_hosts, pages, refused, texts

KIB, MIB = 1024, 1024 * 1024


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


async def test_archived_and_unknown_threads_are_not_found(client, source, other):
    await other.call("thread/archive", threadId=source.id)

    for thread_id in (source.id, "00000000-0000-7000-8000-000000000000", "../../etc/passwd"):
        for action in ("read", "continue"):
            with refused("NOT_FOUND"):
                locator = {"hostId": "gateway:local", "threadId": thread_id}
                await client.call(f"sessions.catalog.{action}", locator)
