"""All that App Server sends: lines, replies, notifications, requests and items."""

import asyncio
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import msgspec
from hypothesis import example
from hypothesis import strategies as st

from pilothouse import RefusedError
from pilothouse.agents.codex.appserver import native
from pilothouse.agents.codex.appserver.peer import Peer
from pilothouse.agents.codex.driver.requests import OpenRequests
from pilothouse.agents.codex.driver.stream import Stream
from pilothouse.agents.codex.home import items, summaries
from pilothouse.agents.items import MAX_TEXT_BYTES, clipped
from pilothouse.config.schema import Config, Document
from pilothouse.host import export
from pilothouse.protocol.catalog import Item
from pilothouse.protocol.journal import HostEvent, RequestOpened
from pilothouse.protocol.methods.operations import Answer, Decide
from pilothouse.protocol.requests import Approval
from pilothouse.runner.requests import Requests
from tests.fuzz.mutation import (
    any_mutated,
    as_received,
    assert_sendable,
    fuzz,
    mutated,
    sample_of,
    texts,
    written,
)

CHANGE = {"path": "a.py", "kind": {"type": "update", "move_path": "b.py"}, "diff": "+a"}
ITEMS = [
    {"id": "i", **item}
    for item in (
        {"type": "fileChange", "changes": [CHANGE]},
        {"type": "userMessage", "content": [{"type": "text", "text": "Hi"}, {"type": "image"}]},
        {"type": "commandExecution", "command": "ls", "cwd": "/", "aggregatedOutput": "a"},
        {"type": "mcpToolCall", "server": "pilothouse", "tool": "t", "result": {"content": ["a"]}},
        {"type": "agentMessage", "text": "Done"},
        {"type": "reasoning", "summary": ["Hm"]},
        {"type": "subAgentActivity", "kind": "started", "agentThreadId": "a", "agentPath": "/a"},
        {
            "type": "collabAgentToolCall",
            "tool": "wait",
            "receiverThreadIds": ["a"],
            "agentsStates": {"a": {"message": "Done"}},
        },
    )
]
TOKENS = {"inputTokens": 1, "totalTokens": 2}
NOTIFICATIONS = {
    "item/started": {"item": ITEMS[3]},
    "item/completed": {"item": ITEMS[4]},
    "item/agentMessage/delta": {"itemId": "i", "delta": "a"},
    "item/reasoning/summaryPartAdded": {"itemId": "i", "summaryIndex": 1},
    "turn/plan/updated": {"explanation": "So", "plan": [{"step": "a", "status": "completed"}]},
    "thread/tokenUsage/updated": {"tokenUsage": {"total": TOKENS, "last": TOKENS}},
    "error": {"willRetry": True, "error": {"message": "Busy"}},
    "model/rerouted": {"toModel": "other"},
}
COMMAND, QUESTION = "item/commandExecution/requestApproval", "item/tool/requestUserInput"
FORM = "mcpServer/elicitation/request"
FIELDS = {
    "a": {"type": "number", "title": "A", "description": "How much?"},
    "b": {"type": "array", "items": {"anyOf": [{"title": "One", "const": "1"}]}},
    "c": {"type": "string", "enum": ["1"], "enumNames": ["One"]},
}
REQUESTS = {
    COMMAND: {"command": "ls", "cwd": "/", "reason": "To", "networkApprovalContext": {"host": "h"}},
    "item/fileChange/requestApproval": {"grantRoot": "/", "item": ITEMS[0]},
    "item/permissions/requestApproval": {"cwd": "/", "permissions": {"network": {"on": True}}},
    QUESTION: {
        "questions": [{"id": "a", "question": "?", "header": "A", "options": [{"label": "1"}]}]
    },
    FORM: {
        "serverName": "s",
        "message": "Fill in",
        "_meta": {"tool_params": {"a": 1}},
        "requestedSchema": {"properties": FIELDS, "required": ["a"]},
    },
}


class Lines:
    """A channel on which the test is Codex."""

    def __init__(self):
        self.to_peer, self.from_peer = asyncio.Queue(), asyncio.Queue()
        self.receive, self.send = self.to_peer.get, self.from_peer.put

    def say(self, line):
        self.to_peer.put_nowait(line if isinstance(line, bytes) else written(line).encode())


async def converse(lines, handle=lambda peer, incoming: None, shape=object):
    """Say some lines while a call waits, and give its outcome. The peer must outlive them."""
    codex = Lines()
    peer = Peer(codex, 5, lambda incoming: handle(peer, incoming))
    try:
        calls = [asyncio.create_task(peer.call("ask", {}, kind)) for kind in (shape, str)]
        for _ in calls:
            await codex.from_peer.get()
        for line in (*lines, {"id": 1, "result": "unanswered"}, {"id": 2, "result": "alive"}):
            codex.say(line)
        outcome, last = await asyncio.gather(*calls, return_exceptions=True)
    finally:
        await peer.close()
    assert last == "alive"
    if isinstance(outcome, Exception) and not isinstance(outcome, RefusedError):
        raise outcome
    replies = [codex.from_peer.get_nowait() for _ in range(codex.from_peer.qsize())]
    return outcome, list(map(msgspec.json.decode, replies))


@fuzz(
    mutated({"id": 7, "method": "ask", "params": {"a": 1}, "error": {"code": 1, "message": "No"}})
    | st.binary(max_size=20)
)
async def test_no_line_ends_the_connection(line):
    await converse([line])


@fuzz(any_mutated({"result": sample_of(native.Thread), "error": {"code": 1, "message": "No"}}))
@example(("error", "No"))
@example(("result", "<5000 lists>"))
@example(("result", sample_of(native.Thread, createdAt=10**30)))
async def test_a_reply_ends_its_call_however_it_is_malformed(reply):
    part, value = reply
    outcome, _ = await converse([{"id": 1, part: value}], shape=native.Thread | str)

    assert outcome != "unanswered"
    if isinstance(outcome, native.Thread):
        assert isinstance(summaries.is_source(outcome), bool)
        assert summaries.summarize(outcome).id == outcome.id


@fuzz(any_mutated(NOTIFICATIONS), st.booleans())
@example(("item/completed", {"item": {"id": "i", "type": []}}), False)
@example(("item/completed", {"item": {"id": "i", "in": "<900 objects>"}}), False)
async def test_a_notification_makes_events_that_a_journal_can_read(caplog, notification, is_review):
    method, params = notification
    stream, journal = Stream("run", is_review=is_review), []
    caplog.clear()
    await converse(
        [{"method": method, "params": params}], lambda _, said: journal.extend(stream.events(said))
    )

    assert "Please report this" not in caplog.text
    assert_sendable(journal, list[HostEvent])


@fuzz(any_mutated(REQUESTS), st.just("1") | texts.filter(str.isprintable), share=2)
@example((COMMAND, {"command": ["ls"]}), "1")
@example((COMMAND, {"command": "ls", "cwd": 5}), "1")
@example((COMMAND, []), "1")
@example((QUESTION, {"questions": [{"id": "a", "question": None}]}), "1")
@example((FORM, REQUESTS[FORM]), "nan")
@example((FORM, REQUESTS[FORM] | {"requestedSchema": {"properties": {"a": {"type": []}}}}), "1")
async def test_a_request_is_refused_or_makes_a_card_that_can_be_answered(caplog, asked, said):
    method, params = asked
    journal, replies = [], []
    requests = Requests(
        SimpleNamespace(current=Config(Path(), Document())),
        SimpleNamespace(append=lambda key, event: journal.append(event)),
        SimpleNamespace(get=lambda key: SimpleNamespace(grants=set(), supervised=False)),
    )

    def handle(peer, request):
        ends = SimpleNamespace(reject=peer.reject, respond=lambda _, reply: replies.append(reply))
        item = request.params.get("item")
        listener = SimpleNamespace(ask=partial(requests.open, "chat", "run"))
        item = item if isinstance(item, dict) else {}
        OpenRequests(SimpleNamespace(peer=ends)).receive(request, item, listener)

    caplog.clear()
    _, refusals = await converse([{"id": 7, "method": method, "params": params}], handle)
    assert "Please report this" not in caplog.text
    assert_sendable(journal, list[HostEvent])
    match journal:
        case [RequestOpened(Approval() as card)]:
            await requests.decide(Decide("allow-once", request_id=card.id, by="me"))
        case [RequestOpened(card)]:
            try:
                answers = {q.id: [said] for q in card.request.questions[:1]}
                requests.answer(Answer(answers, request_id=card.id, by="me"))
                assert msgspec.json.decode(msgspec.json.encode(replies)) == replies
            except RefusedError:
                requests.answer(Answer(request_id=card.id, by="me"))
    assert len(replies + refusals) == 1 or as_received(params) is None


@fuzz(st.one_of(map(mutated, ITEMS)))
@example({"id": "i", "in": "<600 lists>"})
def test_an_item_is_clipped_and_exported_whatever_it_holds(item):
    if not isinstance(raw := as_received(item), dict):
        return
    short = clipped(whole := items.whole(raw, "turn"))
    assert len((short.text or "").encode()) <= MAX_TEXT_BYTES
    assert_sendable(short, Item)
    assert (
        msgspec.json.decode(export._written(whole, "Codex", is_json=True, is_first=True))["id"]
        == short.id
    )
    assert export._written(whole, "Codex", is_json=False, is_first=True)[-4:] in ("", "```\n")
