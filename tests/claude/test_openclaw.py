"""Both ends of OpenClaw's two commands, in its shapes. `make interop` meets the real one."""

import json

from pilothouse.demo.claude_session import ClaudeSession
from pilothouse.protocol.nodes import ClaudeCommand
from tests.fleet.conftest import stand_in_gateway
from tests.kit.node import LIST, TURNS, Impostor, host_of
from tests.kit.steps import refused

__all__ = ["stand_in_gateway"]

ID = "0b0e7c52-59a4-4c7e-8d3a-6f1f0c9a1e11"
STORED = {"status": "stored", "archived": False, "source": "claude-cli"}
STORED |= {"modelProvider": "anthropic"}
CODEX_ROWS = [
    {"threadId": f"codex-{at}", "status": "idle", "archived": False, "recencyAt": at}
    for at in (90, 80, 70, 30, 10)
]
CLAUDE_ROWS = [
    STORED | {"threadId": id_, "name": "a\x1b[2Jb", "cwd": "/a b", "recencyAt": 1000 * at + 0.5}
    for id_, at in ((ID, 85), ("claude-60", 60), ("claude-50", 50), ("claude-40", 40))
]


def entries_of(number):
    call = {"type": "tool_use", "id": f"c{number}", "name": "Bash", "input": {"command": "make"}}
    result = {"type": "tool_result", "tool_use_id": f"c{number}", "content": f"{number} \ud83d"}
    return [{"type": "toolCall", "content": [call]}, {"type": "toolResult", "content": [result]}]


ENTRIES = [
    {"type": "userMessage", "content": "<system-reminder>x</system-reminder>Build it"},
    *(entry for number in range(30) for entry in entries_of(number)),
    {"type": "toolResult", "text": "Oversized", "truncated": True},
    {"type": "agentMessage", "text": "Built", "content": [{"type": "text", "text": 5}]},
    {"type": "reasoning", "content": [{"type": "thinking", "thinking": "Hm"}]},
]


def as_openclaw(request):
    params = json.loads(request["paramsJSON"])
    is_read = request["command"] == ClaudeCommand.READ
    assert set(params) <= {"limit", "cursor", "threadId" if is_read else "searchTerm"}
    every = [
        row
        for row in (CODEX_ROWS if request["command"] == LIST else CLAUDE_ROWS)
        if params.get("searchTerm", "") in row["threadId"]
    ]
    if is_read:
        every = [e | {"uuid": f"u{n}", "resumeCursor": str(n)} for n, e in enumerate(ENTRIES[::-1])]
    end = (start := int(params.get("cursor", 0))) + params.get("limit", 50)
    page = {"threadId": ID, "items" if is_read else "sessions": every[start:end]}
    return page | ({"nextCursor": str(end)} if end < len(every) else {})


async def test_its_nodes_sessions_are_merged_checked_and_read(gateway):
    client, commands = await gateway.start(), [LIST, TURNS, *ClaudeCommand]

    async def pages(method, key, **params):
        found = [await client.call(method, params)]
        while cursor := found[-1].get("nextCursor"):
            found.append(await client.call(method, params | {"cursor": cursor}))
        return [each for page in found for each in page[key]]

    async def use():
        ids = [each["threadId"] for each in await pages("sessions.overview", "sessions", limit=2)]
        assert ids == [
            *("codex-90", ID, "codex-80", "codex-70", "claude-60", "claude-50", "claude-40"),
            *("codex-30", "codex-10"),
        ]
        row = await client.get_thread(ID[:8], host_id=node.host_id)
        assert (row.name, row.recency_at, row.can_continue) == ("a [2Jb", 85, False)
        assert row.resume_command == f"cd '/a b' && claude --resume {ID}"
        locator = {"hostId": node.host_id, "threadId": ID}
        items = await pages("sessions.catalog.read", "items", **locator)
        assert [(item["view"]["kind"], item["text"]) for item in reversed(items)] == [
            ("prompt", "Build it"),
            *(("command", f"$ make\n{number} \ufffd") for number in range(30)),
            *(("other", "Result"), ("reply", "Built"), ("reasoning", "Hm")),
        ]
        assert items[2]["view"]["summary"] == "Oversized"
        with refused("NOT_FOUND"):
            unknown = locator | {"catalogId": "claude", "threadId": "gone"}
            await client.call("sessions.catalog.read", unknown)

    async with Impostor().connected(gateway, (await client.invite_node()).code, commands) as node:
        await node.answering(use(), as_openclaw)
        for odd in ({"recencyAt": 1e300}, {"name": "x" * 501}, {"status": "active"}):
            listing = host_of(client, node.host_id, catalog_id="claude")
            assert (await node.answering(listing, {"sessions": [CLAUDE_ROWS[0] | odd]})).error


async def test_our_node_answers_its_gateway(new_node, stand_in_gateway, project):
    node = new_node()
    session = ClaudeSession(node.folder / ".claude", project, 1_780_000_000).name("Lexer")
    session.say("Mend it").reply("Mended")
    codex_thread = node.store("Not Claude's")
    node.configure({"claude": {"enabled": True}})
    await node.run("--url", stand_in_gateway.url, "--token", "theirs")

    async def invoke(command, **params):
        return json.loads((await stand_in_gateway.invoke(command, **params))["payloadJSON"])

    (row,) = (await invoke(ClaudeCommand.LIST))["sessions"]
    assert row.items() >= (STORED | {"name": "Lexer", "recencyAt": 1_780_000_002_000}).items()
    page = await invoke(ClaudeCommand.READ, threadId=session.id, limit=1)
    assert page["items"] == [{"type": "agentMessage", "text": "Mended", "uuid": session.last}]
    older = await invoke(ClaudeCommand.READ, threadId=session.id, cursor=page["nextCursor"])
    assert [item["text"] for item in older["items"]] == ["Mend it"]
    assert not (await stand_in_gateway.invoke(ClaudeCommand.READ, threadId=codex_thread.id))["ok"]
