"""The overview's own rules, on made-up hosts."""

import asyncio
import math
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pilothouse.agents.titles import reply_start
from pilothouse.catalog.marks import MarkStore
from pilothouse.errors import Reason, RefusedError
from pilothouse.host.interfaces import RowPage
from pilothouse.overview import feeds, paging
from pilothouse.overview.feeds import Feeds, Filter, refresh_all
from pilothouse.overview.listing import Listing
from pilothouse.overview.sessions import Rules
from pilothouse.protocol import projects
from pilothouse.protocol.catalog import Row
from pilothouse.protocol.methods.overview import ListSessions
from pilothouse.protocol.overview import Session
from pilothouse.tasks import Tasks


def session(number, at, family):
    project = projects.of_folder("/work")
    marks = {"unread": False, "pinned": False, "tags": []}
    place = {"catalog_id": "codex", "host_id": "here", "session_key": str(number)}
    return Session(**place, **marks, project=project, state="unknown", active_at=at, family=family)


@given(st.lists(st.tuples(st.integers(0, 5), st.sampled_from("abcdef"))), st.integers(1, 4))
def test_pages_of_any_size_give_each_session_once_and_each_family_together(drawn, limit):
    every = [session(number, *each) for number, each in enumerate(drawn)]
    every.sort(key=paging.position_of, reverse=True)
    members = {each.family: [s for s in every if s.family == each.family] for each in every}
    paged, after = [], None
    while not paged or after:
        lists = [[(paging.position_of(s), s) for s in every[start::2]] for start in (0, 1)]
        page, after = paging.cut(paging.merge(lists, limit, after), members, limit, after)
        assert len(page) <= limit
        paged.append(page)

    assert [each for page in paged for each in page] == [s for f in members.values() for s in f]


@pytest.mark.parametrize(
    "remote",
    [
        "https://me:p@ss@Forge.example:8443/Team/Harbour.git/",
        "ssh://git@forge.example:22/team/harbour.git",
        " forge.example:/team/harbour\n",
        "https://forge.example/team/harbour?token=secret",
    ],
)
def test_clones_are_one_project_however_they_reach_their_remote(remote):
    project = projects.of_remote(remote)

    assert project.id == projects.of_remote("git@forge.example:team/harbour.git").id
    assert project.id != projects.of_remote("git@forge.example:other/harbour.git").id
    assert project.label.lower() == "harbour"


@pytest.mark.parametrize("path", ["/srv/harbour.git", "../a:b", r"C:\harbour", "file:///srv/a", ""])
def test_a_remote_that_is_a_path_names_no_project(path):
    assert projects.of_remote(path) is None


@pytest.fixture
async def node():
    async def list_rows(query):
        node.calls += 1
        await node.is_awake.wait()
        if node.refusal:
            raise RefusedError(node.refusal, "No.")
        start = int(query.cursor or 0)
        end = start + query.limit
        return RowPage(node.rows[start:end], str(end) if end < len(node.rows) else None)

    node = SimpleNamespace(host_id="node:1", kind="node", label="Server", list_rows=list_rows)
    node.catalog_ids = ["codex"]
    node.rows, node.calls, node.refusal = [row(at) for at in range(300, 0, -1)], 0, None
    node.is_awake, node.announced, tasks = asyncio.Event(), asyncio.Event(), Tasks()
    node.is_awake.set()
    node.feeds = Feeds(node.announced.set, tasks)
    node.feed = node.feeds.of(node, Filter())
    yield node
    node.feed.rest()
    await tasks.close()


def row(at, status="notLoaded"):
    return Row(str(at), status, False, True, True, recency_at=at)


async def changed(node):
    node.feed.outdate(with_tail=False)
    await asyncio.gather(*(refresh_all([node.feed], 10) for _ in range(50)))


async def test_a_change_costs_one_call_however_many_look_and_however_deep(node):
    await changed(node)
    await refresh_all([node.feed], 10)
    assert node.calls == 1
    await node.feed.deepen(100_000, deadline=math.inf)
    node.rows.insert(0, row(301))
    calls = node.calls

    await changed(node)

    assert (node.calls, node.feed.rows) == (calls + 1, node.rows[:251])
    del node.rows[200]
    await changed(node)
    assert node.feed.rows == node.rows[:50]


async def test_an_older_row_that_changed_along_with_a_new_one_does_not_stay(node, monkeypatch):
    monkeypatch.setattr(feeds, "_TAIL_GOOD_FOR_SECONDS", 0.2)
    await changed(node)
    await node.feed.deepen(100_000, deadline=math.inf)
    node.rows.insert(0, row(301))
    gone = node.rows.pop(200)

    await changed(node)

    if gone in node.feed.rows:
        await asyncio.wait_for(node.announced.wait(), 10)
    assert gone not in node.feed.rows


async def test_a_host_whose_pages_never_end_is_given_up(node, monkeypatch):
    async def list_rows(query):
        return RowPage(node.rows[:1], "b" if query.cursor == "a" else "a")

    node.list_rows = list_rows
    monkeypatch.setattr("pilothouse.overview.listing._DEEPENING_SECONDS", 0.05)
    rules = Rules(MarkStore(None, None, None), (), shows_replies=True)
    listing = Listing(ListSessions(), [node], [], rules, node.feeds, patience=10)

    sessions, (host,), onward = await asyncio.wait_for(listing.page(None), 10)

    assert ([each.thread_id for each in sessions], onward) == (["300"], None)
    assert "too long" in host.error.message


async def test_a_slow_host_is_announced_later_and_only_an_offline_one_keeps_its_rows(node):
    node.rows[0] = row(300, "active")
    node.is_awake.clear()
    await refresh_all([node.feed], 0)
    assert node.feed.state.loading
    node.is_awake.set()
    await node.announced.wait()
    assert node.feed.rows[0].is_running

    node.refusal = Reason.NODE_OFFLINE
    await changed(node)
    assert (len(node.feed.rows), node.feed.rows[0].is_running) == (50, False)
    node.refusal = Reason.POLICY_BLOCKED
    await changed(node)
    assert (node.feed.rows, node.feed.state.error.code) == ([], "POLICY_BLOCKED")


def test_the_start_of_a_reply_is_one_plain_line():
    assert reply_start("## Done\n\nUse **`a_b`**:\n```py\n2 * 3\n```") == "Done Use a_b: 2 * 3"
