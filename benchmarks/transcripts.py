"""Reading a short thread whole, and paging back through a long one in each of Codex's formats."""

from collections.abc import AsyncIterator

from benchmarks.figures import Figure, Work, compare
from benchmarks.rig import Rig
from pilothouse import Client
from pilothouse.protocol.catalog import CATALOG_ID, LOCAL_HOST_ID
from tests.kit.codex import OtherCodex

SAMPLES = 40
SHORT_SAMPLES = 200
SHORT_ITEMS = 6
TURNS = 20
ITEMS = 2 * TURNS  # A prompt and a reply.


async def measure(rig: Rig) -> AsyncIterator[Figure]:
    ids = iter(rig.corpus.short_ids)  # Each call reads a thread that neither side has read.

    async def read_whole() -> None:
        transcript = await rig.client.read_thread(next(ids))
        assert len(transcript.items) == SHORT_ITEMS
        assert not transcript.next_cursor

    async def direct_read() -> None:
        page = await rig.codex.call("thread/turns/list", threadId=next(ids), itemsView="full")
        assert sum(len(turn["items"]) for turn in page["data"]) == SHORT_ITEMS

    name = "A short thread's whole transcript"
    yield await compare(name, read_whole, direct_read, samples=SHORT_SAMPLES, goal=1.2)
    for mode, thread_id in rig.corpus.long_ids.items():
        stored = await rig.codex.call("thread/read", threadId=thread_id)
        assert stored["thread"]["historyMode"] == mode
        pages = pager(rig.client, thread_id), direct_pager(rig.codex, thread_id)
        yield await compare(f"A transcript page, {mode}", *pages, samples=SAMPLES, goal=2.5)


def pager(client: Client, thread_id: str) -> Work:
    """Each call reads the next page, so that no cache can answer it."""
    params = {"catalogId": CATALOG_ID, "hostId": LOCAL_HOST_ID, "threadId": thread_id}

    async def read() -> None:
        missing = ITEMS
        while missing:  # Of a legacy thread, OpenClaw gives one turn a call.
            page = await client.call("sessions.catalog.read", params | {"limit": missing})
            missing -= len(page["items"])
            params["cursor"] = page["nextCursor"]

    return read


def direct_pager(codex: OtherCodex, thread_id: str) -> Work:
    params = {"threadId": thread_id, "limit": TURNS, "itemsView": "full"}

    async def read() -> None:
        page = await codex.call("thread/turns/list", **params)
        assert sum(len(turn["items"]) for turn in page["data"]) == ITEMS
        params["cursor"] = page["nextCursor"]

    return read
