"""What the index costs the gateway's other work."""

import shutil
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path

from benchmarks import catalog, footprint
from benchmarks.figures import Figure, compare, ratio, seconds
from benchmarks.rig import list_page
from benchmarks.search.corpus import Corpus
from benchmarks.search.engines import Pilothouse
from pilothouse import Client
from pilothouse.demo.home import ScratchHome
from pilothouse.state import StateFolder
from tests.kit.codex import CODEX
from tests.kit.gateway import Gateway

REPLY = "!long 20000"  # In 200 deltas.
LISTS_A_ROUND = 10
ROUNDS = 10
MOST_INDEXES = 3
STARTS = 5

Round = tuple[list[float], float]
"""The seconds of some lists, and of a reply."""


async def measure(corpus: Corpus, scratch: Path, model_url: str) -> AsyncIterator[Figure]:
    async with Pilothouse.serve(corpus, scratch / "indexing") as ours:
        ScratchHome(StateFolder(ours.gateway.state).agent_codex_home, model_url)
        during, after = [], []
        for _ in range(MOST_INDEXES):
            rounds = await _while_indexing(ours)
            await ours.settle()
            during += rounds
            after += [await _round(ours.client) for _ in rounds]
            if len(during) >= ROUNDS:
                break
        if not during:
            raise SystemExit("The index was whole before one reply had ended. Use more threads.")
        lists = ([taken for some, _ in rounds for taken in some] for rounds in (during, after))
        yield ratio(f"{catalog.LIST}, while it indexes", *lists, goal=1.5)
        replies = ([reply for _, reply in rounds] for rounds in (during, after))
        yield ratio("A streamed reply, while it indexes", *replies, goal=1.5)
        yield await _start(ours.gateway, corpus)


async def _while_indexing(ours: Pilothouse) -> list[Round]:
    """Lose the index, and give some rounds that ended while it was being built again."""
    await ours.gateway.stop()
    shutil.rmtree(ours.gateway.state / "search", ignore_errors=True)
    ours.client = await ours.gateway.start()
    await _round(ours.client)  # It pays for what a process does only once.
    await ours.is_indexing()  # A search starts the indexer.
    rounds = []
    while len(rounds) < ROUNDS:
        latest = await _round(ours.client)
        if not await ours.is_indexing():
            break
        rounds.append(latest)
    return rounds


async def _round(client: Client) -> Round:
    key = await client.create_chat()

    async def reply() -> None:
        updates = [update async for update in client.converse(key, REPLY)]
        assert updates[-1].state == "final", updates[-1]

    lists = [await seconds(partial(list_page, client)) for _ in range(LISTS_A_ROUND)]
    return lists, await seconds(reply)


async def _start(indexed: Gateway, corpus: Corpus) -> Figure:
    without = Gateway(indexed.state.with_name("no-search"), corpus.home, CODEX)
    without.configure(sessionCatalog={"contentSearch": False})

    async def first_page(gateway: Gateway) -> None:
        await list_page(await gateway.start())

    async def stop() -> None:
        await indexed.stop()
        await without.stop()

    name = f"{footprint.START}, beside a gateway with search off"
    sides = partial(first_page, indexed), partial(first_page, without)
    try:
        return await compare(name, *sides, samples=STARTS, goal=1, before_each=stop)
    finally:
        await stop()
