"""Move sessions between three machines, and cut a link or kill a process during each move.

MOVE_ROUNDS is how often each fault is tried on each route, and MOVE_SEED fixes their order and
their moments, as far as timing allows. `pytest -s` shows a tally.
"""

import asyncio
import json
import os
import sys
import time
from collections import Counter
from contextlib import AsyncExitStack, suppress
from itertools import pairwise
from pathlib import Path
from random import Random

import pytest

from pilothouse import ConnectionFailedError, RefusedError
from tests.kit.gateway import eventually
from tests.kit.network import NoNetworkError, open_network
from tests.kit.repository import Repo
from tests.kit.steps import say
from trials.moves.faults import faults_on
from trials.moves.machines import Fleet, work_in

ROUNDS = int(os.environ.get("MOVE_ROUNDS", "2"))
SEED = int(os.environ.get("MOVE_SEED", "1"))
STAGES = ("planning", "packing", "sending", "unpacking")
SETTLING_SECONDS = 60


@pytest.fixture
async def fleet(tmp_path):
    async with AsyncExitStack() as stack:
        try:
            network = stack.enter_context(open_network(tmp_path))
        except NoNetworkError as error:
            pytest.skip(str(error))
        fleet = Fleet(network)
        stack.push_async_callback(fleet.end)
        await fleet.start()
        yield fleet


class Move:
    def __init__(self, fleet, source, destination):
        self.fleet, self.source, self.destination = fleet, source, destination
        self.began = {}
        self._reached = {stage: asyncio.Event() for stage in STAGES}

    async def make(self):
        """Give what its maker is told: that it was `made`, that it was `refused`, or `nothing`."""
        client, source, destination = self.fleet.client, self.source, self.destination
        async with client.events() as events:
            following = asyncio.create_task(self._follow(events))
            self._reach("planning")
            try:
                await client.continue_thread(
                    source.thread.id,
                    host_id=source.host_id,
                    to_host_id=destination.host_id,
                    cwd=destination.repository.path,
                )
            except ConnectionFailedError:
                return "nothing"
            except RefusedError as error:
                return "nothing" if error.details.get("mayHaveHappened") else "refused"
            finally:
                following.cancel()
                for stage in (*STAGES, "done"):
                    self._reach(stage)
        return "made"

    async def until(self, stage):
        await self._reached[stage].wait()

    async def _follow(self, events):
        with suppress(ConnectionFailedError):
            async for name, told in events:
                if name == "sessions.move.progress":
                    self._reach(told["stage"])

    def _reach(self, stage):
        self.began.setdefault(stage, time.monotonic())
        self._reached.setdefault(stage, asyncio.Event()).set()


async def check(fleet, move, told):
    """There is a whole branch or nothing, as its maker was told. Say which."""
    source, destination = move.source, move.destination
    await fleet.recovered()
    with suppress(TimeoutError):
        await eventually(fleet.is_tidy, SETTLING_SECONDS)
    assert await fleet.strays() == []
    new = [c for c in await fleet.chats_on(destination) if c.key not in destination.known_keys]
    assert len(new) in {"made": [1], "refused": [0], "nothing": [0, 1]}[told]
    for chat in new:
        destination.known_keys.add(chat.key)
        assert work_in(Repo(Path(chat.cwd))) == work_in(source.repository)
        assert (await say(fleet.client, chat.key, "Go on")).message.text == "You said: Go on"
        asked = json.dumps(destination.program.model.requests[-1])
        assert all(prompt in asked for prompt in source.prompts)
    for machine in fleet.machines:
        assert machine.own_work() == machine.at_first, f"The work on {machine.name} has changed"
    return "a branch" if new else "nothing"


@pytest.mark.timeout(240 + 120 * ROUNDS)
async def test_a_fault_leaves_a_whole_branch_or_nothing(fleet):
    random, tally, began = Random(SEED), Counter(), time.monotonic()
    gateway, laptop, server = fleet.machines
    trials, lengths = [], {}
    for route in ((gateway, server), (laptop, gateway), (server, laptop)):
        for _ in range(2):  # The first is slow, since it loads what any move needs.
            move = Move(fleet, *route)
            assert await check(fleet, move, await move.make()) == "a branch"
        lengths[route] = {a: move.began[b] - move.began[a] for a, b in pairwise(move.began)}
        trials += [(route, fault) for fault in faults_on(fleet, route, ROUNDS, random)]
    random.shuffle(trials)

    for route, fault in trials:
        stage = random.choice(fault.stages)
        delay = random.uniform(0, lengths[route][stage])
        way = " to ".join(machine.name for machine in route)
        sys.stdout.write(f"{way}: {fault.name} after {delay:.3f} s of {stage}\n")
        move = Move(fleet, *route)
        making = asyncio.create_task(move.make())
        await move.until(stage)
        await asyncio.sleep(delay)
        name = "came after the end" if making.done() else fault.name
        await fault.cause()
        told = await making
        tally[f"{name}: told {told}, left {await check(fleet, move, told)}"] += 1

    for machine in fleet.machines:
        assert machine.repository.git("fsck", "--no-dangling") == ""
        assert "Traceback" not in machine.program.output
        assert "Please report this" not in machine.program.output
    title = f"Seed {SEED}, {len(trials)} faults, in {time.monotonic() - began:.0f} s"
    lines = [f"{count:6} {what}" for what, count in sorted(tally.items())]
    sys.stdout.write("\n".join([title, *lines, ""]))
