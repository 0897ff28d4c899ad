import random

import pytest

from pilothouse.host.catalog import LocalCatalog
from pilothouse.host.cursors import Cursors
from pilothouse.host.interfaces import ListQuery
from pilothouse.protocol.catalog import ThreadRef
from pilothouse.protocol.methods.operations import Create
from tests.kit.agent import Agent
from tests.kit.steps import refused


@pytest.fixture
async def catalog(host, tmp_path):
    await host.homes.set_further([Agent(name, tmp_path / name) for name in ("work", "old")])
    parts = host.config, host.homes, host.bindings, host.runner.drift
    return LocalCatalog("Laptop", *parts, Cursors(b"key"), host.tasks, True, host.runner.projects)


@pytest.mark.parametrize("limit", [1, 3, 7])
async def test_each_row_of_each_home_comes_once_though_a_home_fails_for_a_page(
    host, catalog, project, limit
):
    chance, homes = random.Random(limit), list(host.homes)
    for number in range(12):
        for home in chance.sample(homes, chance.randint(1, 3)):
            home.store(f"thread-{number}", project, at=number // 3)
    pages = [await catalog.list_rows(ListQuery(limit))]

    homes[1].fail("select")
    pages.append(await catalog.list_rows(ListQuery(limit, cursor=pages[0].next_cursor)))
    homes[1].before.clear()
    while cursor := pages[-1].next_cursor:
        pages.append(await catalog.list_rows(ListQuery(limit, cursor=cursor)))

    assert [home.id for home in pages[1].homes if home.error] == ["work"]
    assert sorted(
        (row.source_home_id, row.thread_id) for page in pages for row in page.rows
    ) == sorted((home.id, thread_id) for home in homes for thread_id in home.index.ids())


async def test_a_host_fails_only_when_every_home_does(host, catalog):
    for home in host.homes:
        home.fail("select")

    with refused("CODEX_REFUSED", "In the Codex home Default"):
        await catalog.list_rows(ListQuery(10))


async def test_a_home_that_is_down_or_removed_is_never_taken_for_another(host, catalog, project):
    homes, work = host.homes, host.homes.get("work")
    work.store("source", project)
    work.fail("thread")

    with refused("AMBIGUOUS_ID"):
        await homes.holding(ThreadRef("source"))
    with refused("CODEX_REFUSED", "In the Codex home Work"):
        await homes.holding(ThreadRef("unlisted"))

    await homes.set_further([])
    assert await homes.holding(ThreadRef("source", "made up")) is homes.default
    with refused("NOT_FOUND"):
        await homes.holding(ThreadRef("source", "work"))
    with refused("NOT_FOUND"):
        await host.perform(Create(supervised=True, source_home_id="made up"))
