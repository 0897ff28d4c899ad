"""Kill a gateway, a node, their Codex or their indexer during mixed work, and see what is left.

KILLS is how often, and KILL_SEED fixes the victims and each user's choices. Timing is the
machine's, so a seed makes a fault likely to come again and not certain. `pytest -s` shows a tally.
"""

import asyncio
import os
import sys
import time
from contextlib import suppress
from random import Random

import pytest

from tests.kit.gateway import eventually
from trials.kills import commits, verdict
from trials.kills.machines import start, two_machines
from trials.kills.users import PATIENCE_SECONDS, Ledger, User

KILLS = int(os.environ.get("KILLS", "200"))
SEED = int(os.environ.get("KILL_SEED", "1"))
USERS_PER_MACHINE = 2
INDEX_GOOD_FOR_SECONDS = 3  # A search does not look for new work again sooner.
VICTIMS = ["program", "program", "user", "agent", "indexer"]  # The middle two are homes' Codex.


@pytest.fixture
async def machines(gateway, home, new_node, model):
    machines = two_machines(gateway, home, new_node(), model)
    yield machines
    await asyncio.gather(*(machine.end() for machine in machines))


async def kill_at_random(machines, ledger, random):
    for _ in range(KILLS):
        machine, victim = random.choice(machines), random.choice(VICTIMS)
        # With no step to wait for, the kill falls in the recovery from the one before.
        steps, delay = random.randrange(4), random.uniform(0, 0.4)
        for _ in range(steps):
            await ledger.moved[machine.name].wait()
        await asyncio.sleep(delay if steps else 3 * delay)
        await eventually(lambda: machine.kill(victim), 120)  # noqa: B023
        ledger.tally[f"killed on the {machine.name}: {victim}"] += 1


async def release_now_and_then(model):
    while True:
        await asyncio.sleep(0.4)
        model.release.set()
        model.release.clear()


async def work_under_fire(machines, ledger, model):
    gateway, done = machines[0].program, asyncio.Event()
    async with asyncio.TaskGroup() as tasks:
        releasing, working = tasks.create_task(release_now_and_then(model)), []
        for machine in machines:
            for n in range(USERS_PER_MACHINE):
                user = User(gateway, machine, ledger, Random(f"{SEED} {machine.name} {n}"))
                share = slice(n, None, USERS_PER_MACHINE)
                chores = user.work(machine.sources[share], machine.spares[share], done)
                working.append(tasks.create_task(chores))
        await kill_at_random(machines, ledger, Random(SEED))
        done.set()
        await asyncio.wait(working)
        releasing.cancel()


async def faults_of_chats(machines, ledger, model):
    """This takes one more turn in every chat, even in one whose maker never heard of it."""
    user = User(machines[0].program, machines[0], ledger, Random(SEED))
    faults = [f"{each} is left open" for each in await user.call("list_approvals")]
    chats = await user.all_chats()
    faults += [f"{chat} is not idle" for chat in chats if chat.run_id or chat.queued]
    faults += [f"{key} is lost" for key in ledger.chats - {chat.key for chat in chats}]
    histories = {}
    for chat in chats:
        await user.say(chat.key)
        history = await user.call("history", chat.key, limit=1000)
        histories[chat.key] = history.messages
        if not verdict.is_answered(history.messages, ledger.messages[-1].run_id):
            faults.append(f"{chat.key} does not answer: {history.messages[-1].text}")
    ledger.tally["chats"] = len(chats)
    ledger.tally["answered"] = sum(
        verdict.is_answered(histories[each.key], each.run_id) for each in ledger.messages
    )
    faults += ledger.refusals
    faults += verdict.of_branches(ledger, chats, histories)
    faults += verdict.of_messages(ledger, histories)
    faults += verdict.of_the_model(histories, model.requests)
    chats = await user.all_chats()
    for machine in machines:
        faults += verdict.of_commands(ledger, machine)
        faults += commits.faults(ledger, machine)
        faults += verdict.of_threads(ledger, machine, chats)
    return faults


async def faults_of_replies(machines, ledger, model):
    user, replies = User(machines[0].program, machines[0], ledger, Random(SEED)), []

    async def all_settled():
        replies.clear()
        for machine in machines:
            for held in machine.held:
                replies.extend(
                    await user.call("list_replies", held, host_id=machine.program.host_id)
                )
        return all(reply.state != "waiting" for reply in replies)

    with suppress(TimeoutError):
        await eventually(all_settled, PATIENCE_SECONDS)
    return list(verdict.of_replies(ledger, replies, model.requests))


async def faults_of_the_index(machines, ledger):
    """The index that came through the kills answers as a new one does."""
    user = User(machines[0].program, machines[0], ledger, Random(SEED))

    async def answers():
        report, matches = await user.call("report_tokens", "session"), {}
        for machine in machines:
            there, cursor = {"host_id": machine.program.host_id}, ""
            while cursor is not None:
                (host,) = await user.call("search_threads", "said", cursor=cursor or None, **there)
                if report.notices or host.indexing or host.error:
                    return None
                matches |= {row.thread_id: row.matches for row in host.sessions}
                cursor = host.next_cursor
        return {*matches.items(), *((group.key, "input", group.input) for group in report.groups)}

    await asyncio.sleep(INDEX_GOOD_FOR_SECONDS)
    kept = await eventually(answers, PATIENCE_SECONDS)
    ledger.tally["answers of the index"] = len(kept)
    for machine in machines:
        await machine.lose_index()
    new = await eventually(answers, PATIENCE_SECONDS)
    return [f"Only the {'old' if each in kept else 'new'} index has {each}" for each in kept ^ new]


async def stray_processes(machines):
    def strays():
        return [fault for machine in machines for fault in verdict.of_processes(machine)]

    with suppress(TimeoutError):
        await eventually(lambda: not strays(), 5)
    return strays()


@pytest.mark.timeout(180 + 15 * KILLS)
async def test_no_kill_loses_doubles_or_leaves_anything(machines, model):
    ledger, began = Ledger(), time.monotonic()
    await start(machines)

    await work_under_fire(machines, ledger, model)

    faults = await faults_of_replies(machines, ledger, model)
    faults += await faults_of_chats(machines, ledger, model) + await stray_processes(machines)
    faults += await faults_of_the_index(machines, ledger)
    await asyncio.gather(*(machine.program.stop() for machine in machines))
    faults += await stray_processes(machines)
    took = f"{len(ledger.messages)} messages acknowledged, in {time.monotonic() - began:.0f} s"
    lines = [f"{count:6} {what}" for what, count in sorted(ledger.tally.items())]
    sys.stdout.write("\n".join([f"\nSeed {SEED}, {KILLS} kills, {took}", *lines, ""]))
    assert not faults, "\n".join(faults)
