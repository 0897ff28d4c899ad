"""What each area is given: a gateway of its own, and a second App Server to ask directly."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.home import OLDEST_TITLE, Corpus
from pilothouse import Client
from tests.kit.codex import CODEX, OtherCodex
from tests.kit.gateway import Gateway, eventually

ROWS = 50
_LONGEST_SWEEP_SECONDS = 600
_BETWEEN_SEARCHES_SECONDS = 0.2


@dataclass(frozen=True)
class Rig:
    corpus: Corpus
    gateway: Gateway
    client: Client
    codex: OtherCodex


@asynccontextmanager
async def open_rig(corpus: Corpus, state: Path) -> AsyncIterator[Rig]:
    async with AsyncExitStack() as stack:
        codex = await OtherCodex.start(corpus.home)
        stack.push_async_callback(codex.close)
        gateway = Gateway(state, corpus.home, CODEX)
        stack.push_async_callback(gateway.stop)
        client = await gateway.start()
        await until_indexed(client, corpus)  # Else the gateway's first sweep would slow both sides.
        await eventually(partial(_has_search_index, client), _LONGEST_SWEEP_SECONDS)
        yield Rig(corpus, gateway, client, codex)


async def list_page(client: Client) -> None:
    (host,) = await client.list_threads(limit=ROWS)
    assert len(host.sessions) == ROWS, host.error


async def finds_oldest(client: Client, corpus: Corpus) -> bool:
    (host,) = await client.list_threads(search=OLDEST_TITLE)
    return [row.thread_id for row in host.sessions] == corpus.short_ids[:1]


async def until_indexed(client: Client, corpus: Corpus) -> None:
    await eventually(lambda: finds_oldest(client, corpus), _LONGEST_SWEEP_SECONDS)


async def _has_search_index(client: Client) -> bool:
    await asyncio.sleep(_BETWEEN_SEARCHES_SECONDS)
    (host,) = await client.search_threads(OLDEST_TITLE)
    assert not host.error, host.error
    return not host.indexing
