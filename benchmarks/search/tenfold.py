"""What grows with a corpus of ten times the size."""

import asyncio
import re
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from benchmarks.figures import Figure, ratio, share
from benchmarks.search import peers, queries
from benchmarks.search.corpus import Corpus
from benchmarks.search.engines import Pilothouse, until_oldest_is_found

FACTOR = 10
SAMPLE_SECONDS = 0.25


async def measure(small: Corpus, large: Corpus, scratch: Path) -> AsyncIterator[Figure]:
    async with AsyncExitStack() as stack:
        sides = [await _index(stack, c, scratch / str(len(c.threads))) for c in (large, small)]
        engines, seconds, (peak, lower_peak) = zip(*sides, strict=True)
        yield share(peers.FIRST_INDEX, *seconds, "s", goal=12)
        detail = f"against {lower_peak:.0f} MiB"
        yield Figure("The indexer's peak memory", peak, "MiB", 300, detail)
        askers = list(map(queries.Asker, engines, (large, small)))
        for kind in peers.GOALS:
            yield ratio(kind, *await queries.timings(kind, askers), goal=3)
        yield share("Disk", *(engine.disk() / 1e6 for engine in engines), "MB")


async def _index(
    stack: AsyncExitStack, corpus: Corpus, state: Path
) -> tuple[Pilothouse, float, float]:
    """Give a gateway with a whole index, the seconds that took, and the indexer's peak MiB."""
    for thread in corpus.threads:  # Then neither size waits for the disk.
        thread.rollout.read_bytes()
    began, peak = time.perf_counter(), 0.0
    engine = await stack.enter_async_context(Pilothouse.serve(corpus, state))

    async def build() -> float:
        await until_oldest_is_found(engine, corpus)
        taken = time.perf_counter() - began
        await engine.settle()
        return taken

    building = asyncio.create_task(build())
    while not building.done():
        await asyncio.wait([building], timeout=SAMPLE_SECONDS)
        peak = max(peak, sum(_peak_mib(worker.pid) for worker in engine.workers()))
    assert peak, "No indexer was seen."
    return engine, building.result(), peak


def _peak_mib(pid: int) -> float:
    """Linux keeps the high-water mark, so no peak falls between two samples."""
    with suppress(OSError):
        if found := re.search(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) / 1024
    return 0
