"""Listing and searching titles, while in use and as the first call after a pause."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from itertools import count

from benchmarks.figures import Figure, Work, compare
from benchmarks.home import Corpus, title
from benchmarks.rig import ROWS, Rig, list_page
from pilothouse import Client
from tests.kit.codex import OtherCodex
from tests.kit.gateway import eventually

LIST = f"A list of {ROWS}"
SEARCH = "A search for a title"
SAMPLES = 300
SEARCH_SAMPLES = 100
PAUSED_SAMPLES = 5
PAUSE_SECONDS = 2
KEYSTROKE_SECONDS = 0.05
_LONGEST_SWEEP_SECONDS = 600


async def measure(rig: Rig) -> AsyncIterator[Figure]:
    client, direct = rig.client, partial(direct_list, rig.codex)
    search, names = searcher(rig.corpus), map("Renamed {}".format, count())

    async def pause(change: Work | None) -> None:
        """Leave the gateway with no client, as between two commands."""
        nonlocal client
        await rig.gateway.disconnect_clients()
        if change:
            await change()
        await asyncio.sleep(PAUSE_SECONDS)
        client = await rig.gateway.connect()

    async def make_thread() -> None:
        await rig.codex.converse(rig.corpus.project, "Something new")

    async def rename() -> None:
        await rig.codex.call(
            "thread/name/set", threadId=rig.corpus.long_ids["paginated"], name=next(names)
        )

    yield await compare(LIST, partial(list_page, client), direct, samples=SAMPLES, goal=0.15)
    yield await compare(
        "A list of 1", partial(client.list_threads, limit=1), direct, samples=SAMPLES
    )
    yield await compare_searches(partial(search, client), direct, goal=0.5)
    for name, work, change, goal in (
        ("That search, first after a pause", search, None, 1),
        ("That search, first after a pause and a new thread", search, make_thread, 1),
        ("A list, first after a pause and a new thread", list_page, make_thread, None),
        ("That search, first after a pause and a rename", search, rename, None),
    ):
        yield await compare(
            name,
            lambda work=work: work(client),
            direct,
            samples=PAUSED_SAMPLES,
            goal=goal,
            before_each=partial(pause, change),
        )


async def compare_searches(ours: Work, baseline: Work, goal: float | None = None) -> Figure:
    """The wait keeps what one side does after its answer out of the other's sample."""
    wait = partial(asyncio.sleep, KEYSTROKE_SECONDS)
    return await compare(
        SEARCH, ours, baseline, samples=SEARCH_SAMPLES, goal=goal, before_each=wait
    )


def searcher(corpus: Corpus) -> Callable[[Client], Awaitable[None]]:
    """Each call looks for an old thread that no call before it has found."""
    numbers = count(1)

    async def search(client: Client) -> None:
        number = next(numbers)

        async def is_complete() -> bool:
            (host,) = await client.list_threads(search=title(number))
            found = [row.thread_id for row in host.sessions]
            assert host.indexing or found == [corpus.short_ids[number]], host
            return not host.indexing

        await eventually(is_complete, _LONGEST_SWEEP_SECONDS)

    return search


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
