"""How much is indexed, found, counted and recalled."""

import json
from datetime import UTC, datetime

import pytest

from pilothouse.demo.claude_session import ClaudeSession
from pilothouse.demo.home import Exchange, Tokens
from pilothouse.protocol.shape import KIB, MIB
from tests.kit import rollouts
from tests.kit.gateway import eventually
from tests.kit.tools import over_mcp
from trials.limits.stated import STATED
from trials.limits.test_threads import serving, steps
from trials.limits.test_transcripts import untapped

__all__ = ["untapped"]

pytestmark = pytest.mark.timeout(400)


@pytest.fixture
def new_session(tmp_path, project):
    return lambda at=1_780_000_000: ClaudeSession(tmp_path / ".claude", project, at)


async def found(client, query):
    async def when_indexed():
        (host,) = await client.search_threads(query)
        return not host.indexing and host

    host = await eventually(when_indexed, seconds=None)  # The caps end the wait.
    assert host.error is None
    return {row.thread_id for row in host.sessions}


def prose(size, last_word):
    return ("tide chart " * (size // 11 + 1))[: size - len(last_word) - 1] + f" {last_word}"


async def exported(client, thread_id):
    return "".join([part.text async for part in client.export_thread(thread_id)])


@pytest.mark.parametrize("agent", ["Codex", "Claude Code"])
async def test_a_line_of_a_sessions_file(agent, untapped, store, new_session):
    limit = STATED["A line of a rollout" if agent == "Codex" else "A line in a file of Claude Code"]

    def stored(size):
        if agent == "Codex":
            return store("First", Exchange("Dump it", prose(size, "walrus")), "Then otter").id
        session = new_session().say("Dump it").reply(prose(size, "walrus"))
        return session.say("Then otter").reply("Done: Then otter").id

    fitting, *over = map(stored, (limit - KIB, limit, limit * 8))
    async with serving(untapped, seconds=120) as client:
        assert await found(client, "walrus") == {fitting}
        assert await found(client, "otter") == {fitting, *over}
        for thread_id in (fitting, *over):
            text = await exported(client, thread_id)
            assert (f"over {limit // MIB} MiB, and is left out" in text) == (thread_id in over)
            assert "Done: Then otter" in text


async def test_a_word_and_a_query(untapped, store):
    limit, longest = STATED["A word"], STATED["A query"]
    fitting, over, far = (
        store(Exchange("Look", f"before {word} after")).id
        for word in ("ж" * (limit // 2), "z" * (limit + 1), "q" * (limit * 100_000))
    )
    words = " ".join(f"w{number}" for number in range(longest))[:longest].rpartition(" ")[0]
    wordy = store(Exchange("Look", words)).id
    async with serving(untapped) as client:
        assert await found(client, "ж" * (limit // 2)) == {fitting}
        assert await found(client, "z" * (limit + 1)) == set()
        assert await found(client, "before after") == {fitting, over, far}
        for query in (words, f'"{words.rpartition(" ")[0]}"'):
            assert await found(client, query) == {wordy}


async def test_matches_in_one_session(untapped, store):
    limit = STATED["Matches in one session, for next and previous"]
    threads = [
        store(*(Exchange("Look", f"A walrus at {step}") for step in steps(count)))
        for count in (limit, limit + 1, limit * 30)
    ]
    async with serving(untapped, seconds=60) as client:
        await found(client, "walrus")
        for thread in threads:
            hits = await client.list_matches(thread.id, "walrus")
            assert [hit.snippet for hit in hits] == [f"A walrus at {s}" for s in steps(limit)]


@pytest.mark.parametrize("times", [1, 2])
async def test_token_counts_and_their_groups(times, untapped, store):
    limit, most = STATED["Token counts from one machine"], STATED["Groups in a report of tokens"]
    start = 1_500_000_000
    thread = store(Exchange("Count", "Done", tokens=Tokens("first", 10, 0, 0)), at=start)
    with thread.rollout.open("a") as file:
        lines = thread.rollout.read_text().splitlines()
        (context,) = (line for line in lines if '"turn_context"' in line)
        for number in range(2, limit * times + 1):
            if number > limit * times - most:
                print(context.replace('"first"', f'"model-{number}"'), file=file)
            stamp = datetime.fromtimestamp(start + 900 * number, UTC).isoformat()
            print(json.dumps(rollouts.count(10 * number, 10) | {"timestamp": stamp}), file=file)
    async with serving(untapped, seconds=120) as client:
        await found(client, "Count")
        report = await client.report_tokens("model")
    assert (len(report.groups), report.groups[-1].label) == (most, "2 others")
    assert sum(group.input for group in report.groups) == 10 * limit
    assert ["in full only" in each for each in report.notices] == [True] * (times > 1)


async def test_what_recall_gives(untapped, store, tmp_path):
    size, most = (
        STATED["An answer of the recall tools"],
        STATED["Sessions that a recall query gives"],
    )
    long = '𝄞"\x1b walrus ' * 5000
    thread, *_ = [store(*[Exchange(long, long)] * 6)] + [
        store(Exchange(long[:2000], long[:2000])) for _ in range(most * 3)
    ]
    untapped.configure(supervision={"allowRawTranscripts": True})
    async with serving(untapped, seconds=90) as client:
        await found(client, "walrus")
        async with over_mcp(untapped, tmp_path / "log", "recall") as call:

            async def ask(tool, **arguments):
                ok, answer = await call(f"recall_{tool}", **arguments)
                written = json.dumps(answer, ensure_ascii=False, separators=(",", ":"))
                assert (ok, len(written.encode()) <= size) == (True, True)
                return answer

            pages = [await ask("search", query="walrus", limit=20)]
            while cursor := pages[-1].get("nextCursor"):
                pages.append(await ask("search", query="walrus", limit=20, cursor=cursor))
            ids = [each["threadId"] for page in pages for each in page["sessions"]]
            assert len(ids) == len(set(ids)) == most
            assert "narrower query" in pages[-1]["summary"]

            place = {"host_id": untapped.host_id, "thread_id": thread.id}
            place["item_id"] = (await ask("read", **place))["items"][-1]["itemId"]
            parts = [await ask("item", **place)]
            while offset := parts[-1].get("nextOffset"):
                parts.append(await ask("item", offset=offset, **place))
            assert "".join(part["text"] for part in parts) == long
