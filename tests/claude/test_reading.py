"""Claude Code's files, read with no gateway."""

import json
import os
from collections import Counter
from contextlib import closing

import pytest

from pilothouse.agents import jsonl
from pilothouse.agents.claude import outline
from pilothouse.agents.claude.home import ClaudeHome
from pilothouse.agents.claude.records import ClaudeRecords
from pilothouse.agents.home import Selection
from pilothouse.agents.records import About, Named, Text, Tokens
from pilothouse.host.cursors import Cursors
from pilothouse.host.interfaces import ReadQuery
from pilothouse.host.transcript import Transcripts
from pilothouse.protocol.catalog import Item, ThreadRef
from pilothouse.search.indexer import Indexer
from pilothouse.search.reader import Reader
from pilothouse.tasks import Tasks

IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AA=="}}
REMINDER = "<system-reminder>\nInjected\n</system-reminder>\n"


def slash(name, rest=""):
    return f"<command-name>/{name}</command-name>\n<command-args>{rest}</command-args>"


@pytest.fixture
def claude(folder):
    return ClaudeHome(folder, Tasks(), is_usual=True)


async def steps_of(claude, session):
    steps, cursor = await (await claude.thread(session.id)).steps(None, 1000, with_items=True)
    assert cursor is None
    return steps


async def texts_of(claude, session):
    return [step.text for step in await steps_of(claude, session) if isinstance(step, Item)]


def records_of(session, folder, checkpoint=None):
    reader = ClaudeRecords(folder)
    (file,) = (each for each in reader.scan() if each.path == str(session.path))
    found = list(reader.read(file, checkpoint))
    texts = [each for each in found if isinstance(each, Text)]
    assert reader.texts(file, [each.place for each in texts]) == [each.text for each in texts]
    return found


def only(kind, records):
    return [each for each in records if isinstance(each, kind)]


async def test_every_kind_of_work_looks_as_that_of_codex_does(claude, new_session, folder):
    session = new_session().say(slash("clear")).say("<local-command-stdout></local-command-stdout>")
    session.say("Caveat", isMeta=True).say([{"type": "text", "text": f"{REMINDER}Look"}, IMAGE])
    session.reply({"type": "thinking", "thinking": "Hmm"}, "On it")
    session.call("Bash", {"command": "make"}, f"Exit code 2\nBroken\n{REMINDER}", failed=True)
    session.call("Bash", {"command": "rm x"}, "No", failed=True, toolDenialKind="user-rejected")
    hunk = {"oldStart": 1, "oldLines": 1, "newStart": 1, "newLines": 1, "lines": ["-a", "+b"]}
    edit = {"file_path": "a.py", "old_string": "a", "new_string": "b"}
    session.call("Edit", edit, "Done", toolUseResult={"structuredPatch": [hunk]})
    session.call("Write", {"file_path": "b.py", "content": "new\n"}, "Done")
    session.call("Read", {"file_path": "a.png"}, [IMAGE])
    session.call("ExitPlanMode", {}, "Approved", toolUseResult={"plan": "1. Mend"})
    helper = session.sub_agent("Check it", "Fine")
    session.record("attachment", attachment={"type": "queued_command", "prompt": "Also this"})
    session.reply("API Error: 429", isApiErrorMessage=True)
    session.record("system", subtype="compact_boundary", parentUuid=None)
    session.say("Summary", isCompactSummary=True).say(slash("review", "parser")).reply("Good")

    steps = await steps_of(claude, session)

    items = only(Item, steps)
    assert [(each.view.kind, each.view.outcome, each.text) for each in items] == [
        ("other", None, "/clear"),
        ("prompt", None, "Look\n[Image attachment]"),
        ("reasoning", None, "Hmm"),
        ("reply", None, "On it"),
        ("command", "failed", "$ make\nBroken\n\n"),
        ("command", "declined", "$ rm x\nNo"),
        ("fileChange", None, "update a.py\n@@ -1,1 +1,1 @@\n-a\n+b\n"),
        ("fileChange", None, "add b.py\n+new\n"),
        ("image", None, "a.png"),
        ("plan", None, "1. Mend"),
        ("agent", None, "Started a sub-agent: Check it\nIt answered: Fine"),
        ("prompt", None, "Also this"),
        ("other", None, None),
        ("prompt", None, "/review parser"),
        ("reply", None, "Good"),
    ]
    assert items[4].view.exit_code == 2
    for item in (items[1], items[8]):
        ((key, number, field),) = item.view.images
        assert item.raw[key][number][field] == "data:image/png;base64,AA=="
    turns = [(each.status, each.error) for each in steps if each not in items]
    assert turns == [("completed", None), ("failed", "API Error: 429"), ("completed", None)]
    (agent,) = await claude.sub_agents(session.id)
    assert ([agent.thread_id], agent.state) == (items[10].view.agent_ids, "finished")
    assert (await claude.thread(agent.thread_id)).parent_id == session.id
    assert only(About, records_of(helper, folder))[0].parent_id == session.id
    assert [each.title for each in await claude.summaries()] == ["Look"]

    texts = only(Text, records_of(session, folder))
    assert [(each.kind, each.text.split()[0]) for each in texts] == [
        *[("prompt", "Look"), ("reply", "On"), ("command", "make"), ("output", "Broken")],
        *[("command", "rm"), ("output", "No"), ("file", "a.py"), ("file", "b.py")],
        *[("plan", "1."), ("prompt", "Also"), ("prompt", "parser"), ("reply", "Good")],
    ]
    assert "Injected" not in repr(texts)
    assert {(t.turn_id, t.item_id) for t in texts} <= {(each.turn_id, each.id) for each in items}


async def test_only_the_live_path_is_shown_and_all_that_was_spent_is_counted_once(
    claude, new_session, folder
):
    def spent(records):
        return [(each.input, each.cached_input, each.output) for each in only(Tokens, records)]

    session = new_session().say("One").reply("A", "B")
    fork_point, whole = session.last, session.path.read_bytes()
    session.path.write_bytes(whole[:-9])
    early = records_of(session, folder)
    session.path.write_bytes(whole)
    rest = records_of(session.name("Named"), folder, early[-1].state)
    assert (spent(early), spent(rest)) == ([(100, 70, 5)], [(100, 70, 10)])
    assert (rest[0], [each.text for each in only(Text, rest)]) == (Named("Named"), ["B"])

    left = session.say("Left").reply("C").last
    before = records_of(session, folder, rest[-1].state)
    session.last = fork_point
    session.say("Right").reply("D")
    assert await texts_of(claude, session) == ["One", "A", "B", "Right", "D"]
    after = records_of(session, folder, before[-1].state)
    assert isinstance(after[0], About)
    assert (len(only(Text, after)), len(spent(after))) == (5, 3)

    session.last = left  # As a second terminal would go on.
    middle = session.say("Again").reply("E").last
    session.reply("F").last = middle
    session.say("Last")
    assert await texts_of(claude, session) == ["One", "A", "B", "Left", "C", "Again", "E", "Last"]

    fork = new_session().say("One").reply("A", forkedFrom={"sessionId": session.id})
    copied = records_of(fork.say("Own").reply("G"), folder)
    assert (copied[0].forked_from_id, len(spent(copied))) == (session.id, 2)
    assert [each.is_inherited for each in only(Text, copied)] == [True, True, False, False]


@pytest.mark.parametrize("is_parent_newest", [False, True])
def test_a_reply_counts_once_in_every_kind_of_fork_and_outlives_its_session(
    is_parent_newest, new_session, folder, tmp_path
):
    def fork(*bookkeeping, **marks):
        session = new_session(100)
        copies = [record | {"sessionId": session.id} | marks for record in records]
        for record in (*bookkeeping, *copies):
            session.write(record)
        session.last = copies[-1]["uuid"]
        return session.say("Own").reply("Yes")

    def snapshot(time):
        return {"type": "file-history-snapshot", "snapshot": {"timestamp": f"1970-01-01T{time}Z"}}

    def counted():
        indexer.scan({"claude": ClaudeRecords(folder)})
        indexer.work(60)
        found = Counter()
        for row in Reader(tmp_path / "search/index").tokens(0, 900):
            found[row.thread.thread_id] += row.output
        return found

    parent = new_session(0).write(snapshot("00:00:01")).say("One").reply("A", "B")
    records = [json.loads(line) for line in parent.path.read_text().splitlines()[1:]]
    forks = [
        fork(requestSessionId=parent.id),
        fork(forkedFrom={"sessionId": parent.id}),
        fork({"type": "queue-operation", "timestamp": "1970-01-01T00:01:41Z"}),
        fork(snapshot("00:00:01"), snapshot("00:01:41")),
    ]
    for each in forks:
        texts = only(Text, records_of(each, folder))
        assert [text.is_inherited for text in texts] == [True, True, True, False, False]
    replay = parent.path.with_suffix("") / "subagents/agent-a1.jsonl"
    replay.parent.mkdir(parents=True)
    replay.write_bytes(parent.path.read_bytes())
    os.utime(parent.path, (1, 2**31 * is_parent_newest + 1))

    with closing(Indexer(tmp_path / "search/index")) as indexer:
        assert counted() == {parent.id: 10} | {each.id: 5 for each in forks}
        fork()  # Nothing tells that this one is a copy.
        assert counted().total() == 35
        parent.path.unlink()
        replay.unlink()
        assert counted().total() == 35


async def test_a_compaction_brings_back_nothing_that_was_undone(claude, new_session):
    def compact(after, **metadata):
        fields = {"parentUuid": None, "logicalParentUuid": after, "compactMetadata": metadata}
        session.record("system", subtype="compact_boundary", **fields)

    kept = (session := new_session().say("Kept").reply("Yes")).last
    session.say("Undone").reply("No")
    compact(kept)
    session.say("Summarized").call("Bash", {"command": "cat"}, "Cut \ud83d")
    compact(kept, messagesSummarized=2)
    session.say("<local-command-stdout>\x1b[2mCompacted\x1b[22m</local-command-stdout>")
    texts = ["Kept", "Yes", "Summarized", "$ cat\nCut \ufffd", "Compacted"]
    assert [*filter(None, await texts_of(claude, session))] == texts

    for task in ("Check", "Warmup"):
        session.sub_agent(task, "Done")
    assert [each.name for each in await claude.sub_agents(session.id)] == ["Check"]


async def test_no_strange_line_stops_a_session_from_opening(claude, new_session, monkeypatch):
    monkeypatch.setattr(jsonl, "LONGEST_LINE", 50_000)
    session = new_session().write({"type": "summary", "summary": "Of another session"})
    session.say("Half an emoji \ud83d").record("never-seen").reply("x" * 200_000)
    session.say("Old", isSidechain=True).write({"type": "user", "message": 1, "uuid": []})
    with session.path.open("ab") as file:
        file.write(b'\xff\0\r\n{"parentUuid":"torn\n')
    session.reply("Still here", {"type": "tool_use", "name": "Edit", "input": {"edits": [1]}})
    with session.path.open("ab") as file:
        file.write(b'{"type":"user","mess')

    prompt, omitted, reply, _ = await texts_of(claude, session)

    assert (prompt, reply) == ("Half an emoji \ufffd", "Still here")
    assert "is left out" in omitted


async def test_a_row_tells_what_runs_and_how_a_turn_ended(claude, new_session, hold):
    async def state():
        listing = await claude.select(Selection(9, None, None, "", running=False, keep=bool))
        ((_, listed),) = listing.threads
        return listed.activity, listed.waits_in_terminal, listed.ending.state

    new_session().say(slash("exit"))
    (claude.folder / "projects/dangling").symlink_to("gone")
    session = new_session().say("Go").call("Bash", {"command": "ls"}, "")
    assert await state() == ("unfinished", False, "stopped")
    hold(session, "busy", started_at=1)  # By now its process id is another's.
    assert await state() == ("unfinished", False, "stopped")
    note = hold(session, "waiting")
    assert (await state())[:2] == ("running", True)
    note.write_text("")  # As it is for a moment at each change.
    assert (await state())[:2] == ("running", True)
    assert (await steps_of(claude, session))[-1].status == "inProgress"
    hold(session, None)  # An older version does not say.
    assert (await state())[:2] == ("running", False)
    hold(session.reply("Done"), "waiting", waitingFor="dialog open")
    assert await state() == ("open", False, "finished")
    ended = (await claude.listed(session.id)).ending
    assert (await claude.listed(session.say(slash("model")).name("New").id)).ending == ended
    session.say("More").say([{"type": "text", "text": "[Request interrupted by user]"}])
    assert await state() == ("open", False, "stopped")
    session.path.unlink()
    assert await claude.resolve(bool) == set()


async def test_a_long_turn_is_paged_both_ways_a_part_at_a_time(claude, new_session, monkeypatch):
    monkeypatch.setattr(outline, "_SEGMENT_BYTES", 2000)
    session = new_session()
    for turn in range(3):
        session.say(f"Turn {turn}")
        for step in range(8):
            session.call("Bash", {"command": f"{turn} {step}"}, "out")
    thread, transcripts = await claude.thread(session.id), Transcripts(Cursors(b"key"))

    async def page(cursor):
        query = ReadQuery(ThreadRef(session.id), 4, cursor)
        return await transcripts.read(thread.whole_turns, query)

    pages = [await page(None)]
    while cursor := pages[-1].next_cursor:
        pages.append(await page(cursor))
    back = [pages[-1]]
    while back[-1].items and (cursor := back[-1].backwards_cursor):
        back.append(await page(cursor))

    expected = await texts_of(claude, session)
    assert len(expected) == 27
    assert [item.text for each in pages for item in each.items] == expected[::-1]
    assert [item.text for each in back for item in each.items[::-1]] == expected
    assert len((await thread.whole_turns(None, "desc")).turns[0].items) < 9
