import asyncio

import pytest

from pilothouse import Place, Rule
from tests.conftest import LONG_AGO
from tests.kit.steps import listed, on_both_hosts, refused, say


def archived_in(home):
    return {file.stem[-36:] for file in home.path.glob("archived_sessions/*")}


def reasons(batch):
    return {s.session.thread_id or s.session.session_key: s.reason for s in batch.steps}


async def carry_out(client, preview):
    await client.start_batch(preview.id, confirm_no_other_runner=True)
    return await client.wait_for_batch(preview.id)


async def undo(client, batch):
    undoing = await client.undo_batch(batch.id, confirm_no_other_runner=True)
    return await client.wait_for_batch(undoing.id)


@on_both_hosts
async def test_a_rule_archives_just_what_it_showed_and_that_can_be_undone(
    gateway, store, home, project, open_codex
):
    large, used, held, branched, pinned = (store("x" * 5000, name=name) for name in "ABCDE")
    small, recent = store(), store("x" * 9000, at=LONG_AGO + 86400)
    sizes = {each.id: each.rollout.stat().st_size for each in (large, used, held, branched)}
    client = await gateway.start()
    await listed(client)
    await client.continue_thread(branched.id)
    await client.mark_thread(pinned.id, host_id=gateway.host_id, pinned=True)
    other = await open_codex()
    await other.call("thread/resume", threadId=held.id, excludeTurns=True)
    rule = Rule(host_id=gateway.host_id, used_before=(LONG_AGO + 3600) * 1000, larger_than=5000)

    preview = await client.preview_batch(rule)

    assert reasons(preview) == {
        large.id: None,
        used.id: None,
        held.id: "OPEN_ELSEWHERE",
        branched.id: "BRANCH_PENDING",
        pinned.id: "PINNED",
    }
    assert (preview.waiting.sessions, preview.waiting.bytes) == (
        2,
        sizes[large.id] + sizes[used.id],
    )
    with refused("CONFIRMATION_REQUIRED"):
        await client.start_batch(preview.id)
    await other.go_on(used.id, "One more thing")
    await other.let_go(held.id)

    batch = await carry_out(client, preview)

    assert reasons(batch) == reasons(preview) | {used.id: "USED_SINCE"}
    assert archived_in(home) == {large.id}
    assert (await client.start_batch(preview.id)).done.sessions == 1
    entry = next(e for e in (await client.list_audit()).entries if e.outcome == "ok")
    assert (entry.action, entry.thread_id, entry.title) == ("archive", large.id, "A")
    disk = await client.measure_disk(Rule(host_id=gateway.host_id), archived=True)
    (host,) = disk.hosts
    assert [each.name for each in disk.sessions] == ["A"]
    assert host.archived.bytes == sizes[large.id]
    assert host.listed.bytes == sum(f.stat().st_size for f in home.path.glob("sessions/**/*.jsonl"))

    await client.archive_thread(small.id, confirm_no_other_runner=True)
    single, earlier = await client.list_batches()
    assert (single.name, earlier.id) == ("Rename the parser", batch.id)
    await undo(client, earlier)
    assert archived_in(home) == {small.id}
    restored = await carry_out(client, await client.preview_batch(Rule(), action="restore"))
    assert archived_in(home) == set()
    assert {large.id, small.id, recent.id} <= set(await listed(client))
    with refused("NOT_FOUND", "left to undo"):
        await client.undo_batch(single.id)
    await undo(client, restored)
    assert archived_in(home) == {small.id}


async def test_chats_and_sub_agents_go_by_hand(gateway, source, home, project, open_codex):
    other = await open_codex()
    parent = await other.converse(project, "!spawn Help out")
    await other.close()
    family = [f for f in home.path.glob("sessions/**/*.jsonl") if f != source.rollout]
    size = sum(file.stat().st_size for file in family)
    client = await gateway.start()
    idle, used = [await client.continue_thread(source.id, fresh=True) for _ in range(2)]
    assert (await client.measure_disk()).sessions[0].bytes == size
    await client.mark_chat(idle, pinned=True)
    assert (
        reasons(await client.preview_batch(Rule(project=(await client.get_chat(idle)).project.id)))[
            idle
        ]
        == "PINNED"
    )
    places = [Place(thread_id=parent), Place(thread_id=parent.upper()), Place(thread_id="gone")]
    places += [Place(session_key=key) for key in (idle, used, "none")]

    preview = await client.preview_batch(places)
    await say(client, used, "Hello")
    batch = await carry_out(client, preview)

    assert preview.waiting.bytes == size
    assert reasons(batch) == {
        parent: None,
        idle: None,
        used: "USED_SINCE",
        "gone": "NOT_FOUND",
        "none": "NOT_FOUND",
    }
    assert (len(archived_in(home)), (await client.get_chat(idle)).hidden) == (2, True)
    assert "Archived a chat" in [each.summary for each in (await client.list_audit()).entries]
    await undo(client, batch)
    assert (archived_in(home), (await client.get_chat(idle)).hidden) == (set(), False)


@on_both_hosts
async def test_a_batch_that_a_kill_cuts_short_can_be_undone(place, gateway, store, home, tap):
    threads = [store() for _ in range(3)]
    client = await gateway.start()
    await listed(client)
    preview = await client.preview_batch(Rule())
    first = tap.stall("thread/archive")
    await client.start_batch(preview.id, confirm_no_other_runner=True)
    await first.reached.wait()
    second = tap.stall("thread/archive")
    first.release.set()
    await second.reached.wait()

    client = await gateway.restart(kill=True)

    (batch,) = await client.list_batches()
    steps = (await client.wait_for_batch(batch.id)).steps
    last = {"local": "waiting", "remote": "skipped"}[place]  # A gateway outlives its node.
    assert [step.state for step in steps] == ["done", "unsure", last]
    assert len(archived_in(home)) == 2
    await undo(client, batch)
    assert set(await listed(client)) == {each.id for each in threads}
    assert not any(each.can_undo for each in await client.list_batches())


async def test_a_machine_that_cannot_be_tidied_says_why(gateway, client, source, new_node):
    reading, gone = new_node(), new_node()
    theirs = reading.store("Hello")
    await asyncio.gather(reading.join(gateway, client), gone.join(gateway, client, "Gone", True))
    await gone.stop()
    places = [Place(host_id=node.host_id, thread_id=theirs.id) for node in (reading, gone)]

    by_hand, by_rule = await client.preview_batch(places), await client.preview_batch(Rule())

    assert [step.reason for step in by_hand.steps] == ["HOST_READ_ONLY", "NODE_OFFLINE"]
    assert reasons(by_rule) == {source.id: None}
    assert sorted(each.split()[0] for each in by_rule.notices) == ["Gone", "Server"]
    with refused("HOST_READ_ONLY", "--allow-control"):
        await client.preview_batch(Rule(host_id=reading.host_id))


@pytest.mark.exhaustive
@on_both_hosts
async def test_five_hundred_go_without_their_caller_and_come_back(gateway, store, home):
    ids = {store().id for _ in range(500)}
    client = await gateway.start()
    await listed(client, search="none of them")
    preview, progress = await client.preview_batch(Rule(host_id=gateway.host_id)), []
    await client.start_batch(preview.id, confirm_no_other_runner=True)
    await gateway.front.disconnect_clients()
    client = await gateway.connect()

    batch = await client.wait_for_batch(preview.id, on_progress=progress.append)

    assert (batch.done, archived_in(home), await listed(client)) == (preview.waiting, ids, [])
    assert 0 < progress[-1].done.sessions <= 500
    assert (await undo(client, batch)).done.sessions == 500
    assert archived_in(home) == set()
