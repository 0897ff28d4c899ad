import asyncio
from types import SimpleNamespace

from msgspec.structs import replace

from pilothouse.agents.codex.appserver.api import CLIENT_NAME, THREAD_SOURCE
from pilothouse.agents.codex.appserver.errors import CodexError
from pilothouse.agents.codex.appserver.native import Status, Thread
from pilothouse.agents.codex.home.indexer import Indexer
from pilothouse.tasks import Tasks, wait_for


async def test_threads_that_may_be_ours_are_asked_about_together_and_once():
    names = ("ours", "on a shared server", "unreadable")
    doubtful = {name: Thread(name, Status("notLoaded"), originator=CLIENT_NAME) for name in names}
    page = [*doubtful.values(), Thread("a terminal's", Status("notLoaded"))]
    asked, all_under_way = [], asyncio.Event()

    async def read_thread(thread_id):
        asked.append(thread_id)
        if len(asked) == len(names):
            all_under_way.set()
        await all_under_way.wait()
        if thread_id == "unreadable":
            raise CodexError("thread/read", "damaged")
        source = THREAD_SOURCE if thread_id == "ours" else None
        return replace(doubtful[thread_id], thread_source=source)

    codex = SimpleNamespace(read_thread=read_thread)
    indexer = Indexer(SimpleNamespace(endpoint=SimpleNamespace(managed=False)), Tasks())

    for _ in range(2):
        assert await wait_for(indexer.ours_among(codex, page), 20) == {"ours", "unreadable"}
    assert sorted(asked) == sorted([*names, "unreadable"])
