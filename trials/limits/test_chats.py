"""What a chat keeps, shows and lets wait."""

import asyncio
import sqlite3
from contextlib import closing

import msgspec
import pytest

from pilothouse import Approval, Question
from pilothouse.demo.home import Exchange
from pilothouse.demo.model import conversation
from pilothouse.protocol.shape import KIB
from pilothouse.text import CLIPPED
from tests.conftest import other
from tests.hook.steps import request, run_hook
from tests.kit.gateway import eventually
from tests.kit.steps import hold, next_of, said, say
from tests.kit.tools import from_a_chat
from trials.limits.caps import capped
from trials.limits.stated import STATED

__all__ = ["other"]


def numbered(count, size=0):
    return [f"Text {number}.".ljust(size, "x") for number in range(count)]


def printing(size):
    return f"!run head -c {size} /dev/zero | tr -c x x"


async def is_indexed(client):
    (host,) = await client.list_threads()
    return not host.error


async def test_a_tools_text(gateway, client, key):
    limit = STATED["A tool's text"]

    async def kept(size):
        await say(client, key, printing(size))
        return [m for m in (await client.history(key)).messages if m.role == "tool"][-1]

    async with capped(gateway):
        assert (await kept(limit - KIB)).text.endswith("\n" + "x" * (limit - KIB))
        for size in (limit + 1, limit * 200):
            tool = await kept(size)
            for text in (tool.text, tool.item["aggregatedOutput"]):
                assert (len(text.encode()), text.endswith(CLIPPED)) == (limit, True)


@pytest.fixture
def mirrors(gateway, store, model):
    """Branch a thread for each list of texts, and give what the chat and the model have of it."""

    async def mirrors(*threads):
        sources = [store(*map(Exchange, texts[::2], texts[1::2])) for texts in threads]
        client, found = await gateway.start(), []
        await eventually(lambda: is_indexed(client))
        async with capped(gateway):
            for source in sources:
                key = await client.continue_thread(source.id, history="messages")
                found.append(await said(client, key))
                await say(client, key, "Go on")
                given = [text for _, text in conversation(model.requests[-1])]
                assert given == [*found[-1], "Go on"]
        return found

    return mirrors


async def test_messages_in_a_mirror(mirrors):
    limit = STATED["Messages in a branch's mirror"]
    threads = [numbered(count) for count in (limit, limit + 2, limit * 50)]
    assert await mirrors(*threads) == [texts[-limit:] for texts in threads]


async def test_the_size_of_a_mirror(mirrors):
    fitting = 16
    size = STATED["A branch's mirror"] // fitting
    full, far_over = numbered(fitting, size), numbered(fitting * 50, size)
    a_byte_over = [*full[:-1], full[-1] + "x"]
    assert await mirrors(full, a_byte_over, far_over) == [
        full,
        a_byte_over[1:],
        far_over[-fitting:],
    ]


async def test_a_message_in_a_mirror(mirrors):
    limit = STATED["A message in a mirror"]
    full, *over = [numbered(2, size) for size in (limit, limit + 1, limit * 50)]
    clipped = [text[: limit - len(CLIPPED.encode())] + CLIPPED for text in full]
    assert await mirrors(full, *over) == [full, clipped, clipped]


@pytest.mark.timeout(400)  # The other Codex takes every turn.
@pytest.mark.parametrize("beyond", [-1, 0, 400])
async def test_turns_brought_back(beyond, gateway, client, key, other):
    limit = STATED["Turns brought back after a handoff"]
    prompts = numbered(limit + beyond)
    await say(client, key, "Here")
    before = await said(client, key, "user")
    thread_id = (await client.release_chat(key)).thread_id
    await other.call("thread/resume", threadId=thread_id, excludeTurns=True)
    for prompt in prompts:
        await other.turn(thread_id, prompt)
    await other.let_go(thread_id)

    async with capped(gateway):
        await say(client, key, "Back")
        assert await said(client, key, "user") == [*before, *prompts[-limit:], "Back"]
        notices = " ".join(await said(client, key, "system"))
        assert (f"the newest {limit} follow" in notices) == (beyond > 0)


async def test_a_page_of_history(gateway, client, key):
    limit, fitting = STATED["A page of history"], 8
    size = limit // fitting // 2 - 2 * KIB  # A tool's message holds its output twice.
    async with capped(gateway, seconds=90):  # Codex sets up a sandbox for each command.
        for count in range(1, fitting * 4 + 1):
            await say(client, key, printing(size))
            if count in (fitting, fitting + 1):
                assert (await client.history(key)).has_more == (count > fitting)
        pages = [await client.history(key)]
        while pages[-1].has_more:
            pages.append(await client.history(key, offset=pages[-1].next_offset))

    assert all(len(msgspec.json.encode(page.messages)) <= limit for page in pages)
    outputs = [[m.item["aggregatedOutput"] for m in page.messages if m.item] for page in pages]
    assert outputs == [["x" * size] * fitting] * 4
    ids = [message.id for page in pages for message in page.messages]
    assert len(set(ids)) == len(ids)


async def test_completions(gateway, source, home, project):
    limit = STATED["Completions"]
    counts = {"jjj": limit, "qqq": limit + 1, "zzz": limit * 50}
    for stem, count in counts.items():
        for name in (f"{stem}-{number}" for number in range(count)):
            (project / name).touch()
            (skill := home.path / "skills" / name).mkdir(parents=True)
            (skill / "SKILL.md").write_text(f"---\nname: {name}\ndescription: Sweep.\n---\n")
    client = await gateway.start()
    key = await client.continue_thread(source.id)
    async with capped(gateway):
        for stem in counts:
            for sigil in "@$":
                labels = [each.label for each in await client.complete(key, sigil + stem)]
                assert len(labels) == len(set(labels)) == limit
                assert all(label.startswith(stem) for label in labels)


def approval_of(size):
    """An approval holds its command twice: by itself, and in its description."""
    return "item/commandExecution/requestApproval", {"command": "x" * (size // 2)}


def question_of(size):
    return "item/tool/requestUserInput", {"questions": [{"id": "long", "question": "x" * size}]}


@pytest.mark.parametrize(("kind", "sized"), [(Approval, approval_of), (Question, question_of)])
async def test_an_approval_or_a_question(kind, sized, gateway, client, key, tap):
    """The real Codex takes minutes to read so large a call from its model."""
    limit = STATED["An approval or a question"]

    async def ask(size):
        method, params = sized(size)
        about = {"threadId": (await client.get_chat(key)).thread_id}
        return (await tap.ask(method, about | params))["result"]

    async with capped(gateway):
        with client.updates(key) as updates:
            await hold(client, key, updates)
            asking = asyncio.create_task(ask(limit - KIB))
            asked = await next_of(updates, kind)
        assert limit - KIB < len(msgspec.json.encode(asked)) <= limit
        if kind is Approval:
            await client.decide(asked.id, "allow-once")
            allowed, denied = {"decision": "accept"}, {"decision": "decline"}
        else:
            await client.answer(asked.id, {"long": ["Yes"]})
            allowed, denied = {"answers": {"long": {"answers": ["Yes"]}}}, {"answers": {}}
        assert await asking == allowed

        assert [await ask(limit), await ask(limit * 5)] == [denied, denied]
        await client.abort(key)
        assert sum("too large to show" in text for text in await said(client, key, "system")) == 2


async def test_what_is_kept_of_a_request(gateway, client, key, tap):
    quoted = STATED["A question or its answer, as a chat keeps it"]
    logged, title = (
        STATED["A command or its files in the audit log"],
        STATED["A title in the audit log"],
    )
    await client.rename_chat(key, "é" * (title * 2))
    async with capped(gateway):
        with client.updates(key) as updates:
            await hold(client, key, updates)
            about = {"threadId": (await client.get_chat(key)).thread_id}
            for size in (quoted - 10, quoted + 1, STATED["An answer to a question"]):
                method, params = question_of(size)
                asking = asyncio.create_task(tap.ask(method, about | params))
                await client.answer((await next_of(updates, Question)).id, {"long": ["y" * size]})
                assert (await asking)["result"]["answers"]["long"]["answers"] == ["y" * size]
                kept = (await said(client, key, "system"))[-1]
                question, answer = kept[kept.index("xxx") :].split("\n→ ")
                entry = (await client.list_audit(limit=1)).entries[0]
                assert entry.title == "é" * title
                for text, limit in ((question, quoted), (answer, quoted), (entry.subject, logged)):
                    assert limit - 10 <= len(text.encode()) <= limit
                    assert text.endswith(CLIPPED) == (size > limit)


@pytest.mark.parametrize("earlier", [-100, 9000])
async def test_turns_counted_as_left_out(earlier, gateway, store):
    limit = STATED["Turns counted as left out of a mirror"]
    source = store(*numbered(limit + earlier + STATED["Messages in a branch's mirror"] // 2))
    client = await gateway.start()
    await eventually(lambda: is_indexed(client))
    async with capped(gateway, seconds=60):
        key = await client.continue_thread(source.id, history="messages")
    words = f"at least {limit + 1:,} " if earlier > 0 else f" {limit + earlier} "
    notices = " ".join(await said(client, key, "system"))
    assert (words in notices, "at least" in notices) == (True, earlier > 0), notices


async def test_terminals_requests_that_wait(gateway, client):
    limit = STATED["Terminals' requests that wait"]

    def asking(count):
        return asyncio.gather(*(run_hook(request(), gateway.state) for _ in range(count)))

    async def all_waiting():
        approvals = await client.list_approvals()
        return len(approvals) == limit and approvals

    await client.set_away(True)
    async with capped(gateway):
        waiting = asking(limit)
        approvals = await eventually(all_waiting)
        for _ in range(10):
            assert set(await asking(limit // 10)) == {b""}
        assert await client.list_approvals() == approvals
        for approval in approvals:
            await client.decide(approval.id, "allow-once")
        assert all(b'"allow"' in verdict for verdict in await waiting)


def audit_ids(gateway):
    with closing(sqlite3.connect(gateway.state / "pilothouse.db")) as sql:
        return [row_id for (row_id,) in sql.execute("SELECT id FROM audit ORDER BY id")]


async def restart_with_audit(gateway, count):
    await gateway.stop()
    with closing(sqlite3.connect(gateway.state / "pilothouse.db")) as sql, sql:
        sql.execute(
            """WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < ?)
            INSERT INTO audit (at_ms, actor, action, outcome)
            SELECT n, 'Ada', 'send', 'ok' FROM up""",
            (count - len(audit_ids(gateway)),),
        )
    return await gateway.start()


async def test_entries_in_the_audit_log(gateway, client):
    limit = STATED["Entries in the audit log"]
    for count in (limit - 1, limit * 3):
        client = await restart_with_audit(gateway, count)
        async with capped(gateway):
            for _ in range(2):
                before = audit_ids(gateway)
                await client.set_away(False)
                (newest,) = (await client.list_audit(limit=1)).entries
                assert audit_ids(gateway) == [*before, newest.id][-limit:]


async def test_a_models_entries_leave_the_audit_log_full(gateway, key, source):
    """Each is written twice: before the action, and with its outcome."""
    limit = STATED["Entries in the audit log"]
    client = await restart_with_audit(gateway, limit)
    async with capped(gateway):
        for _ in range(3):
            await from_a_chat(client, key)("codex_session_interrupt", thread_id=source.id)
        assert (await client.list_audit(limit=1)).entries[0].actor == "a chat's model"
        assert len(audit_ids(gateway)) == limit
