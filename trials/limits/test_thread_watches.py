"""How many sessions may be watched."""

import asyncio

import pytest

from pilothouse import RefusedError
from trials.limits.stated import STATED
from trials.limits.test_threads import serving

LIMIT = STATED["Watched sessions"]
AT_ONCE = STATED["Calls in progress"] - 1


@pytest.fixture
def running(store, tap):
    """Stored threads that pass for running, as so many real turns would swamp the machine."""
    active = {"type": "active", "activeFlags": []}
    tap.edit("thread/read", lambda result: result["thread"].update(status=active))
    return [store() for _ in range(LIMIT * 2)]


async def refusals(client, threads):
    slots = asyncio.Semaphore(AT_ONCE)

    async def refusal(thread):
        try:
            async with slots:
                await client.watch_thread(thread.id)
        except RefusedError as error:
            return error.reason

    return list(filter(None, await asyncio.gather(*map(refusal, threads))))


async def count_watches(client):
    return len((await client.call("sessions.catalog.watches"))["watches"])


async def test_watched_sessions(gateway, running):
    async with serving(gateway, seconds=60) as client:
        assert await refusals(client, running[:LIMIT]) == []
        assert await refusals(client, running[LIMIT:]) == ["RATE_LIMITED"] * LIMIT
        await client.watch_thread(running[0].id, watching=False)
        await client.watch_thread(running[-1].id)
        assert await count_watches(client) == LIMIT


async def test_watches_that_race_for_the_last_place(gateway, running):
    async with serving(gateway, seconds=60) as client:
        assert await refusals(client, running[: LIMIT - 1]) == []
        refused = await refusals(client, running[-AT_ONCE:])
        assert await count_watches(client) == LIMIT
        assert refused == ["RATE_LIMITED"] * (AT_ONCE - 1)


async def test_a_new_watch_costs_no_more_for_those_before_it(gateway, running, tap):
    async with serving(gateway, seconds=60) as client:
        for count, thread in enumerate(running[:LIMIT], start=1):
            await client.watch_thread(thread.id)
            # A few times over, as all are looked at again every so often.
            assert len(tap.sent("thread/read")) <= 10 * count
