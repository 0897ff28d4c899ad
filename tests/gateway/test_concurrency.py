import asyncio
import itertools
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from pilothouse.catalog import concurrency
from pilothouse.catalog.fleet import Fleet
from pilothouse.catalog.viewers import Viewers
from pilothouse.host.interfaces import ListQuery, RowPage
from pilothouse.host.registry import Hosts
from pilothouse.protocol.catalog import LOCAL_HOST_ID


class SlowHost:
    """Its answer is the number of the question, and comes when the test lets it."""

    def __init__(self):
        self.asked = asyncio.Queue()
        self._numbers = itertools.count(1)

    async def ask(self, *_):
        number, may_answer = next(self._numbers), asyncio.Event()
        self.asked.put_nowait(may_answer)
        await may_answer.wait()
        return number


@pytest.fixture
def patient(monkeypatch):
    monkeypatch.setattr(concurrency, "_PATIENCE_SECONDS", None)


async def test_those_who_come_during_a_question_share_the_next_answer(patient):
    sharing, host = concurrency.Coalescer(), SlowHost()
    first = sharing.answer("rows", host.ask)
    under_way = await host.asked.get()
    later = [sharing.answer("rows", host.ask) for _ in range(3)]
    other = sharing.answer("other rows", host.ask)

    (await host.asked.get()).set()
    assert await other == 2
    under_way.set()
    (await host.asked.get()).set()

    assert await asyncio.gather(first, *later) == [1, 3, 3, 3]


async def test_during_a_rest_nobody_is_given_an_old_answer_and_all_share_the_next():
    sharing, numbers = concurrency.Throttle(), itertools.count(1)

    async def ask():
        return next(numbers)

    assert await sharing.answer("tail", ask, 0.05) == 1
    early = sharing.answer("tail", ask, 0.05)
    await asyncio.sleep(0)  # With no rest, it would have been asked by now.
    assert await asyncio.gather(early, sharing.answer("tail", ask, 0.05)) == [2, 2]


@pytest.mark.parametrize("kind", ["gateway", "node"])
async def test_a_crowd_that_lists_a_host_together_asks_it_once(kind):
    asked = []

    async def list_rows(query):
        asked.append(query.limit)
        return RowPage([], "more")

    host = SimpleNamespace(host_id=LOCAL_HOST_ID, label="Here", kind=kind, list_rows=list_rows)
    host.catalog_ids = ["codex"]
    fleet, queries = (
        Fleet(Hosts(host, host), None, None),
        50 * [ListQuery(limit=5), ListQuery(limit=50)],
    )

    lists = await asyncio.gather(*(fleet.pages(each, None, {}, lambda _: None) for each in queries))

    assert asked == [5, 50]
    assert {each.hosts[0].next_cursor for each in lists} == {"more"}


async def test_a_silent_host_holds_up_neither_the_next_question_nor_a_place(monkeypatch):
    monkeypatch.setattr(concurrency, "_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(concurrency, "_MOST_AT_ONCE", 1)
    sharing, host = concurrency.Coalescer(), SlowHost()

    async def ask(_):
        return await sharing.answer("rows", host.ask)

    listing = asyncio.create_task(concurrency.Limiter().map(ask, "ab"))
    for may_answer in [await host.asked.get(), await host.asked.get()]:
        may_answer.set()

    assert await listing == [1, 2]


async def test_all_lists_together_ask_only_so_many_hosts_at_once(patient, monkeypatch):
    monkeypatch.setattr(concurrency, "_MOST_AT_ONCE", 2)
    pacing, host = concurrency.Limiter(), SlowHost()
    lists = asyncio.gather(pacing.map(host.ask, "abc"), pacing.map(host.ask, "abc"))

    for _ in range(3):
        under_way = [await host.asked.get(), await host.asked.get()]
        assert host.asked.empty()
        for may_answer in under_way:
            may_answer.set()

    assert await lists == [[1, 2, 3], [4, 5, 6]]


async def test_nodes_that_change_together_are_told_in_turn_and_this_machine_at_once():
    local = SimpleNamespace(host_id=LOCAL_HOST_ID, following=nullcontext)
    hosts, told = Hosts(local, local), asyncio.Queue()
    Viewers(hosts).subscribed("a page", told.put_nowait)

    for host_id in ("node:a", "node:b", "node:c", "node:b", LOCAL_HOST_ID):
        hosts.add(SimpleNamespace(host_id=host_id, following=nullcontext))

    assert [await told.get() for _ in range(4)] == ["node:a", LOCAL_HOST_ID, "node:b", "node:c"]
