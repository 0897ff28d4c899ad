import asyncio

import pytest

from pilothouse.protocol.methods import operations as op
from pilothouse.store.host.binding import State
from tests.kit.steps import refused


def archive(host, **options):
    return host.perform(op.Archive(host_id="here", thread_id="source", **options))


async def test_simultaneous_continues_make_one_chat(host):
    (key,) = set(await asyncio.gather(*(host.branch() for _ in range(8))))
    (fresh,) = set(await asyncio.gather(*(host.branch(fresh=True) for _ in range(8))))

    assert key != fresh == await host.branch()


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("start", "CODEX_REFUSED"),
        ("seed", "CODEX_REFUSED"),
        ("switched off", "SUPERVISION_DISABLED"),
        ("lost race", "BINDING_CONFLICT"),
    ],
)
async def test_a_first_turn_that_fails_leaves_the_branch_pending_and_no_thread(
    host, agent, fault, reason
):
    key = await host.branch(history="messages")

    async def interfere():
        if fault == "switched off":
            host.configure("{}")
        else:
            await host.bindings.update(key, state=State.PENDING, thread_id=None)

    agent.fail(fault) if reason == "CODEX_REFUSED" else agent.before.update(seed=interfere)
    working = host.config.current

    await host.send(key, "First")

    assert (await host.next()).reason == reason
    assert (host.bindings.get(key).state, agent.own_threads) == (State.PENDING, set())
    agent.before, host.config.current = {}, working
    assert (await host.turn(key, "Again")).seeded == ["Earlier"]
    assert agent.own_threads == {host.bindings.get(key).thread_id}


async def test_a_thread_that_a_crash_left_is_deleted_by_the_next_turn(host, agent):
    key, seeding = await host.branch(history="messages"), asyncio.Event()
    agent.before["seed"] = lambda: seeding.set() or asyncio.Future()
    await host.send(key, "First")
    await seeding.wait()

    await host.start()

    assert (await host.next()).state == "aborted"
    agent.before.clear()
    await host.turn(key, "Again")
    assert agent.own_threads == {"own-1"}


async def test_what_keeps_a_thread_from_being_archived(host, agent, key, project):
    with refused("BRANCH_PENDING"):
        await archive(host)
    await host.turn(key, "First")
    agent.spawned = [agent.store(host.bindings.get(key).thread_id, project)]
    with refused("BINDING_ACTIVE"):
        await archive(host, include_descendants=True)
    agent.spawned = [agent.store("child", project, status="active")]
    with refused("THREAD_ACTIVE"):
        await archive(host, include_descendants=True)
    agent.spawned = [agent.store(child, project) for child in ("child", "unseen")]
    for agreed in ({}, {"include_descendants": True, "descendants": ["child"]}):
        with refused("HAS_DESCENDANTS"):
            await archive(host, **agreed)
    assert agent.archived == set()

    await archive(host, include_descendants=True, descendants=["child", "unseen"])

    assert agent.archived == {"source"}


async def test_a_continue_waits_for_an_archive_and_then_finds_nothing(host, agent):
    began, may_end = asyncio.Event(), asyncio.Event()
    agent.before["archive"] = lambda: began.set() or may_end.wait()
    archiving = asyncio.create_task(archive(host))
    await began.wait()
    branching = asyncio.create_task(host.branch())
    await host.runner.last_seq()  # It has got as far as it can.

    may_end.set()

    await archiving
    with refused("NOT_FOUND"):
        await branching
