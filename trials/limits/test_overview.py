"""How many sessions the inbox, a tree and a batch take in."""

import uuid

import pytest

from pilothouse.demo.home import Exchange
from pilothouse.protocol.shape import MIB
from pilothouse.protocol.tidy import Place, Rule
from tests.acceptance.test_replies import busy
from tests.conftest import other
from tests.kit.steps import listed, refused
from trials.limits.caps import capped
from trials.limits.stated import STATED
from trials.limits.test_search import new_session
from trials.limits.test_threads import serving
from trials.limits.test_transcripts import untapped

__all__ = ["new_session", "other", "untapped"]

pytestmark = pytest.mark.timeout(600)


async def test_the_start_of_a_last_reply(untapped, store, new_session):
    limit = STATED["The start of a last reply"]
    for size in (limit, limit + 1, limit * 10_000):
        store(Exchange("Look", "é" * size))
        new_session().say("Look").reply("é" * size)
    async with serving(untapped) as client:
        sessions = (await client.overview()).sessions
        assert [each.last_reply for each in sessions] == ["é" * limit] * 6


@pytest.mark.parametrize("agent", ["Codex", "Claude Code"])
@pytest.mark.parametrize("times", [1, 5])
async def test_sub_agents_in_a_tree(times, agent, untapped, store, new_session):
    limit = STATED["Sub-agents in a session's tree"]
    names = [f"Agent {number}" for number in range(limit * times)]
    root = store() if agent == "Codex" else new_session().say("Spawn")
    for name in names:
        if agent == "Codex":
            spawn = {"parent_thread_id": root.id, "depth": 1, "agent_nickname": name}
            store(source={"subagent": {"thread_spawn": spawn}})
        else:
            root.sub_agent(name, "Done")
    async with serving(untapped) as client:
        agents = await client.list_sub_agents(root.id)
    assert [(a.name, a.parent_thread_id) for a in agents] == [(n, root.id) for n in names[-limit:]]


async def test_sessions_that_the_inbox_looks_through(untapped, store):
    limit = STATED["Sessions of one machine that the inbox looks through"]
    ahead = 4_000_000_000  # What is older than the gateway's first start counts as read.
    ids = [store(at=ahead + 60 * number).id for number in range(limit * 3)][::-1]
    async with serving(untapped, seconds=120) as client:
        await client.mark_thread(ids[-1], unread=True)
        pages = [await client.overview(inbox=True, limit=1000)]
        while pages[-1].next_cursor:
            pages.append(await client.overview(inbox=True, cursor=pages[-1].next_cursor))
    shown = [each.thread_id for page in pages for each in page.sessions]
    assert (shown[:limit], shown[-1]) == (ids[:limit], ids[-1])
    assert len(shown) <= limit + STATED["Rows for each machine"]


async def test_sessions_archived_together(untapped, store):
    limit, beyond = STATED["Sessions archived or restored together"], 500
    small = [store().id for _ in range(beyond)]
    large = [store("Larger " * 100).id for _ in range(limit)]
    async with serving(untapped, seconds=480) as client:  # Nearly all of it is Codex's time.
        for count in (limit + 1, limit * 10):
            with refused("BAD_PARAMS", f"<= {limit}\\b"):
                await client.preview_batch([Place(thread_id=str(uuid.uuid4()))] * count)
        preview = await client.preview_batch(Rule())
        assert {step.session.thread_id for step in preview.steps} == set(large)
        assert str(beyond) in " ".join(preview.notices)

        await client.start_batch(preview.id, confirm_no_other_runner=True)
        assert (await client.wait_for_batch(preview.id)).done.sessions == limit
        assert await listed(client, limit=1) == small[-1:]
        undo = await client.undo_batch(preview.id)
        assert (await client.wait_for_batch(undo.id)).done.sessions == limit
        assert (await client.measure_disk()).fitting.sessions == limit + beyond


async def test_previews_and_batches_that_are_kept(untapped, source):
    waiting, kept = STATED["Previews that wait to be started"], STATED["Batches kept for undoing"]
    places = [Place(thread_id=source.id)]
    async with serving(untapped, seconds=180) as client:
        previews = [await client.preview_batch(places) for _ in range(waiting * 5)]
        with refused("NOT_FOUND"):
            await client.start_batch(previews[-waiting - 1].id, confirm_no_other_runner=True)
        batches = [await client.start_batch(previews[-waiting].id, confirm_no_other_runner=True)]
        while (await client.wait_for_batch(batches[-1].id)).done.sessions and len(batches) <= kept:
            action = "restore" if len(batches) % 2 else "archive"
            preview = await client.preview_batch(places, action=action)
            batches.append(await client.start_batch(preview.id, confirm_no_other_runner=True))
        ids = [each.id for each in await client.list_batches(limit=1000)]
        assert (len(ids), ids) == (kept, [each.id for each in batches[:0:-1]])
        await client.unarchive_thread(source.id)
        assert await listed(client) == [source.id]


async def test_replies_that_wait(gateway, client, source, other):
    limit = STATED["Replies that wait for one session"]
    await busy(other, source.id)
    async with capped(gateway):
        ids = [await client.reply_to_thread(source.id, f"Reply {n}") for n in range(limit)]
        for _ in range(limit * 5):
            with refused("QUEUE_FULL", str(limit)):
                await client.reply_to_thread(source.id, "One more")
        for _ in range(50):
            await client.withdraw_reply(source.id, ids[-1])
            ids.append(await client.reply_to_thread(source.id, "Changed my mind"))
        replies = await client.list_replies(source.id)
    assert [reply.id for reply in replies] == ids[-50:]


async def test_the_longest_replies_that_wait(untapped, client, source, other):
    limit, message = STATED["Replies that wait for one session"], "é" * STATED["A message"]
    await busy(other, source.id)
    async with capped(untapped, seconds=90):
        ids = [await client.reply_to_thread(source.id, message) for _ in range(limit)]
        replies = await client.list_replies(source.id)
    fitting = 8 * MIB // len(message.encode())
    assert [(reply.id, reply.message) for reply in replies] == [
        (i, message) for i in ids[-fitting:]
    ]
