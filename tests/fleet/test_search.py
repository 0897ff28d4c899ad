import json
import shutil
from datetime import date
from zoneinfo import ZoneInfo

from pilothouse.protocol.nodes import Command
from pilothouse.protocol.tokens import Count, CountedSession, Counts
from pilothouse.search import usage
from tests.kit.codex import codex_exec
from tests.kit.node import Impostor
from tests.kit.steps import found, refused, say

ROW = {"threadId": "t1", "status": "notLoaded", "archived": False}


async def test_a_node_is_searched_read_and_counted(gateway, home, new_node, open_codex, project):
    node = new_node()
    node.configure(sessionCatalog={"promptTitles": False, "contentSearch": True})
    codex = await open_codex(home=node.home)
    shelved = await codex.converse(project, "!run echo walrus$((6 * 7))", *["Go on"] * 2)
    await codex.call("thread/archive", threadId=shelved)
    script = await codex_exec(node.home.path, project, "Count each walrus")
    shutil.copytree(node.home.path / "sessions", home.path / "sessions")
    client = await gateway.start()
    key = await client.create_chat(cwd=project, home="user")
    await say(client, key, "One walrus")
    await client.rename_chat(key, "Zoo")
    there = {"host_id": (await node.join(gateway, client, "Big Server")).host_id}

    local, far = await found(client, "walrus")
    assert {row.name for row in local.sessions} == {"Zoo", "Count each walrus"}
    assert {(r.thread_id, r.archived, r.name) for r in far.sessions} == {
        (shelved, True, None),
        (script, False, None),
    }
    ((row,),) = [h.sessions for h in await found(client, 'in:output walrus42 machine:"BIG server"')]
    (hit,) = row.hits
    assert (hit.kind, hit.words, row.model) == ("output", ["walrus42"], "scripted-1")
    assert (0 < row.score <= 1, row.catalog_id, row.snippet) == (True, "codex", hit.snippet)
    assert await client.list_matches(shelved, "in:output walrus42", **there) == [hit]
    page = await client.read_thread(shelved, archived=True, at=hit, limit=1, **there)
    assert [item.id for item in page.items] == [page.match_id] == [hit.item_id]
    parts = client.export_thread(shelved, archived=True, **there)
    assert "Go on" in "".join([part.text async for part in parts])
    assert (await client.read_thread(script, **there)).items
    assert await found(client, "walrus agent:other") == await found(client, "walrus host:x") == []
    with refused("BAD_PARAMS", "at most 2,000 characters"):
        await client.search_threads("x" * 2001)

    report = await client.report_tokens("session", time_zone="Asia/Calcutta")
    assert {(group.label, group.input) for group in report.groups} == {
        (f"(untitled) in {project.name}", 400),
        ("Count each walrus", 100),
        ("Zoo", 100),
    }
    assert not report.notices
    assert not (await client.report_tokens(since=date.min, until=date(2001, 1, 1))).groups
    with refused("BAD_PARAMS", "no time zone"):
        await client.report_tokens(time_zone="Mars/Olympus")

    await node.reconfigure(sessionCatalog={"contentSearch": False})
    (notice,) = (await client.report_tokens()).notices
    assert notice.startswith("Big Server is not counted. It has not opted in")
    with refused("NOT_FOUND"):
        await client.read_thread(script, **there)


async def test_a_nodes_results_are_checked_and_an_older_node_is_never_wrong(gateway, client):
    async def search(node, query, payload, **more):
        params = {"query": query, "hostIds": [node.host_id], **more}
        (host,) = (await node.answering(client.call("sessions.catalog.find", params), payload))[
            "hosts"
        ]
        return host

    hit = {"itemId": "i", "kind": "reply", "snippet": "a\x1b[2J\nb"}
    result = {"row": ROW, "hits": [hit], "folded": [{"threadId": "t2", "sessionKey": "k"}]}
    code = (await client.invite_node()).code
    async with Impostor().connected(gateway, code, list(Command)) as node:
        progress = {"done": 9, "total": 2, "stopped": True, "fault": "/secret"}
        host = await search(node, "a", {"results": [result], "progress": progress})
        (row,) = host["sessions"]
        assert (row["snippet"], row["folded"]) == ("a [2J b", [{"threadId": "t2"}])
        assert (host["progress"]["done"], "secret" in host["progress"]["fault"]) == (2, False)
        for odd in ({"score": 2}, {"hits": [hit] * 11}, {"hits": [hit | {"snippet": "x" * 5000}]}):
            assert "error" in await search(node, "a", {"results": [result | odd]})

    def echo(request):
        return {
            "sessions": [ROW | {"snippet": json.loads(request["paramsJSON"]).get("searchTerm")}]
        }

    released = [Command.LIST, Command.READ, Command.FIND, Command.STATUS]
    async with Impostor().connected(gateway, (await client.invite_node()).code, released) as node:
        host = await search(node, '"two words" agent:codex', echo)
        assert (host["sessions"][0]["snippet"], "older" in host["notice"]) == ("two words", True)
        for query, more in [("two words", {}), ("a in:output", {}), ("a", {"forAgent": True})]:
            assert (await search(node, query, echo, **more))["error"]["code"] == "NODE_OUTDATED"
        for more in ({"forAgent": True}, {"atItemId": "i"}):
            with refused("NODE_OUTDATED"):
                locator = {"hostId": node.host_id, "threadId": "t1"}
                await client.call("sessions.catalog.read", locator | more)
        notices = (await client.report_tokens()).notices
        assert all(any(why in each for each in notices) for why in ("offline", "older Pilothouse"))


def test_copies_count_once_and_days_are_the_viewers():
    def host(name, title, *counts):
        sessions = [
            CountedSession("t", title, "/a/app", "one", "app"),
            CountedSession("u", None, "/b/app", "another", "app"),
        ]
        return usage.HostCounts(name, name.title(), Counts(sessions, list(counts)))

    def count(thread, session, quarter, tokens):  # The fourth quarter begins a day in Kathmandu.
        return Count(thread, session, 1_767_288_600 + quarter * 900, "m", tokens, 0, 0)

    hosts = [
        host("desk", None, count("t", "t", 0, 1), count("t", "t", 1, 2), count("u", "u", 0, 500)),
        host("laptop", "Fix", count("t", "t", 0, 1), count("t", "t", 1, 10)),
        host("server", None, count("sub", "t", 3, 100)),
    ]

    def report(by, zone="UTC"):
        return [(g.label, g.input) for g in usage.groups(hosts, by, ZoneInfo(zone))]

    assert report("day") == [("2026-01-01", 611)]
    assert report("day", "Asia/Kathmandu") == [("2026-01-01", 511), ("2026-01-02", 100)]
    assert report("session") == [("(untitled) in app", 500), ("Fix", 111)]
    assert report("project") == [("/b/app", 500), ("/a/app", 111)]
    assert report("host") == [("Desk", 501), ("Server", 100), ("Laptop", 10)]
