"""Listing and searching, while in use and as the first call after a pause."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial

from benchmarks.figures import Figure, compare
from benchmarks.home import Corpus
from benchmarks.rig import ROWS, Rig, finds_oldest, list_page, until_indexed
from pilothouse import Client
from tests.kit.codex import OtherCodex

LIST = f"A list of {ROWS}"
SEARCH = "A search for the oldest title"
SAMPLES = 300
PAUSED_SAMPLES = 5
PAUSE_SECONDS = 2


async def measure(rig: Rig) -> AsyncIterator[Figure]:
    client, direct = rig.client, partial(direct_list, rig.codex)

    async def listing() -> None:
        await list_page(client)

    async def searching() -> None:
        await until_indexed(client, rig.corpus)

    async def pause() -> None:
        """Leave the gateway with no client, as between two commands, while Codex is in use."""
        nonlocal client
        await rig.gateway.disconnect_clients()
        await rig.codex.converse(rig.corpus.project, "Something new")
        await asyncio.sleep(PAUSE_SECONDS)
        client = await rig.gateway.connect()

    yield await compare(LIST, listing, direct, samples=SAMPLES, goal=0.3)
    oldest = partial(search, client, rig.corpus)
    yield await compare(SEARCH, oldest, direct, samples=SAMPLES, goal=1)
    for name, work in (("A list", listing), ("That search", searching)):
        yield await compare(
            f"{name}, first after a pause and a change",
            work,
            direct,
            samples=PAUSED_SAMPLES,
            before_each=pause,
        )


async def search(client: Client, corpus: Corpus) -> None:
    assert await finds_oldest(client, corpus), "One response did not find the oldest."


async def direct_list(codex: OtherCodex) -> None:
    page = await codex.call(
        "thread/list",
        limit=ROWS,
        archived=False,
        modelProviders=[],
        sortKey="recency_at",
        useStateDbOnly=True,
    )
    assert len(page["data"]) == ROWS
