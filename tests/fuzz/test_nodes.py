"""All that a node sends: answers for the catalog, outcomes of operations, and its journal."""

import asyncio
from types import SimpleNamespace
from typing import get_args

import msgspec
import pytest
from hypothesis import example

from pilothouse import RefusedError
from pilothouse.agents.codex.appserver import native
from pilothouse.chat import projection
from pilothouse.chat.commands import reports
from pilothouse.gateway.methods import nodes
from pilothouse.host import interfaces
from pilothouse.node.gateway.catalog import NodeCatalog
from pilothouse.node.gateway.link import NodeLink
from pilothouse.node.gateway.paired import Machine
from pilothouse.node.gateway.runner import RemoteRunner
from pilothouse.protocol import (
    catalog,
    journal,
    node_catalog,
    node_claude,
    node_control,
    node_search,
    tokens,
)
from pilothouse.protocol.frames import Failure
from pilothouse.protocol.methods import OPERATIONS
from pilothouse.protocol.methods import operations as op
from pilothouse.protocol.nodes import ClaudeCommand, Command, InvocationResult
from pilothouse.store.database import open_database
from pilothouse.store.gateway import chats, inbox, messages
from pilothouse.store.gateway.nodes import NodeRecord
from pilothouse.tasks import Tasks
from tests.fuzz.mutation import any_mutated, as_received, assert_sendable, fuzz, sample_of, written
from tests.fuzz.test_app_server import ITEMS

KEY = "abcd"
THREAD = catalog.ThreadRef("abcd")
READ = interfaces.ReadQuery(THREAD, 50)
OURS = [*Command, node_control.LEASE, *OPERATIONS]
QUESTIONS = {
    "list": (node_catalog.NodePage, lambda host: host.list_rows(interfaces.ListQuery(50))),
    "find": (node_search.Results, lambda host: host.find(interfaces.FindQuery("abcd", 50))),
    "matches": (node_search.Matches, lambda host: host.matches(THREAD, "abcd")),
    "tokens": (tokens.Counts, lambda host: host.tokens(tokens.Period(0, 1))),
    "row": (node_catalog.NodeRow, lambda host: host.row(THREAD)),
    "state": (node_catalog.NodeRow, lambda host: host.run_state(THREAD)),
    "resolve": (node_catalog.Resolved, lambda host: host.resolve("abcd")),
    "why": (node_catalog.Finding, lambda host: host.why(THREAD)),
    "agents": (node_catalog.SubAgents, lambda host: host.sub_agents(THREAD)),
    "usage": (list[catalog.UsageLimit], lambda host: host.usage()),
    "export": (
        catalog.ExportPart,
        lambda host: host.export(interfaces.ExportQuery(THREAD, "json")),
    ),
    "read": (catalog.Transcript, lambda host: host.read(READ)),
    "turns": (native.Page[native.Turn], lambda host: host.read(READ)),
    "claude": (node_claude.Sessions, lambda host: host.row(THREAD)),
    "entries": (node_claude.Entries, lambda host: host.read(READ)),
}
THEIRS = {"turns": [Command.TURNS], "claude": list(ClaudeCommand), "entries": list(ClaudeCommand)}
ANSWERS = {name: sample_of(shape) for name, (shape, _) in QUESTIONS.items()}
ANSWERS["turns"]["data"][0]["items"] = ITEMS[:4]
ANSWERS["entries"] |= ANSWERS["claude"]  # Its row is asked for first.
OUTCOMES = {
    operation: sample_of(node_control.Outcome[operation.result_type()], refusal=None)
    for operation in OPERATIONS.values()
    if operation.result_type() not in (None, type(None))
} | {op.Delete: sample_of(node_control.Outcome[None], reason="NOT_FOUND")}
EVENTS = {kind.__name__: sample_of(kind) for kind in get_args(journal.HostEvent)}


def machine_answering(payload, commands):
    def tell(event, invocation):
        answer = {"epoch": 1} if invocation.command == node_control.LEASE else payload
        result = InvocationResult(invocation.id, "node", True, payload_json=written(answer))
        machine.link.answered(result)

    machine = Machine(NodeRecord(id="node", paired=True, offered=commands, approved=commands))
    machine.link = NodeLink("node", tell, hang_up=pytest.fail)
    return machine


async def sendable_or_refused(work):
    try:
        async with asyncio.timeout(10):
            result = await work
    except RefusedError as refusal:
        assert_sendable(Failure.of(refusal), Failure)
        return None
    assert_sendable(result)
    return result


@fuzz(any_mutated(ANSWERS), share=2)
@example(("read", ANSWERS["read"] | {"items": [{"id": "", "type": "", "raw": "<900 objects>"}]}))
async def test_an_answer_for_the_catalog_is_passed_on_whole_or_refused(answer):
    name, payload = answer
    machine = machine_answering(payload, THEIRS.get(name, OURS))
    await sendable_or_refused(QUESTIONS[name][1](NodeCatalog(machine, b"key", Tasks())))


@fuzz(any_mutated(OUTCOMES))
@example((op.InvokeTool, {"seq": 1, "result": "<900 objects>"}))
@example((op.ListThreads, {"seq": 1, "result": [sample_of(catalog.Row, recencyAt=10**30)]}))
async def test_an_outcome_is_passed_on_whole_or_refused(outcome):
    kind, payload = outcome
    runner = RemoteRunner(machine_answering(payload, OURS), tasks := Tasks())
    tasks.spawn(runner.events(0))
    try:
        result = await sendable_or_refused(runner.perform(msgspec.convert(sample_of(kind), kind)))
    finally:
        await tasks.close()
    for row in (result or ()) if kind is op.ListThreads else ():
        assert "\n" not in reports._line(row, SimpleNamespace(key=KEY))


@pytest.fixture
async def follow(tmp_path):
    """Push an event into a running chat, and give what clients hear and the run after it."""

    async def follow(event):
        sent = [(KEY, EVENTS["ChatOpened"]), (KEY, EVENTS["RunStarted"]), (KEY, event), ("", event)]
        entries = [
            {"seq": seq, "chatKey": key, "atMs": 1, "event": each}
            for seq, (key, each) in enumerate(sent, start=1)
        ]
        if (payload := as_received({"epoch": 1, "afterSeq": 0, "entries": entries})) is None:
            return None
        taken = []

        async def take_journal(link, batch):
            taken.extend(batch.entries)

        methods = nodes.NodeMethods(SimpleNamespace(take_journal=take_journal), None, None)
        told = nodes.NodeEvent(node_control.JOURNAL_EVENT, payload)
        await methods.take_event(told, NodeLink("n", 0, 0))
        assert [entry.seq for entry in taken] == [1, 2, 3, 4]
        return await database.run(lambda sql: applied(sql, taken))

    def applied(sql, entries):
        heard = [news for entry in entries for news in projection.apply(sql, "node:n", entry)]
        assert_sendable([heard, messages.page(sql, KEY, 10, 0), inbox.waiting(sql)])
        chat = chats.get(sql, KEY)
        sql.rollback()
        return heard, chat and chat.run_id

    async with open_database(tmp_path / "state.db") as database:
        yield follow


@fuzz(any_mutated(EVENTS), share=2)
@example(("MessagePut", sample_of(journal.MessagePut, item="<900 objects>")))
async def test_no_event_stops_a_journal(follow, event):
    await follow(event[1])


async def test_a_newer_nodes_events_are_followed_as_far_as_they_are_understood(follow):
    usual, _ = await follow(EVENTS["ChatUsed"])
    assert await follow({"type": "Invented", "what": 1}) == (usual, "abcd")
    assert await follow(EVENTS["TextAppended"] | {"new": 1}) == await follow(EVENTS["TextAppended"])

    heard, run_id = await follow(EVENTS["RunEnded"] | {"state": "invented"})
    assert run_id is None
    assert "Upgrade" in heard[-2][1].error_message

    heard, _ = await follow({"type": "RequestOpened", "request": {"type": "invented"}})
    assert "Upgrade" in heard[-1][1].message.text
