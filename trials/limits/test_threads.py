"""How many threads are listed and archived, and how much of their titles is kept."""

from contextlib import asynccontextmanager

import pytest

from tests.kit.gateway import eventually
from tests.kit.steps import listed, refused, rows
from trials.limits.caps import capped
from trials.limits.stated import STATED


@asynccontextmanager
async def serving(gateway, **caps):
    """Give a client under the caps, once Codex and the gateway have indexed the home."""
    await gateway.start()
    client = await gateway.connect(timeout=100)  # The caps are what limits a trial's time.

    async def is_indexed():
        (host,) = await client.list_threads(search="no such title")
        return not (host.error or host.indexing)

    await eventually(is_indexed, seconds=60)
    async with capped(gateway, **caps):
        yield client


def image(size):
    return "data:image/png;base64,".ljust(size, "A")


def steps(count):
    return [f"Step {n}" for n in range(count)]


async def test_a_title(gateway, store):
    of_name, of_prompt, titles = STATED["A title"], 80, {}
    for limit, titled in ((of_name, lambda text: store(name=text)), (of_prompt, store)):
        for size in (limit, limit + 1, limit * 2000):
            titles[titled("é" * size).id] = "é" * limit
    async with serving(gateway) as client:
        assert {row.thread_id: row.name for row in await rows(client)} == titles


@pytest.mark.parametrize("times", [1, 4])
async def test_folders_offered_as_filters(times, gateway, store, project):
    limit = STATED["Folders offered as filters"]
    folders = [str(project / str(n)) for n in range(limit * times)]
    for folder in folders:
        store(cwd=folder)
    async with serving(gateway) as client:
        answer = await client.call("sessions.catalog.list", {"withFolders": True})
        assert answer["catalogs"][0]["hosts"][0]["folders"] == folders[::-1][:limit]


async def test_sub_agents_of_a_thread_to_archive(gateway, source, tap):
    limit = STATED["Sub-agents of a session to archive"]

    async def archive(count):
        """Codex would take minutes to index so many real ones."""

        def page(params):
            start = int(params.get("cursor", 0))
            end = min(start + params["limit"], count)
            data = [{"id": f"agent-{n}", "status": {"type": "idle"}} for n in range(start, end)]
            return {"result": {"data": data, "nextCursor": str(end) if end < count else None}}

        tap.answer("thread/list", lambda params: "ancestorThreadId" in params and page(params))
        await client.archive_thread(
            source.id, confirm_no_other_runner=True, include_descendants=True
        )

    async with serving(gateway) as client:
        for count in (limit + 1, limit * 1000):
            with refused("DESCENDANTS_UNVERIFIED"):
                await archive(count)
        assert await listed(client) == [source.id]
        await archive(limit)
        assert await listed(client) == []
