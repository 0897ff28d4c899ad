import asyncio
import json
import os

import msgspec
import pytest

from pilothouse.demo.home import Exchange
from tests.conftest import LONG_AGO
from tests.kit.gateway import eventually
from tests.kit.steps import indexed_page, listed, refused, rows, say
from tests.kit.wire import open_wire

PASSIVE = {"initialize", "initialized", "thread/list", "thread/read", "thread/turns/list"}


async def every_page(client, **query):
    ids, cursor = [], None
    while True:
        host = await indexed_page(client, host_id="gateway:local", cursor=cursor, **query)
        ids += [row.thread_id for row in host.sessions]
        if not (cursor := host.next_cursor):
            return ids


async def test_listing_and_reading_resume_nothing(client, source, tap, home, model):
    before = source.rollout.read_bytes(), home.config.read_bytes()

    assert await listed(client, search="parser") == [source.id]
    page = await client.read_thread(source.id)

    assert [item.text for item in page.items] == ["Done: Rename the parser", "Rename the parser"]
    assert set(tap.methods()) <= PASSIVE
    assert (source.rollout.read_bytes(), home.config.read_bytes()) == before
    assert model.requests == []


async def test_a_row_leaks_nothing(gateway, store, project):
    thread = store("A secret prompt", branch="topic")
    gateway.configure(sessionCatalog={"promptTitles": False})
    client = await gateway.start()

    (catalog,) = (await client.call("sessions.catalog.list"))["catalogs"]

    assert catalog["hosts"][0]["sessions"] == [
        {
            "threadId": thread.id,
            "status": "notLoaded",
            "archived": False,
            "canContinue": True,
            "canArchive": True,
            "cwd": str(project),
            "createdAt": LONG_AGO,
            "updatedAt": LONG_AGO,
            "recencyAt": LONG_AGO,
            "source": "cli",
            "modelProvider": "scripted",
            "cliVersion": "0.154.0",
            "gitBranch": "topic",
        }
    ]
    assert await listed(client, search="secret") == []


async def test_every_provider_and_interactive_source_is_listed(gateway, store):
    wanted = [
        store(provider="one-that-was-switched-from"),
        store(source="vscode"),
        store(source={"custom": "atlas"}),
        store(source={"custom": "chatgpt"}),
    ]
    script = store(source="exec")
    client = await gateway.start()

    found = await rows(client)

    assert [row.thread_id for row in found] == [thread.id for thread in reversed(wanted)]
    assert [row.source for row in found] == ["chatgpt", "atlas", "vscode", "cli"]
    for thread in wanted:
        assert await client.continue_thread(thread.id, provider="scripted")
    unlisted = await client.get_thread(script.id)
    assert (unlisted.can_continue, unlisted.can_archive, unlisted.can_reply) == (True, False, False)
    key = await client.continue_thread(script.id)
    assert (await say(client, key, "Go on")).state == "final"
    assert await listed(client) == [row.thread_id for row in found]


async def test_each_thread_comes_once_even_when_all_share_a_second(gateway, store):
    ids = {store(at=LONG_AGO).id for _ in range(230)}
    client = await gateway.start()

    paged = await every_page(client, limit=7)

    assert sorted(paged) == sorted(ids)
    assert len(await listed(client)) == 50


async def test_a_thread_that_moves_to_the_top_during_paging_still_comes_once(
    gateway, store, open_codex
):
    ids = [store().id for _ in range(6)][::-1]
    client = await gateway.start()
    (first,) = await client.list_threads(limit=3)
    other = await open_codex()

    await other.go_on(ids[4], "More")
    await other.go_on(ids[1], "More")

    assert await listed(client, host_id=first.host_id, cursor=first.next_cursor) == ids[3:]
    assert set((await listed(client))[:2]) == {ids[1], ids[4]}


async def test_search_covers_the_home_in_one_response_and_never_reaches_codex(gateway, store, tap):
    oldest = store(name="Cafe\u0301 STRASSE 100%")
    store("Only the first prompt is a title", "café straße")
    for _ in range(250):
        store()
    client = await gateway.start()

    host = await indexed_page(client, search="  CAFÉ straße ")

    assert [row.thread_id for row in host.sessions] == [oldest.id]
    assert host.next_cursor is None
    assert await listed(client, search="%") == [oldest.id]
    assert "stra" not in json.dumps(tap.to_codex).lower()


@pytest.mark.exhaustive
async def test_a_search_says_so_while_the_index_is_incomplete(gateway, store, tap):
    oldest = store(name="Needle")
    for _ in range(120):
        store()
    stalls = []
    tap.answer("thread/list", lambda p: "cursor" in p and stalls.append(tap.stall("thread/list")))
    client = await gateway.start()

    assert len(await listed(client)) == 50
    (partial,) = await client.list_threads(search="needle")
    assert (partial.sessions, partial.indexing) == ([], True)

    tap.mend()
    stalls[0].release.set()
    rest = await listed(
        client, search="needle", host_id=partial.host_id, cursor=partial.next_cursor
    )
    assert rest == [oldest.id]


async def test_rows_can_be_narrowed_to_a_folder(gateway, store, tmp_path):
    elsewhere = store(cwd=tmp_path)
    store()
    client = await gateway.start()

    assert await listed(client, cwd=str(tmp_path)) == [elsewhere.id]


async def test_our_own_threads_are_not_listed_even_from_a_new_state_folder(gateway, client, source):
    """Only a started thread names us. A fork names the client that started its source."""
    key = await client.continue_thread(source.id, history="messages")
    await say(client, key, "Hello")
    canonical = (await client.get_chat(key)).thread_id
    assert await listed(client) == [source.id]

    await gateway.stop()
    (gateway.state / "pilothouse.db").unlink()
    client = await gateway.start()

    assert await listed(client) == [source.id]
    with refused("NOT_FOUND"):
        await client.continue_thread(canonical)


async def test_a_subscriber_hears_what_another_codex_changes(gateway, client, other, project):
    async with open_wire(gateway, ["operator.write"]) as wire:
        await wire.call("sessions.catalog.subscribe")

        async def top_row_becomes(wanted):
            while True:
                assert await wire.event("sessions.catalog.changed") == {"hostId": "gateway:local"}
                if (await rows(client))[0].name == wanted:
                    return

        thread_id = await other.converse(project, "Brand new")
        await top_row_becomes("Brand new")
        await other.call("thread/name/set", threadId=thread_id, name="Renamed")
        await top_row_becomes("Renamed")
        await other.call("thread/archive", threadId=thread_id)
        await top_row_becomes("Rename the parser")
        await other.call("thread/unarchive", threadId=thread_id)
        await top_row_becomes("Renamed")


@pytest.mark.exhaustive
async def test_a_subscriber_also_hears_of_a_change_far_down_the_list(gateway, store, open_codex):
    oldest = store()
    for _ in range(120):
        store()
    client = await gateway.start()
    async with open_wire(gateway, ["operator.write"]) as wire:
        await wire.call("sessions.catalog.subscribe")
        assert await listed(client, search="deep") == []

        await (await open_codex()).call("thread/name/set", threadId=oldest.id, name="Deep down")

        while await listed(client, search="deep") != [oldest.id]:
            await wire.event("sessions.catalog.changed")


async def test_nothing_polls_without_a_viewer_and_the_next_list_is_fresh(
    gateway, store, tap, open_codex
):
    renamed, archived = store(), store(name="Doomed")
    for _ in range(120):
        store()
    client = await gateway.start()
    assert await listed(client, search="doomed") == [archived.id]
    await gateway.disconnect_clients()
    other = await open_codex()
    await other.call("thread/name/set", threadId=renamed.id, name="Deep down")
    await other.call("thread/archive", threadId=archived.id)

    # Three reloads of the configuration outlast two rounds of polling.
    await gateway.reconfigure(supervision={"allowRawTranscripts": True})
    calls = len(tap.to_codex)
    for allowed in (False, True, False):
        await gateway.reconfigure(supervision={"allowRawTranscripts": allowed})
    assert len(tap.to_codex) == calls

    client = await gateway.connect()
    assert await listed(client, search="deep down") == [renamed.id]
    assert await listed(client, search="doomed") == []


@pytest.mark.exhaustive
async def test_threads_that_were_only_made_or_used_in_a_pause_need_no_sweep(
    gateway, store, home, tap, open_codex, project
):
    used, deleted = store("Used"), store("Doomed")
    store(Exchange("Cut short", "", ending=None))
    for _ in range(120):
        store(at=LONG_AGO + 2 * 86_400)
    for day in home.path.glob("sessions/*/*/*"):
        os.utime(day, (LONG_AGO, LONG_AGO))  # A folder that has only just changed is not trusted.
    client = await gateway.start()
    assert await listed(client, search="used") == [used.id]
    await gateway.disconnect_clients()
    other = await open_codex()
    await other.go_on(used.id, "Again")
    made = [await other.converse(project, "Brand new") for _ in range(4)]

    client, calls = await gateway.connect(), len(tap.sent("thread/list"))
    assert sorted(await listed(client, search="brand")) == sorted(made)
    assert tap.sent("thread/list")[calls]["limit"] < 10
    assert {*await listed(client, limit=5)} == {*made, used.id}
    async with client.changed_hosts() as changes:
        while (await rows(client, search="cut"))[0].activity != "unfinished":
            await anext(changes)  # A search does not wait to learn it.

    await gateway.disconnect_clients()
    await other.call("thread/delete", threadId=deleted.id)
    assert await listed(await gateway.connect(), search="doomed") == []


async def test_many_viewers_share_one_refresh(gateway, client, tap):
    await client.list_threads()
    calls = len(tap.sent("thread/list"))

    await asyncio.gather(*(client.list_threads() for _ in range(50)))

    assert len(tap.sent("thread/list")) - calls < 10


async def test_a_rollout_copied_in_by_hand_is_found_at_the_next_start(gateway, client, store):
    await client.list_threads()
    copied = store("Copied in")

    client = await gateway.restart()

    assert copied.id in await eventually(lambda: listed(client, search="copied"))


async def test_a_host_is_sent_as_progress_before_the_snapshot(gateway, client):
    async with open_wire(gateway, ["operator.write"]) as wire:
        response = await wire.call("sessions.catalog.list", progressId="p1", agentId="main")

    (event,) = wire.events
    assert (event["event"], event["payload"]["progressId"]) == ("sessions.catalog.host", "p1")
    assert event["payload"]["catalog"] == response["payload"]["catalogs"][0]


async def test_a_failing_host_has_an_error_without_codexs_words(gateway, source, tap):
    tap.fail("thread/list", "cannot open /home/someone/.codex/state_5.sqlite")
    client = await gateway.start()

    (host,) = await client.list_threads()

    assert (host.sessions, host.error.code) == ([], "APP_SERVER_UNAVAILABLE")
    assert b"someone" not in msgspec.json.encode(host)
    tap.mend()
    assert await listed(client) == [source.id]


async def test_forged_and_misplaced_cursors_are_refused(gateway, store):
    first, second = store("a", "b"), store("a", "b")
    client = await gateway.start()
    (host,) = await client.list_threads(limit=1)
    page = await client.read_thread(first.id, limit=1)
    flipped = host.next_cursor[:5] + "AB"[host.next_cursor[5] == "A"] + host.next_cursor[6:]

    for cursor in ("nonsense", "é", flipped, page.next_cursor):
        with refused("BAD_CURSOR"):
            await client.list_threads(host_id=host.host_id, cursor=cursor)
    with refused("BAD_CURSOR"):
        await client.list_threads(host_id=host.host_id, cursor=host.next_cursor, search="a")
    with refused("BAD_CURSOR"):
        await client.read_thread(second.id, cursor=page.next_cursor)

    client = await gateway.restart()
    assert await listed(client, host_id=host.host_id, cursor=host.next_cursor) == [first.id]


async def test_a_unique_start_or_end_of_an_id_is_enough(gateway, store):
    first, _ = store(at=LONG_AGO), store(at=LONG_AGO)
    client = await gateway.start()

    assert await client.resolve_thread(f" {first.id[-8:].upper()} ") == first.id
    assert await client.resolve_thread(first.id[:30]) == first.id
    with refused("AMBIGUOUS_ID"):
        await client.resolve_thread(first.id[:8])
    with refused("NOT_FOUND"):
        await client.resolve_thread("zzz")
    with refused("NOT_FOUND", "gateway:local"):
        await client.list_threads(host_id="node:unknown")


async def test_one_odd_row_or_unknown_host_hides_no_other(gateway, source, tap):
    tap.edit("thread/list", lambda page: page["data"].append({"id": 7}))
    client = await gateway.start()

    result = await client.call("sessions.catalog.list", {"hostIds": ["node:gone", "gateway:local"]})

    (host,) = result["catalogs"][0]["hosts"]
    assert [row["threadId"] for row in host["sessions"]] == [source.id]
