"""A full branch and its first reply, on homes of their own, since each sample takes a source."""

import asyncio
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.branching import SAMPLES, SIDES, against_both, beside_codex, first_reply
from benchmarks.figures import Figure
from benchmarks.footprint import MIB
from benchmarks.home import LONG_TURNS, SHORT_TURNS
from benchmarks.rig import Rig
from pilothouse import Client
from pilothouse.demo.home import Exchange, ScratchHome
from pilothouse.demo.model import ScriptedModel
from pilothouse.demo.work import Command
from tests.kit.codex import CODEX, OtherCodex
from tests.kit.gateway import Gateway
from tests.kit.steps import indexed_page

SAMPLES_BY_TURNS = {SHORT_TURNS: SAMPLES, LONG_TURNS: 10}
TURNS_FOR_MEMORY = (SHORT_TURNS, LONG_TURNS, 10 * LONG_TURNS)
# Only the paginated format keeps work. A long source still fits the model's context uncompacted.
WORK = {"paginated": [Command("make test", "12 passed\n")], "legacy": []}
REPLY = "I changed the parser, ran its tests, and they pass. " * 3
_SAMPLE_SECONDS = 0.005


class _Place(NamedTuple):
    gateway: Gateway
    client: Client
    codex: OtherCodex
    project: Path
    source_ids: list[str]


async def measure(_: Rig) -> AsyncIterator[Figure]:
    for mode in WORK:
        for turns, samples in SAMPLES_BY_TURNS.items():
            async with _place(mode, turns, sources=SIDES * (1 + samples)) as place:
                reply, sources = partial(first_reply, place.client), iter(place.source_ids)
                timings = await beside_codex(
                    reply, _fork, place.codex, place.project, sources, samples
                )
            name = f"A full branch and its first reply, {turns:,} turns, {mode}"
            for figure in against_both(name, *timings, goal=1.3):
                yield figure
    peaks = {turns: await _peak_memory(turns) for turns in TURNS_FOR_MEMORY}
    for (few, low), (many, high) in pairwise(peaks.items()):
        name = f"The gateway's added memory, from a source of {few:,} turns to one of {many:,}"
        yield Figure(name, high - low, "MiB", 3, f"peaks of {low:.1f} and {high:.1f} MiB")


async def _fork(codex: OtherCodex, project: Path, source_id: str, policy: dict) -> list[str]:
    fork = await codex.call(
        "thread/fork", threadId=source_id, cwd=str(project), excludeTurns=True, **policy
    )
    return [fork["thread"]["id"]]


async def _peak_memory(turns: int) -> float:
    """Give the most MiB that a new gateway holds while it branches one source."""
    async with _place("paginated", turns, sources=1) as place:
        process, peak = psutil.Process(place.gateway.process.pid), 0
        branching = asyncio.create_task(first_reply(place.client, *place.source_ids))
        while not branching.done():
            await asyncio.wait([branching], timeout=_SAMPLE_SECONDS)
            peak = max(peak, process.memory_info().rss)
        await branching
    return peak / MIB


@asynccontextmanager
async def _place(mode: str, turns: int, sources: int) -> AsyncIterator[_Place]:
    async with AsyncExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
        home = ScratchHome(scratch / "codex-home", stack.enter_context(ScriptedModel()).url)
        (project := scratch / "project").mkdir()
        exchanges = [Exchange(f"Do step {n}.", REPLY, work=WORK[mode]) for n in range(turns)]
        ids = [home.store(exchanges, cwd=project, at=time.time()).id for _ in range(sources)]
        codex = await OtherCodex.start(home.path)
        stack.push_async_callback(codex.close)
        for thread_id in ids if mode == "paginated" else ():
            await _put_in_database(codex, thread_id)
        gateway = Gateway(scratch / "state", home.path, CODEX)
        stack.push_async_callback(gateway.stop)
        await indexed_page(client := await gateway.start())
        yield _Place(gateway, client, codex, project, ids)


async def _put_in_database(codex: OtherCodex, thread_id: str) -> None:
    """A fork does that for a paginated thread's turns, as running them would have."""
    fork = await codex.call("thread/fork", threadId=thread_id, ephemeral=True, excludeTurns=True)
    await codex.let_go(fork["thread"]["id"])
