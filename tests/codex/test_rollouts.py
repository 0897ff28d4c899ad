"""The reader of rollouts. App Server is the oracle, so a change of format fails here."""

import json
import pickle
import subprocess
import sys

import pytest

from pilothouse.agents import jsonl
from pilothouse.agents.codex.rollouts import files, native, records
from pilothouse.agents.codex.rollouts.records import CodexRecords
from pilothouse.agents.records import About, Checkpoint
from tests.kit.codex import codex_exec
from tests.kit.rollouts import THREAD, Kept, agreed, call, count, event, meta, old_thread, write
from tests.kit.steps import exhaustive


def read(folder, checkpoint=None):
    (file,) = (reader := CodexRecords(folder)).scan()
    return list(reader.read(file, checkpoint))


def said(kept, **fields):
    return [t.text for t in kept.texts if all(getattr(t, k) == v for k, v in fields.items())]


@pytest.mark.parametrize(
    "variant",
    ["legacy scripted", "paginated real", *exhaustive("legacy real", "paginated scripted")],
)
async def test_what_codex_writes_is_read_as_it_shows_it(variant, home, open_codex, project, model):
    mode, name = variant.split()
    spawn = {"message": "Help", "fork_context": True}
    if name == "real":
        home.config.write_text(home.config.read_text().replace('model = "scripted-1"\n', ""))
        spawn = {"message": "Help", "task_name": "helper", "fork_turns": "all"}
    codex = await open_codex()
    start = {"sandbox": "danger-full-access", "approvalPolicy": "never", "historyMode": mode}
    source = (await codex.call("thread/start", cwd=str(project), **start))["thread"]["id"]
    for prompt in ("!think", "!run echo $((6 * 7)); exit 3", "!write a.txt", "!fail"):
        await codex.turn(source, prompt)
    await codex.call("thread/name/set", threadId=source, name="Named")
    fork = (await codex.call("thread/fork", threadId=source))["thread"]["id"]
    await codex.turn(fork, "Kept")
    for _ in range(2 * (mode == "paginated")):
        await codex.turn(fork, "Undone")
        (newest,) = (await codex.call("thread/turns/list", threadId=fork, limit=1))["data"]
        await codex.call("thread/revert", threadId=fork, beforeTurnId=newest["id"])
    await codex.turn(fork, "Last")
    await codex.call("thread/archive", threadId=fork)
    await codex.turn(source, f"!tool spawn_agent {json.dumps(spawn)}")
    (helper,) = (await codex.call("thread/list", ancestorThreadId=source))["data"]
    await codex.hear("turn/completed", threadId=helper["id"])
    await codex.let_go(source)
    script = await codex_exec(home.path, project, "Scripted")

    kept = await agreed(codex, home.path)

    assert "42\n" in said(kept[source], kind="output")
    assert said(kept[fork], kind="prompt", is_inherited=False) == ["Kept", "Last"]
    assert said(kept[helper["id"]], kind="reply", is_inherited=False) == ["You said: Help"]
    assert said(kept[source], is_inherited=True) == []
    spent = [tokens for each in kept.values() for tokens in each.tokens]
    assert len(spent) == len(model.requests) - 1  # The one that failed took none.
    assert {(t.model, t.input, t.output) for t in spent} == {(model.requests[0]["model"], 100, 20)}
    sources = [kept[each].about.source for each in (fork, helper["id"], script)]
    assert sources == ["vscode", "subAgent", "exec"]
    assert (kept[fork].about.forked_from_id, CodexRecords(home.path).names()[source]) == (
        source,
        "Named",
    )


async def test_what_older_versions_wrote_is_read_as_codex_shows_it(home, open_codex):
    fork = THREAD.replace("019b", "019c")
    own = [event("user_message", message="Own"), count(50, 40)]
    own = [each | {"timestamp": "2025-12-09T10:05:00.000Z"} for each in own]
    write(home.path, old_thread())
    write(home.path, [meta(fork, forked_from_id=THREAD), *old_thread()[:12], *own], fork)

    kept = await agreed(await open_codex(), home.path)

    assert said(kept[THREAD], kind="command") == ["ls", "test", "make"]
    assert said(kept[THREAD], kind="output") == ["a.py\n", "Boom", "cut"]
    assert said(kept[THREAD], kind="file") == ["new.py\nprint(1)\n"]
    assert said(kept[fork], is_inherited=False) == ["Own"]
    assert [[t.input for t in kept[each].tokens] for each in (THREAD, fork)] == [[10, 20], [40]]


async def test_a_legacy_prompt_has_all_that_codex_gives_of_it(home, open_codex):
    prompt = event(
        "user_message",
        message="See a.py",
        client_id="mine",
        text_elements=[{"byte_range": {"start": 4, "end": 8}, "placeholder": "a.py"}],
        images=["data:image/png;base64,AA=="],
        local_images=["/a.png"],
        audio=["data:audio/wav;base64,AA=="],
        local_audio=["/a.wav"],
    )
    write(home.path, [meta(THREAD), prompt])
    read = await (await open_codex()).call("thread/turns/list", threadId=THREAD, itemsView="full")
    (theirs,) = read["data"][0]["items"]

    ours = native.item(theirs["id"], [json.dumps(prompt).encode()], may_run=False)

    assert without_nulls(ours) == without_nulls(theirs)


def without_nulls(value):
    return json.loads(
        json.dumps(value),
        object_hook=lambda fields: {k: v for k, v in fields.items() if v is not None},
    )


def test_a_read_goes_on_from_any_byte_and_starts_again_in_a_file_written_anew(tmp_path):
    path = write(tmp_path, old_thread())
    text, whole = path.read_bytes(), Kept(read(tmp_path))
    given, checkpoint = [], None
    for size in (*range(0, len(text), 61), len(text)):
        path.write_bytes(text[:size])
        given += read(tmp_path, checkpoint)
        checkpoint = given[-1].state

    assert vars(Kept(given)) == vars(whole)
    assert [type(each) for each in read(tmp_path, checkpoint)] == [Checkpoint]
    write(tmp_path, [meta(), *old_thread()[2:], event("user_message", message="x" * 500)])
    for stale in (checkpoint, b"nonsense"):
        assert isinstance(read(tmp_path, stale)[0], About)


def test_a_file_that_is_packed_archived_or_behind_a_link_reads_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "_CHECKPOINT_BYTES", 1000)
    path = write(tmp_path / "disk", old_thread())
    (home := tmp_path / "home").mkdir()
    (home / "sessions").symlink_to(tmp_path / "disk/sessions")
    given = read(home)
    (home / "archived_sessions").mkdir()
    packed = home / "archived_sessions" / f"{path.name}.zst"
    packed.write_bytes(files.zstd.compress(path.read_bytes()))
    path.unlink()

    reader = pickle.loads(pickle.dumps(CodexRecords(home)))
    (file,), texts = reader.scan(), Kept(given).texts
    assert (file.is_archived, read(home)) == (True, given)
    middle = next(n for n, each in enumerate(given) if isinstance(each, Checkpoint))
    assert read(home, given[middle].state) == given[middle + 1 :]
    places = [texts[-1].place, "0 9 reply ", "nonsense", texts[0].place]
    assert reader.texts(file, places) == [texts[-1].text, None, None, texts[0].text]
    packed.write_bytes(packed.read_bytes()[:-20])
    with pytest.raises(OSError, match="unpacked"):
        read(home)
    with pytest.raises(FileNotFoundError):
        read(tmp_path / "unmounted")


def test_a_line_that_is_too_long_costs_only_itself(tmp_path, monkeypatch):
    monkeypatch.setattr(jsonl, "LONGEST_LINE", 1000)
    long = [event("user_message", message="x" * 5000), *call("c", "shell", "x" * 1000, cmd="cat")]
    write(tmp_path, [meta(), *long, event("agent_message", message="Done")])

    texts = Kept(read(tmp_path)).texts

    assert [(text.item_id, text.text) for text in texts] == [("c", "cat"), ("item-2", "Done")]


@pytest.mark.process
def test_the_reader_loads_nothing_of_the_server():
    code = f"import sys, {records.__name__}; sys.exit('asyncio' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
