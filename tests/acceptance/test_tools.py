import json
import socket

import pytest
from mcp import MCPError

from pilothouse import Approval
from pilothouse.demo.model import conversation
from tests.kit.gateway import PILOTHOUSE, eventually
from tests.kit.steps import ending, exhaustive, hold, listed, next_of, on_two_providers, said, say
from tests.kit.tools import from_a_chat, over_mcp, over_the_wire

MARKER = "periwinkle"
RAW, WRITE = "allowRawTranscripts", "allowWriteControls"
EVERYTHING = {RAW: True, WRITE: True}
LEGACY = "OPENCLAW_CODEX_SUPERVISOR_"

# A tool, its arguments, and the setting that it needs. THREAD stands for a running thread.
CASES = [
    ("codex_endpoint_probe", {}, None),
    ("codex_sessions_list", {"include_stored": True}, None),
    ("codex_session_read", {"thread_id": "THREAD", "include_turns": True}, RAW),
    ("codex_session_send", {"thread_id": "THREAD", "text": "!hold on"}, WRITE),
    ("codex_session_interrupt", {"thread_id": "THREAD"}, WRITE),
    ("codex_threads", {"action": "list"}, None),
    ("codex_threads", {"action": "read", "thread_id": "THREAD", "include_turns": True}, RAW),
    ("codex_threads", {"action": "rename", "thread_id": "THREAD", "name": "Named"}, WRITE),
]


@pytest.mark.parametrize(
    "policies",
    [
        [{RAW: False, WRITE: False}, EVERYTHING],
        *exhaustive([{RAW: True, WRITE: False}, {RAW: False, WRITE: True}]),
    ],
    ids=["neither, then both", "one, then the other"],
)
async def test_each_tool_obeys_each_policy_by_each_way_in(
    gateway, shared, project, tmp_path, policies
):
    # What is not allowed at the start is left to its default.
    gateway.configure(supervision={name: True for name, allowed in policies[0].items() if allowed})
    other, client = await shared(), await gateway.start()
    thread = await other.open(project)
    key = await client.continue_thread((await listed(client))[0])
    log, running = tmp_path / "mcp.log", False

    async def try_case(call, name, arguments, needs, policy):
        nonlocal running
        if not running:
            since = await other.begin(thread, f"!hold {MARKER}")
            running = await other.hear("item/agentMessage/delta", since)
        since = len(other.heard)
        ok, result = await call(name, **json.loads(json.dumps(arguments).replace("THREAD", thread)))
        assert ok == policy.get(needs, True), result
        assert ok or f"supervision.{needs}" in result["summary"]
        assert "\n" not in result["summary"]
        tells_of_it = name.endswith(("list", "read")) or arguments.get("action") in ("list", "read")
        assert (MARKER in json.dumps(result)) == (policy[RAW] and tells_of_it), result
        if ok and name == "codex_session_interrupt":
            ended = await other.hear("turn/completed", since, threadId=thread)
            assert ended["params"]["turn"]["id"] == result["result"]["turnId"]
            running = False

    async with over_mcp(gateway, log) as mcp:
        tools = (await mcp.session.list_tools()).tools
        assert [tool.name for tool in tools] == [name for name, _, _ in CASES[:5]]
        assert [t.annotations.read_only_hint for t in tools] == [True, True, True, False, False]
        assert [t.annotations.destructive_hint for t in tools] == [False, False, False, True, True]
        for changes, policy in enumerate(policies):
            if changes:
                await gateway.reconfigure(supervision=policy)
                await eventually(lambda n=changes: log.read_text().count("Applied") == n)
            for call in (from_a_chat(client, key), over_the_wire(client), mcp):
                for case in CASES[:5] if call is mcp else CASES:
                    await try_case(call, *case, policy)

    await gateway.reconfigure(supervision={"enabled": False})
    assert (await over_the_wire(client)("codex_endpoint_probe"))[1][
        "reason"
    ] == "SUPERVISION_DISABLED"


async def test_a_bad_call_says_what_to_do_and_starts_nothing(gateway, store, tap, model):
    sources = [store() for _ in range(3)]
    gateway.configure(supervision=EVERYTHING)
    client = await gateway.start()
    call, stored = over_the_wire(client), sources[0].id
    key = await client.continue_thread(stored)
    cases = [
        ("codex_sessions_list", {"loaded_only": True}, "unknown field `loaded_only`"),
        ("codex_sessions_list", {"max_stored_sessions": 1001}, "<= 1000"),
        ("codex_session_send", {"thread_id": stored, "text": "Hi"}, "catalog"),
        (
            "codex_session_send",
            {"thread_id": stored, "text": "Hi", "mode": "start"},
            "never starts",
        ),
        ("codex_session_interrupt", {"thread_id": stored}, "catalog"),
        ("codex_session_read", {"thread_id": "nonesuch"}, "codex_sessions_list"),
        ("codex_session_read", {"thread_id": stored, "endpoint_id": "x"}, "one of: local"),
        ("codex_threads", {"action": "read"}, "needs `thread_id`"),
        ("codex_threads", {"action": "list", "name": "x"}, "does not take `name`"),
        ("codex_threads", {"action": "fork", "thread_id": stored}, "Set `attach` to false"),
        ("codex_threads", {"action": "archive", "thread_id": stored}, "Set `confirm`"),
    ]
    for name, arguments, words in cases:
        ok, result = await call(name, **arguments)
        assert (ok, words in result["summary"]) == (False, True), result
    assert {"thread/resume", "turn/start", "thread/fork"}.isdisjoint(tap.methods())

    summary = (await call("codex_sessions_list"))[1]["summary"]
    assert all(words in summary for words in ("Others may be running", "`include_stored`"))

    with client.updates(key) as updates:
        await hold(client, key, updates)
        ours = (await client.get_chat(key)).thread_id
        _, loaded = await call("codex_sessions_list", include_stored=True, max_stored_sessions=2)
        assert all(words in loaded["summary"] for words in ("may be running", "the newest 2"))
        tap.fail("turn/steer", "no active turn to steer")
        assert (
            "just ended"
            in (await call("codex_session_send", thread_id=ours, text="A"))[1]["summary"]
        )
        tap.mend()
        assert not (await call("codex_session_interrupt", thread_id=ours, turn_id="older"))[0]
        await call("codex_session_send", thread_id=ours, text="From a tool")
        model.release.set()
        await ending(updates)

    assert [s["threadId"] for s in loaded["sessions"]] == [ours, sources[2].id, sources[1].id]
    assert len(tap.sent("turn/start")) == 1
    assert any(text.endswith("From a tool") for text in await said(client, key, "system"))


async def test_a_supervised_chat_manages_threads_but_never_its_own(gateway, store, tap):
    source, spare = store(), store()
    client = await gateway.start()
    key = await client.continue_thread(source.id)
    await say(client, key, "Hello")
    own, call = (await client.get_chat(key)).thread_id, from_a_chat(client, key)
    archive = {"action": "archive", "thread_id": spare.id, "confirm": True}

    for policy in ({}, EVERYTHING):
        if policy:
            await gateway.reconfigure(supervision=policy)
        for arguments in ({"action": "fork", "thread_id": spare.id}, archive | {"thread_id": own}):
            assert (await call("codex_threads", **arguments))[1]["reason"] == "MODEL_LOCKED"
    _, forked = await call("codex_threads", action="fork", thread_id=spare.id, attach=False)
    assert (await client.get_thread(forked["thread"]["id"])).can_continue
    assert (await client.get_chat(key)).thread_id == own

    with client.updates(key) as updates:
        await client.send(key, f"!tool codex_threads {json.dumps(archive)}")
        assert spare.id in (await next_of(updates, Approval)).request.description
        await client.abort(key)
    assert await client.list_approvals() == []
    assert not (await from_a_chat(client, key, "deny")("codex_threads", **archive))[0]
    assert tap.sent("thread/archive") == []
    assert (await from_a_chat(client, key, "allow-once")("codex_threads", **archive))[0]
    assert spare.id not in await listed(client)
    assert (await call("codex_threads", action="list", archived=True))[1]["data"][0]["archived"]
    assert (await call("codex_threads", action="unarchive", thread_id=spare.id))[0]
    assert spare.id in await listed(client)


@pytest.mark.exhaustive
async def test_an_ordinary_chat_attaches_a_fork_and_keeps_its_folder(
    gateway, source, agent_home, agent_model, project, tmp_path
):
    gateway.configure(supervision={"enabled": False})
    client = await gateway.start()
    (elsewhere := tmp_path / "elsewhere").mkdir()
    first, key = await client.create_chat(cwd=elsewhere), await client.create_chat(cwd=project)
    await say(client, first, "The first")
    await say(client, key, "Before supervision")
    await gateway.reconfigure(supervision={"enabled": True, WRITE: True})
    call, thread = from_a_chat(client, key), (await client.get_chat(first)).thread_id

    assert not (await call("codex_threads", action="read", thread_id=source.id))[0]
    _, forked = await call("codex_threads", action="fork", thread_id=thread)
    await say(client, key, "Next")

    chat = await client.get_chat(key)
    assert (chat.thread_id, chat.cwd) == (forked["thread"]["id"], str(project))
    assert conversation(agent_model.requests[-1])[0] == ("user", "The first")
    assert (await said(client, key)).count("The first") == 1

    before = await said(client, key)
    await over_the_wire(client, key)("codex_threads", action="fork", thread_id=chat.thread_id)
    assert (await client.get_chat(key)).thread_id != chat.thread_id
    assert await said(client, key) == before


@on_two_providers
async def test_a_fork_stays_with_its_sources_provider(gateway, open_codex, project, local_model):
    other = await open_codex()
    thread = await other.converse(project, "Private", model="small", modelProvider="local")
    await other.close()
    gateway.configure(supervision={WRITE: True}, appServer={"homeScope": "user"})
    client = await gateway.start()
    key = await client.create_chat(cwd=project)

    await over_the_wire(client, key)("codex_threads", action="fork", thread_id=thread)
    await say(client, key, "Next")

    assert [request["model"] for request in local_model.requests] == ["small", "small"]


async def test_endpoints_fail_alone_and_give_away_no_secret(
    gateway, source, store, listen, tmp_path, tap
):
    token, password = "s3cret-of-the-endpoint", "pa55word-in-a-url"
    leaky = store(f"{token} sk-abcdefghijklmnop https://me:{password}@host.invalid/a?sig=1 end")
    (tmp_path / "token").write_text(token)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
    url = f"ws://127.0.0.1:{port}"
    endpoints = [
        {"id": "local"},
        {"id": "web", "transport": "websocket", "url": url, "authTokenEnv": "WEB_TOKEN"},
        {
            "label": "No entry",
            "transport": "websocket",
            "url": f"ws://me:{password}@{url[5:]}/?k=v",
        },
        {"id": "broken", "command": "no-such-codex"},
    ]
    gateway.env["WEB_TOKEN"] = token
    gateway.configure(supervision={"endpoints": endpoints, RAW: True})
    client = await gateway.start()
    call = over_the_wire(client)

    async def healthy():
        return [each["ok"] for each in (await call("codex_endpoint_probe"))[1]["health"]]

    async def web_is_up():
        return (await healthy())[1]

    assert await healthy() == [True, False, False, False]
    await listen(url, "--ws-auth", "capability-token", "--ws-token-file", str(tmp_path / "token"))
    await eventually(web_is_up)
    results = [
        (await call("codex_endpoint_probe"))[1],
        (await call("codex_sessions_list", include_stored=True))[1],
        (await call("codex_session_read", thread_id=leaky.id))[1],
        (
            await call(
                "codex_session_read", thread_id=leaky.id, endpoint_id="web", include_turns=True
            )
        )[1],
    ]

    assert results[0]["endpoints"][2] == {
        "id": "No-entry",
        "label": "No entry",
        "transport": "websocket",
        "url": f"{url}/",
    }
    assert [session["endpointId"] for session in results[1]["sessions"]] == ["local"] * 2 + [
        "web"
    ] * 2
    assert [error["endpointId"] for error in results[1]["errors"]] == ["No-entry", "broken"]
    assert results[2]["reason"] == "AMBIGUOUS_ID"
    masked = "[redacted] [redacted] https://host.invalid/a end"
    assert results[3]["response"]["thread"]["turns"][0]["items"][0]["content"][0]["text"] == masked
    assert not any(s in json.dumps(results) + gateway.output for s in (token, password))
    assert "WEB_TOKEN" not in gateway.codex().environ()


async def test_the_legacy_variables_change_the_mcp_server_alone(gateway, source, tmp_path):
    legacy = {
        f"{LEGACY}ALLOW_RAW_TRANSCRIPTS": "1",
        f"{LEGACY}ALLOW_WRITE_CONTROLS": "true",
        f"{LEGACY}ENDPOINTS": f" local , gone=unix://{tmp_path}/gone.sock",
    }
    gateway.env |= legacy

    async def allowed(call):
        _, probed = await call("codex_endpoint_probe")
        read, _ = await call("codex_session_read", thread_id=source.id)
        _, sent = await call("codex_session_send", thread_id=source.id, text="Hi")
        return [endpoint["id"] for endpoint in probed["endpoints"]], read, sent["reason"]

    async with over_mcp(gateway, tmp_path / "mcp.log") as mcp:
        await mcp.session.list_tools()
        with pytest.raises(MCPError, match="no such tool") as unknown:
            await mcp("codex_threads")
        assert unknown.value.code == -32602
        assert list(gateway.state.iterdir()) == [gateway.config_file]
        assert not list((tmp_path / "codex-home").glob("*.sqlite"))  # No Codex has started.
        assert await allowed(mcp) == (["local", "gone"], True, "POLICY_BLOCKED")
    assert await allowed(over_the_wire(await gateway.start())) == (
        ["local"],
        False,
        "POLICY_BLOCKED",
    )

    broken = await gateway.cli("mcp", **{f"{LEGACY}ENDPOINTS": "http://me:hidden@host.invalid"})
    assert (broken.status, broken.out, "hidden" in broken.err) == (1, "", False)
    assert "needs a ws://" in broken.err


async def test_codex_itself_can_use_the_mcp_server(gateway, source, home, open_codex, project):
    variables = ", ".join(f"{name} = {json.dumps(value)}" for name, value in gateway.env.items())
    server = f'command = "{PILOTHOUSE}"\nargs = ["mcp"]\nenv = {{ {variables} }}\n'
    required = "required = true\nstartup_timeout_sec = 60\n"
    home.config.write_text(f"{home.config.read_text()}[mcp_servers.pilothouse]\n{server}{required}")
    codex = await open_codex()

    await codex.turn(
        await codex.open(project), '!tool codex_sessions_list {"include_stored": true}'
    )

    items = [m["params"]["item"] for m in codex.heard if m["method"] == "item/completed"]
    (call,) = [item for item in items if item["type"] == "mcpToolCall"]
    assert source.id in [s["threadId"] for s in call["result"]["structuredContent"]["sessions"]]
