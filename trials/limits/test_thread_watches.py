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
