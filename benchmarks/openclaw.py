"""The real OpenClaw on the same home, with the same Codex, against the same baselines."""

import asyncio
import time
import uuid
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import psutil

from benchmarks import branching, catalog, commands, footprint, transcripts
from benchmarks.figures import Figure, compare, seconds
from benchmarks.home import Corpus
from benchmarks.rig import ROWS, finds_oldest, list_page
from interop.installation import Installation
from interop.isolation import keep_only_loopback
from interop.openclaw import OpenClaw
from pilothouse import Client, ConnectionFailedError, RefusedError
from pilothouse.protocol.catalog import CATALOG_ID, LOCAL_HOST_ID
from tests.kit.codex import CODEX, OtherCodex
from tests.kit.gateway import eventually
from tests.kit.wire import open_wire

MOST_THREADS = 10_000
PORT = 18789  # Its default, and free in our namespace.
URL = f"ws://127.0.0.1:{PORT}"
PATIENCE_SECONDS = 300
LIST_SAMPLES = 100
SLOW_SAMPLES = 10
COMMAND_SAMPLES = 1  # A call takes many seconds.


def install(scratch: Path) -> Installation:
    """From here on this process has only loopback, so OpenClaw can call nobody."""
    installation = Installation()
    installation.download()
    keep_only_loopback()
    installation.prepare(scratch)
    return installation


async def measure(
    installation: Installation, corpus: Corpus, folder: Path, model_url: str
) -> AsyncIterator[Figure]:
    async with AsyncExitStack() as stack:
        codex = await OtherCodex.start(corpus.home)
        stack.push_async_callback(codex.close)
        openclaw = OpenClaw(installation, folder, corpus.home, _settings(model_url))
        stack.push_async_callback(openclaw.close)
        began = time.perf_counter()
        await openclaw.serve("gateway", "run", "--bind", "loopback", "--port", str(PORT))
        await eventually(partial(_lists, openclaw), PATIENCE_SECONDS)
        yield Figure(footprint.START, time.perf_counter() - began, "s", detail="1 sample")
        async for figure in _in_use(openclaw, codex, corpus):
            yield replace(figure, goal=None)
        own = psutil.Process(openclaw.pid).memory_info().rss / footprint.MIB
        yield Figure(footprint.MEMORY, own, "MiB")
        share = await footprint.processor_share(openclaw.pid)
        yield Figure(footprint.IDLE, share, "% of a core", detail="just after that work")


async def _in_use(openclaw: OpenClaw, codex: OtherCodex, corpus: Corpus) -> AsyncIterator[Figure]:
    direct = partial(catalog.direct_list, codex)
    async with _client(openclaw) as client:
        found = partial(finds_oldest, client, corpus)
        indexing = await seconds(partial(eventually, found, PATIENCE_SECONDS))
        yield Figure("From then until a search finds the oldest title", indexing, "s")
        listing, search = partial(list_page, client), partial(catalog.searcher(corpus), client)
        yield await compare(catalog.LIST, listing, direct, samples=LIST_SAMPLES)
        yield await catalog.compare_searches(search, direct)
        for mode, thread_id in corpus.long_ids.items():
            pages = transcripts.pager(client, thread_id), transcripts.direct_pager(codex, thread_id)
            yield await compare(f"A transcript page, {mode}", *pages, samples=SLOW_SAMPLES)
        async with open_wire(SimpleNamespace(url=URL)) as wire:
            login = {"id": "cli", "version": "1", "platform": "linux", "mode": "cli"}
            assert (hello := await wire.log_in(openclaw.token, client=login))["ok"], hello
            reply = partial(_first_reply, client, wire)
            plain, _ = await branching.of_messages(reply, codex, corpus, SLOW_SAMPLES)
            yield plain

    async def sessions() -> None:
        outcome = await openclaw.cli("codex", "sessions")
        assert outcome.out.count("\n") > ROWS, outcome.err

    yield await compare(commands.LIST, sessions, commands.bare_python, samples=COMMAND_SAMPLES)


def _settings(model_url: str) -> dict[str, object]:
    scripted = {
        "baseUrl": f"{model_url}/v1",
        "apiKey": "none",
        "api": "openai-responses",
        "models": [{"id": "scripted-1", "name": "Scripted"}],
    }
    return {
        "models": {"providers": {"scripted": scripted}},
        "agents": {"defaults": {"model": {"primary": "scripted/scripted-1"}}},
        "plugins": {"entries": {"codex": {"config": {"appServer": {"command": CODEX}}}}},
    }


def _client(openclaw: OpenClaw) -> Client:
    return Client(URL, openclaw.token, timeout=PATIENCE_SECONDS)


async def _lists(openclaw: OpenClaw) -> bool:
    await asyncio.sleep(0.2)
    with suppress(ConnectionFailedError, RefusedError):
        async with _client(openclaw) as client:
            return any(len(host.sessions) == ROWS for host in await client.list_threads(limit=ROWS))
    return False


async def _first_reply(client: Client, wire, source_id: str) -> None:
    source = {"catalogId": CATALOG_ID, "hostId": LOCAL_HOST_ID, "threadId": source_id}
    key = (await client.call("sessions.catalog.continue", source))["sessionKey"]
    run_id = uuid.uuid4().hex
    sent = await wire.call(
        "chat.send", sessionKey=key, message=branching.PROMPT, idempotencyKey=run_id
    )
    assert sent["ok"], sent
    while True:
        update = await wire.event("chat")
        if update["runId"] == run_id and update["state"] in ("final", "aborted", "error"):
            assert update["state"] == "final", update
            return
