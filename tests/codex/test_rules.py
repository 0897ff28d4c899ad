import inspect
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pilothouse.agents.codex.appserver.native import Page, Status, Thread, Turn
from pilothouse.agents.codex.driver import questions
from pilothouse.agents.codex.home import items, summaries
from pilothouse.agents.home import Listed, Said
from pilothouse.agents.items import clipped
from pilothouse.config.schema import Config, Document
from pilothouse.runner import rows
from pilothouse.runner.mirror import Count, Mirror
from pilothouse.text import cut, printable, revealed
from tests.kit.steps import refused


def summary(**fields):
    return summaries.summarize(Thread("id", Status(), **fields))


def test_a_title_is_one_short_clean_line():
    assert (
        summary(preview="\n Fix\tthe\x1b[2J\u202e parser\r\nnow").title == "Fix the [2J parser now"
    )
    assert summary(preview="é" * 500).title == "é" * 80
    assert summary(name="Named", preview="Prompt").shown_title(prompt_titles=False) == "Named"
    assert summary(name=" ", preview="Prompt").shown_title(prompt_titles=False) is None


@pytest.mark.parametrize(
    "wrapper",
    [
        "\n# Files mentioned by the user:\n\n## plot.py: /work/plot.py\n\n## My request:\n",
        "# Context from my IDE setup:\r\n\r\n## Open tabs:\r\n## My request for Codex:\r\n",
        "<in-app-browser-context>\nurl\n</in-app-browser-context>\n## My request:\n",
        f"# Diff comments:\n## My request:\n{'quoted ' * 10_000}\n## My request:\n",
    ],
    ids=["files", "editor", "browser", "quoting"],
)
def test_a_title_is_what_was_typed_and_not_its_wrapper(wrapper):
    assert summary(preview=f"{wrapper}Make the legend larger").title == "Make the legend larger"
    assert summary(preview=wrapper).title
    assert summary(preview="Drop ## My request: here").title == "Drop ## My request: here"


def test_windows_paths_are_understood():
    assert summary(cwd=r"\\?\C:\work").cwd == r"C:\work"
    assert summary(cwd=r"\\?\UNC\server\share").cwd == r"\\server\share"
    assert Thread("id", Status(), path=r"\\?\C:\.codex\archived_sessions\r.jsonl").archived
    assert not Thread("id", Status(), path="/archived_sessions/.codex/sessions/r.jsonl").archived


def test_a_status_that_we_do_not_know_allows_nothing():
    unknown = summaries.summarize(Thread("id", Status("hibernating")))

    row = rows.row(Listed(unknown), [], None, Config(Path(), Document()).with_supervision())

    assert (row.can_continue, row.can_archive) == (False, False)


def test_the_page_has_words_for_every_reason_that_blocks_a_row():
    words = (Path(__file__).parents[2] / "web/src/ui/words.ts").read_text()
    reasons = {"HOST_READ_ONLY", *re.findall(r"Reason\.([A-Z_]+)", inspect.getsource(rows))}

    assert reasons <= set(re.findall(r"^  ([A-Z_]+):", words, re.MULTILINE))


@pytest.mark.parametrize(
    ("status", "completed_at", "finished"),
    [
        ("completed", None, True),
        ("failed", 1, True),
        ("interrupted", 1, True),
        ("interrupted", None, False),
        ("inProgress", None, False),
    ],
)
def test_which_turns_are_finished(status, completed_at, finished):
    assert Turn("id", [], status, completed_at=completed_at).finished == finished


def test_the_mirror_names_attachments_without_their_bytes_or_paths():
    content = [
        {"type": "image", "url": "data:image/png;base64,AAAA"},
        {"type": "localAudio", "path": "/private/memo.wav"},
        {"type": "skill", "name": "review", "path": "/private/SKILL.md"},
        {"type": "video", "path": "/private/film"},
    ]
    mirror = Mirror()

    (turn,) = items.turns_of(
        Page([Turn("id", [{"type": "userMessage", "content": content}])])
    ).turns
    mirror.add(turn)

    assert (
        mirror.messages[0].text == "[Image attachment]\n[Audio attachment]\n$review\n[Attachment]"
    )


def test_injected_messages_fill_the_room_that_turns_leave_in_a_mirror():
    prompt = {"type": "userMessage", "content": [{"type": "text", "text": "Its own"}]}
    mirror = Mirror()
    mirror.add(*items.turns_of(Page([Turn("id", [prompt])])).turns)

    mirror.add_injected([Said("user", str(number)) for number in range(200)])

    assert [m.text for m in mirror.messages] == [*map(str, range(1, 200)), "Its own"]
    (told,) = mirror.omissions(Count(0, is_exact=True))
    assert "newest 200 messages. It leaves out 1 message from before the first turn, with" in told


def test_a_call_of_our_tool_looks_the_same_whichever_way_it_came():
    answer = [{"type": "text", "text": '{"summary": "Three threads"}'}]
    dynamic = {"type": "dynamicToolCall", "tool": "list", "contentItems": answer}
    by_mcp = {"type": "mcpToolCall", "tool": "list", "result": {"content": answer}}
    calls = dynamic, by_mcp | {"server": "pilothouse_chat"}, by_mcp | {"server": "theirs"}

    shown = [(items.text_of(call), items.view_of(call).summary) for call in calls]

    assert shown == [("list", "Three threads"), ("list", "Three threads"), ("theirs.list", "")]


def test_an_item_that_is_huge_without_any_long_text_is_reduced():
    change = {"path": "p", "kind": {"type": "update"}, "diff": "x" * 50_000}

    item = clipped(
        items.whole({"type": "fileChange", "id": "i", "changes": [change] * 100}, "turn")
    )

    assert (item.truncated, item.raw.keys()) == (True, {"type", "id", "clipped"})
    assert item.view.changes == []


@given(st.text(), st.integers(3, 40))
def test_a_cut_fits_and_keeps_whole_characters(text, size):
    short = cut(text, size, "…")

    assert len(short.encode()) <= size
    assert short == text if len(text.encode()) <= size else text.startswith(short[:-1])


def test_text_cannot_command_a_terminal_or_hide_in_an_approval():
    assert printable("a\x1b]0;x\x07\rb\x9b\r\n\t👩‍💻") == "a\\x1b]0;x\\x07\\rb\\x9b\n\t👩‍💻"
    assert revealed("rm\u200b -rf\u202e\xa0") == "rm\\u200b -rf\\u202e\\xa0"


def test_a_forms_answers_get_their_types():
    properties = {
        "size": {"type": "string", "oneOf": [{"const": "s", "title": "Small"}]},
        "tags": {"type": "array", "items": {"enum": ["a", "b"]}},
        "weight": {"type": "number"},
    }
    schema = {"properties": properties, "required": ["size"]}
    form = questions.elicitation({"serverName": "s", "message": "m", "requestedSchema": schema})

    reply = form.reply({"size": [" small"], "tags": ["a", "b"], "weight": ["1.5"]})

    assert reply["content"] == {"size": "s", "tags": ["a", "b"], "weight": 1.5}
    for wrong in ({}, {"size": ["Huge"]}, {"size": ["Small", "Small"]}):
        with refused("BAD_PARAMS", "size"):
            form.reply(wrong)
