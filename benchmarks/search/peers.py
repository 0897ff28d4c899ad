"""Indexing, queries, memory and disk, as shares of what agentsview takes."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.figures import Figure, ratio, share
from benchmarks.footprint import MIB, processor_share
from benchmarks.search import queries
from benchmarks.search.corpus import Corpus
from benchmarks.search.engines import Agentsview, Pilothouse, Ripgrep, until_oldest_is_found

FIRST_INDEX = "First index, until the oldest output is found"
GOALS = {queries.COMMON: 0.1, queries.OUTPUT: 0.1, queries.ORDINARY: 1}
PAUSED_SAMPLES = 3
PAUSE_SECONDS = 2.5  # By then a search must look for new work first.
REST_SECONDS = 30


async def measure(corpus: Corpus, scratch: Path) -> AsyncIterator[Figure]:
    ripgrep = Ripgrep(corpus)
    await ripgrep.find(corpus.threads[0].output_word)  # Then nobody waits for the disk.
    async with AsyncExitStack() as stack:
        theirs, their_seconds = await index(stack, Agentsview, corpus, scratch / "agentsview")
        ours, our_seconds = await index(stack, Pilothouse, corpus, scratch / "state")
        yield share(FIRST_INDEX, our_seconds, their_seconds, "s", goal=0.33)

        askers = [queries.Asker(engine, corpus) for engine in (ours, theirs, ripgrep)]
        for kind, goal in GOALS.items():
            *both, scans = await queries.timings(kind, askers)
            figure = ratio(kind, *both, goal=goal)
            more = (
                f"our slowest {1000 * max(both[0]):.0f} ms; ripgrep {1000 * median(scans):.0f} ms"
            )
            yield replace(figure, detail=f"{figure.detail}; {more}")
        pause = partial(asyncio.sleep, PAUSE_SECONDS)
        both = await queries.timings(queries.ORDINARY, askers[:2], PAUSED_SAMPLES, pause)
        yield ratio(f"{queries.ORDINARY}, first after a pause", *both)

        yield _memory("Memory just after those searches, without Codex", ours, theirs)
        await ours.gateway.disconnect_clients()
        idle = await processor_share(ours.pid, REST_SECONDS)
        yield _memory("Memory at rest, without Codex", ours, theirs, goal=0.6)
        yield share("Disk", ours.disk() / 1e6, theirs.disk() / 1e6, "MB", goal=0.33)
        detail = f"with Codex and the indexer, over the {REST_SECONDS} s after the last search"
        yield Figure("An idle gateway's processor", idle, "% of a core", 1, detail)


async def index(
    stack: AsyncExitStack, kind: type[Pilothouse | Agentsview], corpus: Corpus, folder: Path
) -> tuple[Pilothouse | Agentsview, float]:
    """Start an engine with no index, and give it once it is quiet, with the seconds it needed."""
    began = time.perf_counter()
    engine = await stack.enter_async_context(kind.serve(corpus, folder))
    await until_oldest_is_found(engine, corpus)
    taken = time.perf_counter() - began
    await engine.settle()
    return engine, taken


def _memory(name: str, ours: Pilothouse, theirs: Agentsview, goal: float | None = None) -> Figure:
    return share(name, ours.memory() / MIB, theirs.memory() / MIB, "MiB", goal=goal)
