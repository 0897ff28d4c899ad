import json

import pytest

from pilothouse.agents.codex.tools.masking import Masker
from pilothouse.demo.home import Exchange
from pilothouse.recall.call import ANSWER_BYTES
from pilothouse.recall.searching import masked_snippet
from tests.kit.gateway import PILOTHOUSE
from tests.kit.steps import found
from tests.kit.tools import over_mcp

KEY = "sk-" + "a1" * 12
RAW = {"allowRawTranscripts": True}


async def test_codex_recalls_what_each_machine_allows(
    gateway, store, home, new_node, open_codex, project, model
):
    node, long = new_node(), "".join(f'line "{n}" of the log\n' for n in range(600))
    node.configure(sessionCatalog={"contentSearch": True})
    far = node.store(Exchange(f"A walrus has {KEY}", f"{long}The end"), *"abcdefghijkl")
    store("A walrus here")
    gateway.configure(supervision=RAW)
    client = await gateway.start()
    await node.join(gateway, client)
    await found(client, "walrus")
    variables = ", ".join(f"{name} = {json.dumps(value)}" for name, value in gateway.env.items())
    server = f'command = "{PILOTHOUSE}", args = ["mcp", "recall"], env = {{ {variables} }}'
    home.configure(
        settings=f"mcp_servers.recall = {{ {server}, required = true, startup_timeout_sec = 60 }}"
    )
    codex = await open_codex()
    asker = await codex.open(project, ephemeral=True)

    async def call(tool, /, **arguments):
        """Give what the model got to read."""
        await codex.turn(asker, f"!tool recall_{tool} {json.dumps(arguments)}")
        output = model.requests[-1]["input"][-1]["output"]
        text = output if isinstance(output, str) else output[-1]["text"]
        text = text[text.index("{") :]
        assert (len(text.encode()) <= ANSWER_BYTES, KEY in text) == (True, False)
        return json.loads(text)

    place = {"host_id": node.host_id, "thread_id": far.id}
    closed = await call("search", query="walrus")
    assert [each["title"] for each in closed["sessions"]] == ["A walrus here"]
    assert "Server: The operator has not allowed" in closed["leftOut"][0]
    assert (await call("read", **place))["reason"] == "POLICY_BLOCKED"

    await node.reconfigure(supervision=RAW)
    first = await call("search", query="walrus", limit=1)
    second = await call("search", query="walrus", limit=1, cursor=first["nextCursor"])
    sessions = {each["threadId"]: each for each in first["sessions"] + second["sessions"]}
    assert (len(sessions), "nextCursor" in second, "leftOut" in second) == (2, False, False)
    hit = next(hit for hit in sessions[far.id]["hits"] if hit["kind"] == "prompt")
    page = await call("read", item_id=hit["itemId"], turn_id=hit["turnId"], **place)
    assert "no order" in page["summary"]
    items = page["items"] + (await call("read", cursor=page["newerCursor"], **place))["items"]
    prompt, reply = items[:2]
    assert (prompt["text"], reply["clipped"]) == ("A walrus has [redacted]", True)
    assert reply["text"].endswith("The end")
    part = await call("item", item_id=reply["itemId"], **place)
    rest = await call("item", item_id=reply["itemId"], offset=part["nextOffset"], **place)
    assert part["text"] + rest["text"] == f"{long}The end"


@pytest.mark.exhaustive
async def test_recall_outlasts_its_gateway(gateway, source, tmp_path):
    async with over_mcp(gateway, tmp_path / "log", "recall") as call:
        tools = (await call.session.list_tools()).tools
        assert [tool.annotations.read_only_hint for tool in tools] == [True] * 3
        assert "No gateway is running" in (await call("recall_search", query="a"))[1]["summary"]
        await gateway.start()
        ok, result = await call("recall_search", query="parser")
        assert (ok, result["reason"]) == (False, "POLICY_BLOCKED")


def test_a_snippet_shows_no_part_of_a_secret():
    snippet = f"-----BEGIN PRIVATE KEY----- {'MIIEvQ1B' * 8} then {KEY[:9]}…"

    assert masked_snippet(snippet, Masker([])) == "-----BEGIN PRIVATE KEY----- [redacted] then …"
