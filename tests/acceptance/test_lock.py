"""A supervised chat stays what it is."""

import asyncio
import random

import msgspec
import pytest

from pilothouse import Approval, RefusedError
from pilothouse.cli.commands import chats
from pilothouse.demo.home import ScratchHome
from pilothouse.protocol.methods import METHODS
from pilothouse.protocol.methods.chats import PatchChat
from tests.kit.steps import listed, next_of, on_both_hosts, refused, said, say

ON_NODES_TOO = True

LOCKED = "MODEL_LOCKED"

# Each way to reach a chat, with what comes of it. A way that is missing here fails the test.
COMMANDS = {
    "/new": {"": LOCKED},
    "/reset": {"": LOCKED},
    "/model": {"": None, "agent-default": LOCKED, "default": LOCKED},
    "/effort": {"": None, "low": None},
    "/plan": {"": None, "off": None},
    "/review": {"": "BAD_PARAMS"},
    "/diff": {"": "NOT_A_REPOSITORY"},
    "/queue": {"": None, "resume": None, "clear": None},
    "/background": {"": None, "stop all": None},
    "/codex help": {"": None},
    "/codex status": {"": None},
    "/codex models": {"": None},
    "/codex model": {"": None, "scripted-1": LOCKED},
    "/codex fast": {"": None, "off": None},
    "/codex permissions": {"": None, "default": None},
    "/codex threads": {"": None},
    "/codex sessions": {"--host HOST": None},
    "/codex resume": {"": LOCKED, "1": LOCKED, "1 --host HOST --bind here": LOCKED},
    "/codex bind": {"": LOCKED, "--model scripted-1": LOCKED},
    "/codex binding": {"": None},
    "/codex detach": {"": LOCKED},
    "/codex unbind": {"": LOCKED},
    "/codex release": {"": (None, "NOT_FOUND")},
    "/codex stop": {"": None},
    "/codex steer": {"on": "NO_ACTIVE_RUN"},
    "/codex compact": {"": (None, "NOT_FOUND")},
}
PATCHES = {
    "effort": ("high", None),
    "plan": (True, None),
    "model": ("scripted-1", LOCKED),
    "label": ("Renamed", None),
    "hidden": (True, None),
    "cwd": ("/nowhere", "CWD_MISSING"),
}
FORK = {"name": "codex_threads", "args": {"action": "fork", "thread_id": "any"}}
CALLS = {
    "sessions.get": ({}, None),
    "sessions.patch": ({}, None),
    "sessions.mark": ({"pinned": True}, None),
    "sessions.overview.get": ({}, None),
    "sessions.reset": ({}, LOCKED),
    "sessions.delete": ({}, LOCKED),
    "models.list": ({}, None),
    "tools.invoke": (FORK, LOCKED),
    "chat.send": ({"message": "/new", "idempotencyKey": "1"}, None),
    "chat.steer": ({"message": "/reset"}, "BAD_PARAMS"),
    "chat.changes": ({}, "NOT_A_REPOSITORY"),
    "chat.diff": ({"path": "a"}, "NOT_FOUND"),
    "chat.restore": ({"beforeRunId": "1"}, "NOT_A_REPOSITORY"),
    "chat.commit.preview": ({}, "NOT_A_REPOSITORY"),
    "chat.commit": ({"message": "A"}, "NOT_A_REPOSITORY"),
    "chat.merge.preview": ({}, "NOT_A_REPOSITORY"),
    "chat.merge": ({}, "NOT_A_REPOSITORY"),
    "chat.merge.resolve": ({}, "NOT_A_REPOSITORY"),
    "chat.push.preview": ({}, "NOT_A_REPOSITORY"),
    "chat.push": ({}, "NOT_A_REPOSITORY"),
    "chat.pullRequest": ({"title": "A"}, "NOT_A_REPOSITORY"),
    "tries.start": ({"message": "/new", "ways": [{}, {}], "idempotencyKey": "1"}, "BAD_PARAMS"),
    "chat.abort": ({}, None),
    "chat.branch": ({"model": "another"}, None),
    "sessions.move.preview": ({"toHostId": "node:none"}, "HOST_READ_ONLY"),
    "chat.background.list": ({}, None),
    "chat.background.stop": ({"id": "1"}, "NOT_FOUND"),
    "chat.release": ({}, (None, "NOT_FOUND")),
    "chat.complete": ({"text": "@a"}, None),
    "chat.queue.list": ({}, None),
    "chat.queue.edit": ({"runId": "1", "message": "/reset"}, "BAD_PARAMS"),
    "chat.queue.remove": ({"runId": "1"}, "NOT_FOUND"),
    "chat.queue.resume": ({}, None),
    "chat.history": ({}, None),
    "chat.image": ({"imageId": "1"}, "NOT_FOUND"),
}
# These drop a pending chat, which protects nothing, so only the committed one is tried.
DISCARDS = {"sessions.discard", "sessions.catalog.discard"}
CLI = {
    "rename": (["Again"], 0),
    "hide": (["--undo"], 0),
    "archive": ([], 0),
    "unarchive": ([], 0),
    "release": ([], (0, 3)),
    "turns": ([], 0),
    "diff": ([], 4),
    "restore": ([], 4),
    "commit": (["-m", "A"], 4),
    "merge": ([], 4),
    "push": ([], 4),
    "pull-request": ([], 4),
    "branch": ([], 0),
    "move": (["/nowhere"], 4),
    "background": (["--stop", "all"], 0),
}
CLI_DISCARDS = {"delete", "discard"}
CLI_WITH_NO_KEY = {"list", "new"}


def key_field(method):
    fields = msgspec.structs.fields(method.request)
    return next((f.encode_name for f in fields if f.encode_name in ("key", "sessionKey")), None)


async def outcome(action):
    try:
        await action
    except RefusedError as error:
        return error.reason
    return None


async def essence(client, key):
    chat = await client.get_chat(key)
    binding = chat.state, chat.source_thread_id, chat.thread_id, chat.model_locked, chat.cwd
    return binding, chat.model, chat.model_provider, await said(client, key)


@on_both_hosts
@pytest.mark.exhaustive("remote")
async def test_no_way_to_change_a_chat_changes_a_supervised_one(
    gateway, client, source, model, agent_home
):
    assert {command.name for command in await client.list_slash_commands()} == COMMANDS.keys()
    assert {n for n, m in METHODS.items() if key_field(m)} == CALLS.keys() | DISCARDS
    assert set(PatchChat.__struct_fields__) == {"key", *PATCHES}
    assert set(chats.chats.list_commands(None)) == CLI.keys() | CLI_WITH_NO_KEY | CLI_DISCARDS
    committed = await client.continue_thread(source.id)
    await say(client, committed, "Hello")
    keys = committed, await client.continue_thread(source.id, fresh=True)
    before = [await essence(client, key) for key in keys]

    async def try_every_way(key):
        def for_this(expected):
            return expected[keys.index(key)] if isinstance(expected, tuple) else expected

        for name, cases in COMMANDS.items():
            for arguments, reasons in cases.items():
                typed = f"{name} {arguments}".replace("HOST", gateway.host_id)
                assert (await say(client, key, typed)).reason == for_this(reasons), typed
        for name, (params, reasons) in CALLS.items():
            calling = client.call(name, {key_field(METHODS[name]): key, **params})
            assert await outcome(calling) == for_this(reasons), name
        for field, (value, reason) in PATCHES.items():
            assert (
                await outcome(client.call("sessions.patch", {"key": key, field: value})) == reason
            )
        for name, (arguments, status) in CLI.items():
            assert (await gateway.cli("chats", name, key, *arguments)).status == for_this(status)
        assert (await gateway.cli("chat", key, "/new")).status == 4

    await asyncio.gather(*map(try_every_way, keys))
    branch = {"hostId": gateway.host_id, "threadId": source.id, "sessionKey": committed}
    for action in (
        client.call("sessions.catalog.discard", {"catalogId": "codex", **branch}),
        client.discard_chat(committed),
    ):
        with refused(LOCKED):
            await action
    for name in CLI_DISCARDS:
        assert (await gateway.cli("chats", name, committed)).status == 4
    bait = await client.create_chat()
    limits = {"pruneAfter": "1ms", "maxEntries": 1, "maxDiskBytes": 1}
    await gateway.front.reconfigure({"session": {"maintenance": limits}})
    await gateway.front.printed(f"Removed the chat {bait}")

    assert [await essence(client, key) for key in keys] == before
    assert [(await say(client, key, "Still here")).state for key in keys] == ["final"] * 2
    assert {request["model"] for request in model.requests} == {"scripted-1"}


async def test_after_a_crash_a_chat_keeps_its_model_and_sandbox_or_fails_closed(
    gateway, client, key, home, model, tmp_path, project, open_codex
):
    with client.updates(key) as updates:
        await client.send(key, f"!approve touch {tmp_path}/stale")
        stale = await next_of(updates, Approval)
    await gateway.stop(kill=True)
    home.configure("scripted-2", 'sandbox_mode = "danger-full-access"\napproval_policy = "never"')
    gateway.configure({"agents": {"defaults": {"model": {"primary": "ours"}}}})
    client = await gateway.start()

    assert await client.list_approvals() == []
    with refused("NOT_FOUND"):
        await client.decide(stale.id, "allow-once")
    await say(client, key, f"!run touch {project}/inside {tmp_path}/outside")
    assert [path.name for path in tmp_path.glob("**/*side")] == ["inside"]
    assert not (tmp_path / "stale").exists()
    assert {request["model"] for request in model.requests} == {"scripted-1"}

    thread_id = (await client.get_chat(key)).thread_id
    await gateway.stop()
    await (await open_codex()).go_on(thread_id, "Natively", model="native")
    gateway.env["CODEX_HOME"] = str(ScratchHome(tmp_path / "elsewhere", model.url).path)
    client = await gateway.start()
    with refused("CONNECTION_MISMATCH"):
        await client.send(key, "Hello")
    assert not (gateway.state / "agents").exists()

    gateway.env["CODEX_HOME"] = str(home.path)
    client = await gateway.restart()
    await say(client, key, "Back")
    assert (model.requests[-1]["model"], (await client.get_chat(key)).model) == ("native",) * 2


class World:
    """What should be true of a gateway, worked out apart from it."""

    def __init__(self, gateway, client, sources):
        self.gateway, self.client = gateway, client
        self.on = {"plugin": True, "catalog": True, "supervision": True}
        self.listed = {source.id for source in sources}
        self.chats = {}
        self.turns = {}

    def blocked(self, switch):
        off = next((name for name in ("plugin", switch) if not self.on[name]), None)
        return off and f"{off.upper()}_DISABLED"

    async def continue_(self, source):
        expected = self.blocked("catalog")
        if not expected and source not in self.chats:
            expected = self.blocked("supervision") or (
                None if source in self.listed else "NOT_FOUND"
            )
        assert await outcome(self.client.continue_thread(source)) == expected
        if not expected:
            key = await self.client.continue_thread(source)
            assert self.chats.setdefault(source, key) == key
            self.turns.setdefault(key, 0)

    async def send(self, source):
        if key := self.chats.get(source):
            expected = self.blocked("supervision")
            assert await outcome(say(self.client, key, "More")) == expected
            self.turns[key] += not expected

    async def archive(self, source):
        pending = source in self.chats and not self.turns[self.chats[source]]
        expected = self.blocked("catalog") or ("NOT_FOUND" if source not in self.listed else None)
        expected = expected or ("BRANCH_PENDING" if pending else None)
        archiving = self.client.archive_thread(source, confirm_no_other_runner=True)
        assert await outcome(archiving) == expected
        if not expected:
            self.listed.remove(source)

    async def discard(self, source):
        key = self.chats.get(source)
        expected = "NOT_FOUND" if key is None else LOCKED if self.turns[key] else None
        expected = self.blocked("catalog") or expected
        assert await outcome(self.client.discard_branch(source)) == expected
        if not expected:
            del self.turns[self.chats.pop(source)]

    async def flip(self, switch):
        self.on[switch] ^= True
        await self.gateway.reconfigure(
            {"plugins": {"entries": {"codex": {"enabled": self.on["plugin"]}}}},
            sessionCatalog={"enabled": self.on["catalog"]},
            supervision={"enabled": self.on["supervision"]},
        )

    async def check(self):
        chats = (await self.client.list_chats()).sessions
        assert {chat.key: chat.model_locked for chat in chats} == dict.fromkeys(self.turns, True)
        for key, turns in self.turns.items():
            assert len(await said(self.client, key, "assistant")) == 1 + turns
        if not self.blocked("catalog"):
            assert set(await listed(self.client)) == self.listed


@pytest.mark.parametrize("seed", [1])
@pytest.mark.exhaustive
async def test_no_mix_of_actions_ever_resumes_a_source(seed, gateway, store, tap, home):
    sources = [store() for _ in range(6)]
    contents = {source.rollout.name: source.rollout.read_bytes() for source in sources}
    world, dice = World(gateway, await gateway.start(), sources), random.Random(seed)

    async def act(times):
        for _ in range(times):
            actions = [world.continue_, world.send, world.archive, world.discard]
            (action,) = dice.choices(actions, [4, 4, 0.5, 2])
            await action(dice.choice(sources).id)
            await world.check()

    for switch in dice.sample(list(world.on), 3):
        await act(12)
        await world.flip(switch)
        await act(8)
        world.client = await gateway.restart(kill=dice.random() < 0.5)
        await act(8)
        await world.flip(switch)
    await act(12)

    resumed = {params["threadId"] for params in tap.sent("thread/resume")}
    assert resumed
    assert resumed.isdisjoint(source.id for source in sources)
    assert len(world.listed) < len(sources)
    assert {name: next(home.path.rglob(name)).read_bytes() for name in contents} == contents
