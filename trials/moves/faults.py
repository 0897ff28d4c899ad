"""What can go wrong during a move."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from tests.kit.node import until_connected

_NOTICING_SECONDS = 90
_READING = ("planning", "packing")
_STAGES_BY_ROLE = {
    "source": (*_READING, "sending"),
    "destination": ("sending", "unpacking", "unpacking"),
    "gateway between": ("packing", "sending", "unpacking"),
}


class Fault(NamedTuple):
    name: str
    cause: Callable
    stages: tuple[str, ...]
    """Those in which it can do harm."""


def faults_on(fleet, route, rounds, random):
    """A long cut takes most of a minute, so a route gets only one, while that link is in use."""
    source, destination = route
    roles = {fleet.machines[0]: "gateway between", source: "source", destination: "destination"}
    nodes = [machine for machine in route if machine is not fleet.machines[0]]
    for _ in range(rounds):
        for machine, role in roles.items():
            yield Fault(f"killed the {role}", machine.kill, _STAGES_BY_ROLE[role])
        yield Fault("killed the source's Codex", source.kill_codex, _READING)
        yield Fault("killed the destination's Codex", destination.kill_codex, ("unpacking",))
        cut = partial(_cut_briefly, node := random.choice(nodes))
        yield Fault("cut a link briefly", cut, _STAGES_BY_ROLE[roles[node]])
    stage = "sending" if nodes[0] is source else "unpacking"
    yield Fault("cut a link for long", partial(_cut_for_long, fleet, nodes[0]), (stage,))


async def _cut_briefly(node):
    with node.program.link.cut():
        await asyncio.sleep(1)


async def _cut_for_long(fleet, node):
    with node.program.link.cut():
        await until_connected(fleet.client, node.host_id, False, _NOTICING_SECONDS)
