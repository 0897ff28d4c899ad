"""What a branch copies of its source's messages, and what it says that it left out."""

import json

import pytest

from pilothouse.demo.home import Exchange
from pilothouse.demo.model import conversation
from tests.kit.steps import said, say

ON_NODES_TOO = True

KIB = 1024


def told(request):
    """Give what Codex sent as instructions."""
    return json.dumps([item for item in request["input"] if item.get("role") == "developer"])


@pytest.mark.parametrize(
    ("turns", "size", "kept", "lost"),
    [
        (130, 10, 200, "leaves out 30 earlier turns,"),
        (20, 45 * KIB, 11, "14 earlier turns and the first 1 message of one turn"),
        (1, 100 * KIB, 2, "first 64 KiB of 2 long messages"),
    ],
    ids=["messages", "bytes in all", "bytes a message"],
)
@pytest.mark.exhaustive("bytes")
async def test_the_mirror_keeps_its_three_limits_and_says_what_they_cost(
    turns, size, kept, lost, gateway, store, model
):
    texts = [f"{n} " + "€" * (size // 3) for n in range(2 * turns)]
    thread = store(*map(Exchange, texts[::2], texts[1::2]))
    client = await gateway.start()
    key = await client.continue_thread(thread.id, history="messages")

    await say(client, key, "Go on")

    mirror = [text for _, text in conversation(model.requests[0])[:-1]]
    assert [text.split()[0] for text in mirror] == [text.split()[0] for text in texts[-kept:]]
    assert max(len(text.encode()) for text in mirror) <= 64 * KIB
    assert sum(len(text.encode()) for text in mirror) <= 512 * KIB
    assert "\ufffd" not in "".join(mirror)
    assert (await said(client, key))[:-2] == mirror
    assert lost in (await said(client, key, "system"))[0]
    assert lost in told(model.requests[0])


async def test_the_mirror_has_plans_but_no_attachment_reasoning_or_tool_work(
    client, other, project, model
):
    picture = project / "private-picture.png"
    picture.write_bytes(b"not really")
    inputs = [{"type": "text", "text": "Look"}, {"type": "localImage", "path": str(picture)}]
    thread_id = await other.converse(project, inputs, "!think", "!run echo $((6 * 7))")
    model.orders["Plan it"] = "!hold <proposed_plan>\nSplit the lexer\n</proposed_plan>\n"
    model.release.set()
    await other.call("thread/resume", threadId=thread_id, excludeTurns=True)
    planning = {"mode": "plan", "settings": {"model": "scripted-1"}}
    since, asked = len(other.heard), [{"type": "text", "text": "Plan it"}]
    await other.call("turn/start", threadId=thread_id, input=asked, collaborationMode=planning)
    await other.hear("turn/completed", since)

    await say(client, await client.continue_thread(thread_id, history="messages"), "Go on")

    assert conversation(model.requests[-1])[0] == ("user", "Look\n[Image attachment]")
    assert ("assistant", "Proposed plan:\n\nSplit the lexer\n") in conversation(model.requests[-1])
    kinds = {item.get("type") for item in model.requests[-1]["input"]}
    assert not kinds & {"reasoning", "function_call", "function_call_output"}
    assert "Weighing" not in json.dumps(model.requests[-1]["input"])
    assert '"input_image"' not in json.dumps(model.requests[-1]["input"])


async def test_a_turn_that_runs_elsewhere_is_left_out(client, other, project, model):
    thread_id = await other.open(project)
    await other.turn(thread_id, "Finished")
    await other.hear("item/agentMessage/delta", await other.begin(thread_id, "!hold Unfinished"))

    key = await client.continue_thread(thread_id)
    assert (await say(client, key, "Go on")).state == "final"

    assert [text for _, text in conversation(model.requests[-1])] == [
        "Finished",
        "You said: Finished",
        "Go on",
    ]
    assert any("has not finished" in text for text in await said(client, key, "system"))
    assert "leaves it out (1 message)" in told(model.requests[-1])


async def test_an_interrupted_turn_counts_as_finished(gateway, store):
    thread = store("First", Exchange("Second", "Half a reply", ending="interrupted"))
    client = await gateway.start()

    assert (await said(client, await client.continue_thread(thread.id)))[-1] == "Half a reply"


async def test_a_source_with_no_finished_turn_gives_a_branch_that_can_be_resumed(
    client, other, project, model
):
    thread_id = await other.open(project)
    await other.hear("item/agentMessage/delta", await other.begin(thread_id, "!hold Wait"))
    key = await client.continue_thread(thread_id)

    assert await said(client, key) == []
    assert [(await say(client, key, text)).state for text in ("One", "Two")] == ["final", "final"]
    assert "(1 message) and starts empty" in (await said(client, key, "system"))[0]
    assert "(1 message) and starts empty" in told(model.requests[-1])
