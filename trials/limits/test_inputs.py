"""What clients, nodes, terminals and the configuration file may give a gateway."""

import asyncio
import base64
import json
import uuid

import pytest

from pilothouse.demo.home import ScratchHome
from pilothouse.protocol.methods.catalog import Find
from pilothouse.protocol.shape import KIB, MIB
from tests.hook.steps import request, run_hook
from tests.kit.gateway import eventually
from tests.kit.node import Impostor, host_of
from tests.kit.steps import PIXEL, hold, refused, say
from tests.kit.wire import open_wire
from trials.limits.caps import capped
from trials.limits.stated import STATED

HOMES = "[Codex homes](machines.md#add-a-second-codex-login) beside a machine's default one"


def nested(levels):
    return "[" * levels + "]" * levels


def parameters(key, thread_id):
    """Give calls of any size, by the limit that they meet."""
    chat, thread = {"sessionKey": key}, {"hostId": "gateway:local", "threadId": thread_id}
    image = {"mimeType": "image/png", "content": base64.b64encode(PIXEL).decode()}
    listing, pages = (
        "sessions.catalog.list",
        "Sessions, projects, chats, messages or audit entries in a page",
    )
    search = "A search of titles, a label or a text to complete"

    def send(**fields):
        return chat | {"idempotencyKey": uuid.uuid4().hex, "queue": True} | fields

    return [
        ("A message", "chat.send", lambda n: send(message="x" * n)),
        ("Images in a message", "chat.send", lambda n: send(message="", attachments=[image] * n)),
        (
            "An answer to a question",
            "question.resolve",
            lambda n: {"id": "a", "answers": {"a": ["x" * n]}},
        ),
        (search, listing, lambda n: {"search": "x" * n}),
        (search, "sessions.patch", lambda n: {"key": key, "label": "x" * n}),
        (search, "chat.complete", lambda n: chat | {"text": "$".ljust(n, "x")}),
        ("An id", listing, lambda n: {"progressId": "x" * n}),
        ("A cursor or a folder", listing, lambda n: {"cwd": "x" * n}),
        ("A device's name", "device.invite", lambda n: {"name": "x" * n}),
        ("Machines named in a list", listing, lambda n: {"hostIds": ["gateway:local"] * n}),
        ("Rows for each machine", listing, lambda n: {"limitPerHost": n}),
        ("Items in a transcript page", "sessions.catalog.read", lambda n: thread | {"limit": n}),
        (pages, "sessions.list", lambda n: {"limit": n}),
        (pages, "chat.history", lambda n: chat | {"limit": n}),
        (pages, "audit.list", lambda n: {"limit": n}),
        (pages, "sessions.overview", lambda n: {"limit": n}),
        (pages, "sessions.projects", lambda n: {"limit": n}),
        (search, "sessions.projects", lambda n: {"search": "x" * n}),
        ("A query", Find.method.name, lambda n: {"query": "x" * n}),
        ("A session's name", "sessions.mark", lambda n: chat | {"name": "é" * n}),
        ("A session's name", "sessions.mark", lambda n: thread | {"name": "é" * n}),
        ("Tags of a session", "sessions.mark", lambda n: chat | {"tags": ["é" * 50] * n}),
        ("A push endpoint", "push.status", lambda n: {"endpoint": "x" * n}),
    ]


async def try_parameters(gateway, client, key, source):
    for name, method, sized in parameters(key, source.id):
        limit = STATED[name]
        if method == "question.resolve":  # Nothing waits, which is found only after the check.
            with refused("NOT_FOUND"):
                await client.call(method, sized(limit))
        else:
            await client.call(method, sized(limit))
        for size in (limit + 1, limit * 20):
            with refused("BAD_PARAMS", f"<= {limit}\\b|{limit} images at most|at most {limit:,} "):
                await client.call(method, sized(size))


async def try_structure(gateway, client, key, source):
    levels, values = STATED["Nesting of a frame"], STATED["Values in a frame"]
    cases = [
        (nested(levels - 2), None),
        (nested(levels - 1), f"{levels} levels"),
        (nested(values // 2), f"{levels} levels"),
        (json.dumps([0] * (values - 10)), None),
        (json.dumps([0] * values), f"{values:,} values"),
        ("[" + "[]," * 8_000_000 + "0]", f"{values:,} values"),
        ("[" + '"[",' * 6_000_000 + "0]", f"{values:,} values"),
    ]
    async with open_wire(gateway, ["operator.read"]) as wire:
        for padding, words in cases:
            start = '{"type":"req","id":"1","method":"health","params":{"agentId":'
            await wire.socket.send(start + padding + "}}")
            response = await wire.response()
            assert words in response["error"]["message"] if words else response["ok"]


async def try_chat(gateway, client, key, source):
    key = await client.create_chat()
    limit = STATED["A slash command's words and options"]
    for size, is_over in ((limit, False), (limit + 1, True), (limit * 90, True)):
        answer = await say(client, key, "/codex bind " + "x" * size)
        assert (f"{limit:,} characters" in answer.message.text) == is_over

    with client.updates(key) as updates:
        await hold(client, key, updates)
    for _ in range(limit := STATED["Queued messages"]):
        await client.send(key, "Later", queue=True)
    for _ in range(limit * 5):
        with refused("QUEUE_FULL", f"{limit} messages"):
            await client.send(key, "Later", queue=True)
    await client.abort(key)


async def try_reply(gateway, client, key, source):
    limit = STATED["A reply"]
    for size in (limit - KIB, limit * 4):
        text = (await say(client, await client.create_chat(), f"!long {size}")).message.text
        assert limit - 2 * KIB < len(text.encode()) <= limit
        assert text.endswith("clipped]") == (size > limit)


async def try_hook(gateway, client, key, source):
    await gateway.cli("away", "on")
    limit = STATED["A terminal's request"]
    fitting = request(tool_input={"command": "x" * (limit - KIB)})
    asking = asyncio.create_task(run_hook(fitting, gateway.state))
    (approval,) = await eventually(client.list_approvals)
    await client.decide(approval.id, "allow-once")
    assert b"allow" in await asking
    for size in (limit, limit * 20):
        assert await run_hook(request(tool_input={"command": "x" * size}), gateway.state) == b""


async def try_node(gateway, client, key, source):
    size, levels = STATED["A machine's answer"], STATED["Nesting of a machine's answer"]
    cases = [
        (f'"{"x" * (size - KIB)}"', None),
        (f'"{"x" * (size + 4 * MIB)}"', "NODE_INVOKE_FAILED"),  # More would not fit a frame.
        (nested(levels - 1), None),
        (nested(levels), "NODE_INVOKE_FAILED"),
        (nested(MIB), "NODE_INVOKE_FAILED"),
    ]
    async with Impostor().connected(gateway, (await client.invite_node()).code) as node:
        for padding, code in cases:
            answer = f'{{"sessions":[],"padding":{padding}}}'
            host = await node.answering(host_of(client, node.host_id), None, payloadJSON=answer)
            assert (host.error and host.error.code) == code


async def try_configuration(gateway, client, key, source):
    size, levels = STATED["The file"], STATED["Nesting of the file"]
    usual, homes = json.dumps(gateway.config), STATED[HOMES]

    def with_homes(count):
        listed = [
            {"id": f"h{n}", "path": str(gateway.state.parent / f"h{n}")} for n in range(count)
        ]
        return usual.replace('"appServer"', f'"homes": {json.dumps(listed)}, "appServer"')

    cases = [
        (with_homes(homes), "Applied"),
        (with_homes(homes + 1), f"{homes + 1} homes.*the most is {homes}"),
        (with_homes(homes * 100), f"{homes * 100} homes.*the most is {homes}"),
        (usual.replace("{", f'{{"other":{nested(levels - 1)},', 1), "Applied"),
        (usual.replace("{", f'{{"other":{nested(levels)},', 1), f"{levels} levels"),
        (usual.ljust(size + 1), f"{size // KIB} KiB"),
        (nested(size // 2), f"{levels} levels"),
        (usual.ljust(size * 400), f"{size // KIB} KiB"),
        ("/* " * (size // 3), "not valid JSON5"),
        (usual.ljust(size), "Applied"),
    ]
    for text, words in cases:
        since = len(gateway.output)
        gateway.config_file.write_text(text)
        await gateway.printed(words, since)


@pytest.mark.parametrize(
    "trial",
    [try_parameters, try_structure, try_chat, try_reply, try_hook, try_node, try_configuration],
)
async def test_each_limit_holds(trial, gateway, client, key, source, model):
    ScratchHome(gateway.state / "agents/main/codex-home", model.url)  # For ordinary chats.
    await client.list_threads()
    async with capped(gateway):
        await trial(gateway, client, key, source)
