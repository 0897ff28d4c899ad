"""Paging back through a long thread, in each of Codex's two formats."""

from collections.abc import AsyncIterator

from benchmarks.figures import Figure, compare
from benchmarks.rig import Rig

SAMPLES = 40
TURNS = 20
ITEMS = 2 * TURNS  # A prompt and a reply.


async def measure(rig: Rig) -> AsyncIterator[Figure]:
    for mode, thread_id in rig.corpus.long_ids.items():
        stored = await rig.codex.call("thread/read", threadId=thread_id)
        assert stored["thread"]["historyMode"] == mode
        yield await _page_back(rig, thread_id, f"A transcript page, {mode}")


async def _page_back(rig: Rig, thread_id: str, name: str) -> Figure:
    """Each sample is the next page, so that no cache can answer it."""
    our_cursor = direct_cursor = None

    async def ours() -> None:
        nonlocal our_cursor
        page = await rig.client.read_thread(thread_id, limit=ITEMS, cursor=our_cursor)
        assert len(page.items) == ITEMS
        our_cursor = page.next_cursor

    async def direct() -> None:
        nonlocal direct_cursor
        page = await rig.codex.call(
            "thread/turns/list",
            threadId=thread_id,
            limit=TURNS,
            cursor=direct_cursor,
            itemsView="full",
        )
        assert sum(len(turn["items"]) for turn in page["data"]) == ITEMS
        direct_cursor = page["nextCursor"]

    return await compare(name, ours, direct, samples=SAMPLES, goal=2.5)
