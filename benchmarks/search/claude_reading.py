"""A page of a giant session of Claude Code, and what it costs a gateway to have none."""

import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random
from statistics import mean

from benchmarks import catalog, home
from benchmarks.figures import Figure, Work, compare, in_turns, ratio, seconds
from benchmarks.footprint import until_quiet
from benchmarks.rig import list_page, open_rig
from benchmarks.search.claude_files import KeptSession
from benchmarks.search.corpus import Corpus
from benchmarks.search.engines import Pilothouse
from benchmarks.search.texts import Texts
from pilothouse import Client
from pilothouse.demo.home import ScratchHome
from pilothouse.protocol.catalog import LOCAL_HOST_ID

MEGABYTES = 100, 1
ITEMS = 20
PAGES = 100
LISTS = 500
CODEX_THREADS = 1_000


async def measure(scratch: Path, model_url: str) -> AsyncIterator[Figure]:
    corpus = Corpus(ScratchHome(scratch / "giants", model_url).path, [], [], is_claudes=True)
    texts = Texts(Random(0))
    shapes = {
        name: [_store(corpus.claude_home, texts, size, is_one_turn) for size in MEGABYTES]
        for name, is_one_turn in (("many turns", False), ("one turn", True))
    }
    async with Pilothouse.serve(corpus, scratch / "reading") as ours:
        await ours.settle()
        for shape, ids in shapes.items():
            pagers = [_pager(ours.client, thread_id) for thread_id in ids]
            first = 1000 * await seconds(pagers[0])
            name = f"A page of {MEGABYTES[0]} MB, beside one of {MEGABYTES[1]} MB, in {shape}"
            both = await in_turns(*pagers, samples=PAGES)
            figure = ratio(name, *both, goal=2)
            # A page is quick or slow by whether it begins another part of the file.
            means = " against ".join(f"{1000 * mean(each):.1f} ms" for each in both)
            yield replace(figure, detail=f"{figure.detail}; means {means}")
            yield Figure("Its first page since the gateway started", first, "ms")
    yield await _with_none(scratch, model_url)


def _store(folder: Path, texts: Texts, megabytes: int, is_one_turn: bool) -> str:
    session = KeptSession(folder, folder / "project", int(time.time()) - 10**6, texts.instructions)
    session.converse([texts.exchange()])
    while session.size < megabytes * 10**6:
        exchange = texts.exchange()
        if is_one_turn:
            for command in exchange.work:
                session.run(command)
        else:
            session.converse([exchange])
    session.save()
    return session.id


def _pager(client: Client, thread_id: str) -> Work:
    """Each call reads the next page, and after the oldest the newest again."""
    params = {"catalogId": "claude", "hostId": LOCAL_HOST_ID, "threadId": thread_id}
    onward = {}

    async def read() -> None:
        nonlocal onward
        missing = ITEMS
        while missing:
            page = await client.call("sessions.catalog.read", params | onward | {"limit": missing})
            missing -= len(page["items"])
            onward = {"cursor": page["nextCursor"]} if "nextCursor" in page else {}

    return read


async def _with_none(scratch: Path, model_url: str) -> Figure:
    corpus = home.obtain(scratch / "codex", model_url, CODEX_THREADS)
    async with AsyncExitStack() as stack:
        usual, off = [
            await stack.enter_async_context(open_rig(corpus, scratch / name))
            for name in ("usual", "off")
        ]
        await off.gateway.reconfigure({"claude": {"enabled": False}})
        for rig in (usual, off):
            await until_quiet(rig.gateway.process.pid)
        name = f"{catalog.LIST} with no Claude Code, beside a gateway with `claude.enabled` off"
        lists = (partial(list_page, rig.client) for rig in (usual, off))
        return await compare(name, *lists, samples=LISTS, goal=1)
