"""Limits of docs/limits.md, tried at their edge and far past it, within caps on memory and time."""

import asyncio
import base64
import json
import pkgutil
import re
import uuid
from pathlib import Path

import psutil
import pytest

from pilothouse import RefusedError
from pilothouse.demo.home import ScratchHome
from pilothouse.protocol.shape import KIB, MIB
from tests.hook.steps import request, run_hook
from tests.kit.gateway import eventually
from tests.kit.node import Impostor, host_of
from tests.kit.steps import PIXEL, hold, refused, say
from tests.kit.wire import open_wire

MOST_MEMORY = 400 * MIB
MOST_SECONDS = 30  # For each group of limits.
UNITS = {"KiB": KIB, "MiB": MIB, "min": 60, "h": 3600}
ROW = re.compile(r"^\| ([^|]+) \| ([\d,]+) ?(\w*)", re.MULTILINE)
STATED = {
    name: int(number.replace(",", "")) * UNITS.get(unit, 1)
    for name, number, unit in ROW.findall(
        (Path(__file__).parents[1] / "docs/limits.md").read_text()
    )
}
CONSTANTS = {
    "A frame": "protocol.frames:MAX_FRAME_BYTES",
    "All that is sent before login": "protocol.frames:MAX_FRAME_BYTES_BEFORE_LOGIN",
    "Calls in progress": "gateway.session:_MOST_CALLS_AT_ONCE",
    "Unread by a client": "gateway.connection:MAX_BUFFERED_BYTES",
    "Open files": "gateway.open_files:_WANTED",
    "Hosts that are being listed at once": "catalog.crowding:_MOST_AT_ONCE",
    "Failed logins from an address, in a minute": "gateway.login:_MOST_FAILURES",
    "A text or image in a page": "codex.catalog.items:MAX_TEXT_BYTES",
    "An item in a page, after clipping": "codex.catalog.items:_MAX_RAW_BYTES",
    "An item in an export": "codex.catalog.export:_MAX_SENT_BYTES",
    "One message from Codex": "codex.appserver.channel:MAX_MESSAGE_BYTES",
    "Folders offered as filters": "codex.catalog.host:_MOST_FOLDERS",
    "Watched sessions": "channels.watcher:_MOST_WATCHES",
    "Messages in a branch's mirror": "codex.harness.mirror:MAX_MESSAGES",
    "A branch's mirror": "codex.harness.mirror:MAX_BYTES",
    "A message in a mirror": "codex.harness.mirror:MAX_MESSAGE_BYTES",
    "Turns brought back after a handoff": "codex.harness.handoff:_MOST_TURNS",
    "A page of history": "store.messages:_PAGE_BYTES",
    "An approval or a question": "codex.harness.desk:_MAX_CARD_BYTES",
    "Terminals' requests that wait": "codex.harness.terminals:_MOST_WAITING",
    "Entries in the audit log": "store.audit:MOST_ENTRIES",
    "An operation sent to a node": "node.runner:MAX_OPERATION_BYTES",
    "Requests that a node serves at once": "node.uplink:_MOST_AT_ONCE",
    "Notifications that wait for one destination": "store.outbox:MOST_WAITING",
    "Logging in": "gateway.session:_LOGIN_SECONDS",
    "Undoing an archive": "codex.harness.archive:UNDO_SECONDS",
    "A host's search of contents": "catalog.fleet:_SEARCHING_HOST_SECONDS",
    "A node's time to answer": "node.link:_REPLY_SECONDS",
    "Git, making a worktree": "codex.harness.git:_SECONDS",
    "A terminal's wait for an operator": "codex.hook.install:_TIMEOUT_SECONDS",
}


def test_the_page_states_the_constants():
    actual = {name: pkgutil.resolve_name(f"pilothouse.{at}") for name, at in CONSTANTS.items()}
    assert {name: STATED[name] for name in CONSTANTS} == actual


def nested(levels):
    return "[" * levels + "]" * levels


def parameters(key, thread_id):
    """Give calls of any size, by the limit that they meet."""
    chat, thread = {"sessionKey": key}, {"hostId": "gateway:local", "threadId": thread_id}
    image = {"mimeType": "image/png", "content": base64.b64encode(PIXEL).decode()}
    listing, pages = "sessions.catalog.list", "Chats, messages or audit entries in a page"
    search = "A search, a label or a text to complete"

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
        ("Hosts named in a list", listing, lambda n: {"hostIds": ["gateway:local"] * n}),
        ("Rows for each host", listing, lambda n: {"limitPerHost": n}),
        ("Items in a transcript page", "sessions.catalog.read", lambda n: thread | {"limit": n}),
        (pages, "sessions.list", lambda n: {"limit": n}),
        (pages, "chat.history", lambda n: chat | {"limit": n}),
        (pages, "audit.list", lambda n: {"limit": n}),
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
            with refused("BAD_PARAMS", f"<= {limit}\\b"):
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
    size, levels = STATED["A node's answer"], STATED["Nesting of a node's answer"]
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
    usual = json.dumps(gateway.config)
    cases = [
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


@pytest.mark.timeout(600)
async def test_each_limit_holds(gateway, client, key, source, model):
    ScratchHome(gateway.state / "agents/main/codex-home", model.url)  # For ordinary chats.
    process = psutil.Process(gateway.process.pid)
    await client.list_threads()
    trials = (
        try_parameters,
        try_structure,
        try_chat,
        try_reply,
        try_hook,
        try_node,
        try_configuration,
    )
    failures = {}
    for trial in trials:
        try:
            async with asyncio.timeout(MOST_SECONDS):
                await trial(gateway, client, key, source)
            assert await client.call("health")
            assert peak_memory(process) < MOST_MEMORY
        except (AssertionError, TimeoutError, RefusedError) as error:
            failures[trial.__name__] = error
    print(f"The gateway's memory peaked at {peak_memory(process) // MIB} MiB.")  # noqa: T201
    if failures:
        raise ExceptionGroup(", ".join(failures), list(failures.values()))


def peak_memory(process):
    """Only Linux remembers the peak."""
    if not psutil.LINUX:
        return process.memory_info().rss
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * KIB
