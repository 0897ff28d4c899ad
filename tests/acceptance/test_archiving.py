import asyncio
import itertools

import pytest

from tests.kit.steps import listed, on_both_hosts, refused, rows, say

ON_NODES_TOO = True


async def archive(client, thread_id, **options):
    await client.archive_thread(thread_id, confirm_no_other_runner=True, **options)


def instead_of_descendants(tap, page):
    tap.answer("thread/list", lambda params: "ancestorThreadId" in params and page())


def thread(thread_id, status="notLoaded"):
    return {"id": thread_id, "status": {"type": status}}


@on_both_hosts
@pytest.mark.exhaustive("local")
async def test_an_archived_thread_is_gone_from_the_next_list_until_that_is_undone(
    gateway, store, home
):
    oldest = store(name="Deep down")
    for _ in range(110):
        store()
    client = await gateway.start()
    assert await listed(client, search="deep") == [oldest.id]

    await archive(client, oldest.id)

    assert await listed(client, search="deep") == []
    assert (home.path / "archived_sessions" / oldest.rollout.name).exists()
    with refused("NOT_FOUND"):
        await archive(client, oldest.id)
    client = await gateway.restart()
    await client.unarchive_thread(oldest.id[-8:])
    assert await listed(client, search="deep") == [oldest.id]


async def test_what_another_codex_archived_can_be_restored(client, other, source):
    await other.call("thread/archive", threadId=source.id)

    await client.unarchive_thread(source.id[-8:])

    assert await listed(client) == [source.id]
    with refused("NOT_FOUND", "not archived"):
        await client.unarchive_thread(source.id)


async def test_archive_needs_the_confirmation(client, source, tap):
    with refused("CONFIRMATION_REQUIRED", "between its checks and the archive"):
        await client.archive_thread(source.id, confirm_no_other_runner=False)

    assert "thread/archive" not in tap.methods()


async def test_a_pending_branch_blocks_archive_and_a_committed_one_goes_on(client, key, source):
    assert (await rows(client))[0].blocked == {"archive": "BRANCH_PENDING"}
    with refused("BRANCH_PENDING"):
        await archive(client, source.id)

    await say(client, key, "Hello")
    await archive(client, source.id)

    assert (await say(client, key, "Still here")).state == "final"


async def test_a_thread_that_a_chat_runs_on_cannot_be_archived(gateway, client, key, source, tap):
    await say(client, key, "Hello")
    canonical = (await client.get_chat(key)).thread_id

    with refused("BINDING_ACTIVE"):
        await archive(client, canonical)
    with refused("NOT_FOUND"):
        params = {"hostId": gateway.host_id, "confirmNoOtherRunner": True}
        await client.call(
            "sessions.catalog.archive", params | {"threadId": f"urn:uuid:{canonical}"}
        )
    instead_of_descendants(tap, lambda: {"result": {"data": [thread(canonical)]}})
    with refused("BINDING_ACTIVE"):
        await archive(client, source.id, include_descendants=True)
    assert "thread/archive" not in tap.methods()


@on_both_hosts
async def test_a_thread_open_in_another_codex_cannot_be_archived(client, other, source):
    await other.call("thread/resume", threadId=source.id, excludeTurns=True)

    with refused("OPEN_ELSEWHERE"):
        await archive(client, source.id)

    assert await listed(client) == [source.id]


@on_both_hosts
@pytest.mark.exhaustive("local")
async def test_descendants_go_only_when_asked_for_and_come_back_with_undo(
    gateway, project, open_codex, home
):
    other = await open_codex()
    parent = await other.converse(project, "!spawn Help out")
    await other.close()
    client = await gateway.start()

    with refused("HAS_DESCENDANTS") as caught:
        await archive(client, parent)
    (child,) = caught.value.details["descendants"]
    for shown in ([], ["one that has gone since"]):
        with refused("HAS_DESCENDANTS"):
            await archive(client, parent, include_descendants=True, descendants=shown)

    for agreed in ({"descendants": [child]}, {"include_descendants": True}):
        await archive(client, parent, **agreed)
        assert list(home.path.glob(f"archived_sessions/*{child}*"))
        await client.unarchive_thread(parent)
        assert not list(home.path.glob("archived_sessions/*"))


async def test_descendants_that_cannot_be_verified_or_are_active_refuse(client, source, tap):
    numbers = itertools.count()
    faults = [
        lambda: {"error": {"code": -32600, "message": "no"}},
        lambda: {"result": {"data": "nonsense"}},
        lambda: {"result": {"data": [{"id": "no status"}]}},
        lambda: {"result": {"data": [], "nextCursor": "the same again"}},
        lambda: {"result": {"data": [thread(source.id)]}},
        lambda: {"result": {"data": [thread("twice")], "nextCursor": str(next(numbers))}},
        lambda: {"result": {"data": [], "nextCursor": str(next(numbers))}},
    ]
    for fault in faults:
        instead_of_descendants(tap, fault)
        with refused("DESCENDANTS_UNVERIFIED"):
            await archive(client, source.id, include_descendants=True)
    assert next(numbers) == 2 + 100

    instead_of_descendants(tap, lambda: {"result": {"data": [thread("busy", "active")]}})
    with refused("THREAD_ACTIVE"):
        await archive(client, source.id, include_descendants=True)
    assert "thread/archive" not in tap.methods()


async def test_success_is_reported_only_if_codex_accepted(client, source, tap):
    tap.fail("thread/archive", "disk full")

    with refused("CODEX_REFUSED"):
        await archive(client, source.id)

    assert await listed(client) == [source.id]


@pytest.mark.parametrize(
    ("first", "stalled", "reason"),
    [("continue", "thread/turns/list", "BRANCH_PENDING"), ("archive", "thread/read", "NOT_FOUND")],
)
async def test_continue_and_archive_never_interleave(first, stalled, reason, client, source, tap):
    await client.list_threads()
    actions = [client.continue_thread(source.id), archive(client, source.id)]
    earlier, later = actions if first == "continue" else reversed(actions)
    stall = tap.stall(stalled)
    winner = asyncio.create_task(earlier)
    await stall.reached.wait()
    loser = asyncio.create_task(later)
    await client.list_threads()
    stall.release.set()

    await winner
    with refused(reason):
        await loser
