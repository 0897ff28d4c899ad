import asyncio

import pytest

from pilothouse.protocol.methods import operations as op
from pilothouse.store.host.binding import Choices, State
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


async def test_continue_opens_the_last_used_branch_that_has_the_whole_thread(host, agent, key):
    second = await host.branch(fresh=True, at_turn="turn")
    cut = await host.branch(at_turn="first")
    assert await host.branch() == second

    (run := await host.turn(key, "Used")).listener.showed(host.bindings.get(key).thread_id, "new")
    run.end()
    await host.next()

    assert await host.branch() == await host.branch(history="full") == key
    others = [await host.branch(history="messages"), await host.branch(model="other")]
    assert await host.branch(model=" OTHER ") == others[1]
    names = [host.bindings.get(each).facts.variant for each in (key, second, cut, *others)]
    assert names == [None, "2", "3, earlier turn", "4, messages", "5, other"]


async def test_branches_that_were_stored_with_no_number_get_one(host, key):
    second = await host.branch(fresh=True)
    await host.bindings.update(second, number=1)

    await host.start()

    assert [host.bindings.get(each).facts.variant for each in (key, second)] == [None, "2"]


async def test_continue_moves_a_chat_only_if_its_folder_is_gone(host, key, project):
    (elsewhere := project.with_name("elsewhere")).mkdir()
    wanted = op.Branch(host_id="here", thread_id="source", cwd=str(elsewhere))
    assert (await host.perform(wanted)).cwd == str(project)
    await host.bindings.update(key, grants=frozenset({"rm"}), choices=Choices(exceeds=True))

    project.rmdir()

    moved, chat = await host.perform(wanted), host.bindings.get(key)
    assert (moved.session_key, moved.cwd) == (key, str(elsewhere))
    assert (chat.grants, chat.choices.exceeds) == (frozenset(), False)


async def test_a_branch_of_a_chat_says_that_it_lacks_a_turn_that_died(host, agent, key):
    (await host.turn(key, "First")).end()
    await host.next()
    agent.outlines[host.bindings.get(key).thread_id] = [("died", False), ("whole", True)]
    await host.bindings.update(key, choices=Choices(sandbox="danger-full-access", exceeds=True))

    branched = await host.perform(op.ForkChat(chat_key=key))

    branch = host.bindings.get(branched.session_key)
    assert (branch.parent.last_turn_id, branch.parent.before_turn_id) == ("whole", "died")
    assert "never finished" in branched.notices[-1]
    assert branch.permissions.sandbox == "workspace-write"


async def test_the_empty_git_folder_that_a_sandbox_leaves_starts_no_git(host, project):
    (project.parent / ".git").mkdir()

    assert host.bindings.get(await host.branch()).project.label == "project"
