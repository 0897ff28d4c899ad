"""Two gateways side by side, one with a larger home: what grows with the number of threads."""

from collections.abc import AsyncIterator
from functools import partial

import psutil

from benchmarks import catalog, transcripts
from benchmarks.figures import Figure, compare
from benchmarks.footprint import MEMORY, MIB
from benchmarks.home import OLDEST_TITLE
from benchmarks.rig import Rig, finds_oldest, list_page


async def measure(small: Rig, large: Rig, factor: float) -> AsyncIterator[Figure]:
    rigs = large, small
    lists = (partial(list_page, rig.client) for rig in rigs)
    yield await compare(catalog.LIST, *lists, samples=catalog.SAMPLES, goal=1)
    for mode in large.corpus.long_ids:
        pages = (transcripts.pager(rig.client, rig.corpus.long_ids[mode]) for rig in rigs)
        name = f"A transcript page, {mode}"
        yield await compare(name, *pages, samples=2 * transcripts.SAMPLES, goal=1)
    searches = (partial(catalog.searcher(rig.corpus), rig.client) for rig in rigs)
    yield await catalog.compare_searches(*searches, goal=factor)
    more, less = (psutil.Process(rig.gateway.process.pid).memory_info().rss / MIB for rig in rigs)
    detail = f"{more:.0f} MiB against {less:.0f} MiB"
    yield Figure(MEMORY, more / less, "times", factor, detail)
    yield await _while_indexing(large)


async def _while_indexing(rig: Rig) -> Figure:
    """Just after a start, a search that has not found the oldest thread must say why."""
    client, incomplete, silent = await rig.gateway.restart(), 0, 0
    await list_page(client)
    while not await finds_oldest(client, rig.corpus):
        (host,) = await client.list_threads(search=OLDEST_TITLE)
        incomplete += not host.sessions
        silent += not (host.sessions or host.indexing)
    detail = f"of {incomplete} that were incomplete, all after the first page"
    return Figure("Incomplete searches that did not say so", silent, "searches", 0, detail)
