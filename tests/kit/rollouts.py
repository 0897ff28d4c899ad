"""Rollouts of forms that no supported Codex writes any more, and App Server as the judge of all."""

import json
import re

import msgspec

from pilothouse.agents.codex.appserver import native
from pilothouse.agents.codex.home import items
from pilothouse.agents.codex.home.legacy import LegacyFiles
from pilothouse.agents.codex.rollouts.records import CodexRecords
from pilothouse.agents.records import About, Text, Tokens, Undone
from pilothouse.protocol.catalog import Item

THREAD = "019b0000-0000-7000-8000-000000000001"
STAMP = "2025-12-09T10:00:00.000Z"
PATCH = "*** Begin Patch\n*** Add File: new.py\n+print(1)\n*** End Patch"
KINDS = {"prompt", "reply", "plan", "command", "fileChange"}


def record(kind, /, **payload):
    return {"timestamp": STAMP, "type": kind, "payload": payload}


def event(kind, /, **fields):
    return record("event_msg", type=kind, **fields)


def call(call_id, name, output, /, **arguments):
    given = {"name": name, "arguments": json.dumps(arguments), "call_id": call_id}
    return [
        record("response_item", type="function_call", **given),
        record("response_item", type="function_call_output", call_id=call_id, output=output),
    ]


def count(total, last):
    def usage(read):
        rest = {"cached_input_tokens": 1, "output_tokens": 2, "reasoning_output_tokens": 0}
        return {"input_tokens": read, "total_tokens": read + 2, **rest}

    info = {"total_token_usage": usage(total), "last_token_usage": usage(last)}
    return event("token_count", info=info)


def meta(thread_id=THREAD, **more):
    made = {"originator": "codex_cli_rs", "cli_version": "0.66.0", "model_provider": "scripted"}
    return record(
        "session_meta", id=thread_id, timestamp=STAMP, cwd="/work", source="cli", **made, **more
    )


def old_thread():
    """It begins before turns had ids, and is then resumed by later and later versions."""
    wrapped = json.dumps({"output": "a.py\n", "metadata": {"exit_code": 0}})
    injected = [{"type": "input_text", "text": "# AGENTS.md instructions: injected"}]
    made, made_output = call("c5", "exec_command", "Process exited with code 2\nOutput:\ncut")
    made["payload"]["arguments"] = '{"cmd": "make"}'
    ran = {"call_id": "c5", "turn_id": "t2", "command": ["sh", "-c", "make"], "cwd": "/work"}
    ran |= {"parsed_cmd": [], "stdout": "", "stderr": "", "formatted_output": "", "exit_code": 2}
    took = {"duration": {"secs": 0, "nanos": 0}}
    asked = {"server": "docs", "tool": "look", "arguments": {}}
    looked, looked_output = call("c6", "docs__look", "[]")
    return [
        meta(),
        record("response_item", type="message", role="user", content=injected),
        event("user_message", message="List the files"),
        record("response_item", type="ghost_snapshot", ghost_commit={"id": "1"}),
        event("agent_reasoning", text="First thought"),
        *call("c1", "shell", wrapped, command=["bash", "-lc", "ls"]),
        event("agent_reasoning", text="Second thought"),
        *[count(10, 10)] * 2,
        event("agent_message", message=""),
        event("agent_message", message="One file"),
        event("from_the_future"),
        record("from_the_future"),
        event("user_message", message="Add one"),
        *call("c2", "shell", wrapped, command=["apply_patch", PATCH]),
        *call("c3", "shell_command", "Exit code: 1\nWall time: 1 s\nOutput:\nBoom", command="test"),
        *call("c4", "update_plan", "Plan updated", plan=[]),
        event("turn_aborted", reason="interrupted"),
        event("task_started", turn_id="t1"),
        event("user_message", message="A mistake"),
        event("agent_message", message="Mistaken"),
        count(30, 20),
        event("task_complete", turn_id="t1"),
        event("thread_rolled_back", num_turns=1),
        event("task_started", turn_id="t2"),
        event("user_message", message="Build"),
        made,
        event("exec_command_end", **ran, **took, aggregated_output="Whole", status="failed"),
        made_output,
        looked,
        event("mcp_tool_call_end", call_id="c6", invocation=asked, result={"Err": "no"}, **took),
        looked_output,
        event("web_search_end", call_id="w1", query="make", action={"type": "other"}),
        record("compacted", message="So far"),
        event("context_compacted"),
        event("entered_review_mode", target={"type": "uncommittedChanges"}),
        event("user_message", message="Steered"),
        event("agent_message", message="It fails"),
        event("task_complete", turn_id="t2"),
    ]


def write(folder, records, thread_id=THREAD):
    path = folder / f"sessions/2025/12/09/rollout-2025-12-09T10-00-00-{thread_id}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(each) + "\n" for each in records))
    return path


class Kept:
    """What an index would hold after it took some records."""

    def __init__(self, records):
        self.texts, self.tokens = [], []
        for each in records:
            match each:
                case About():
                    self.about, self.texts, self.tokens = each, [], []
                case Text():
                    self.texts.append(each)
                case Tokens():
                    self.tokens.append(each)
                case Undone(turn_ids):
                    self.texts = [text for text in self.texts if text.turn_id not in turn_ids]


async def agreed(codex, folder):
    """Check that the reader finds what a transcript shows, and give what it has of each thread."""
    reader, kept = CodexRecords(folder), {}
    for file in reader.scan():
        found = kept[file.thread_id] = Kept(reader.read(file, None))
        asked = {"threadId": file.thread_id}
        thread = msgspec.convert(
            (await codex.call("thread/read", **asked))["thread"], native.Thread
        )
        page = await codex.call(
            "thread/turns/list", **asked, itemsView="full", sortDirection="asc", limit=100
        )
        turns = msgspec.convert(page["data"], list[native.Turn])
        if thread.history_mode != "paginated":
            _assert_export_agrees(folder, thread, turns)
        shown = {(t.id, raw["id"]): items.whole(raw, t.id) for t in turns for raw in t.items}
        assert {(text.turn_id, text.item_id) for text in found.texts} == {
            key for key, item in shown.items() if item.view.kind in KINDS and item.text
        }
        for text in found.texts:
            assert _words(text.text) <= _words(shown[text.turn_id, text.item_id].text)
        assert len({(t.turn_id, t.item_id, t.kind) for t in found.texts}) == len(found.texts)
        assert reader.texts(file, [t.place for t in found.texts]) == [t.text for t in found.texts]
        about = found.about
        assert (about.cwd, about.parent_id) == (thread.cwd, thread.parent_thread_id)
        assert (file.path, file.is_archived) == (thread.path, thread.archived)
    return kept


def _assert_export_agrees(folder, thread, turns):
    def gist(step):
        if not isinstance(step, Item):
            return step
        # An export has such an item's fields as the file does, and writes them all out.
        return (
            (step.id, step.view.label)
            if step.view.kind == "other"
            else (step.id, step.view, step.text)
        )

    files = LegacyFiles()
    files.complete(folder, thread, turns)
    shown = [
        step
        for turn in turns
        for step in (*(items.whole(raw, turn.id) for raw in turn.items), items.turn_of(turn))
    ]
    exported, _ = files.steps(folder, thread, (0, 0), with_items=True)
    for ours, theirs in zip(map(gist, exported), map(gist, shown), strict=True):
        assert ours == theirs, (ours, theirs)


def _words(text):
    return set(re.findall(r"\w+", text))


def rollouts(home):
    return sorted(home.path.glob("**/rollout-*.jsonl"))
