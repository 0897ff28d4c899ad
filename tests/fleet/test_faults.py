"""Whatever happens to a link, a gateway or a node, a turn runs once and is told once."""

import asyncio
import sqlite3
from contextlib import closing, suppress

import pytest

from pilothouse import Approval, ConnectionFailedError, RefusedError, RunUpdate
from pilothouse.demo.model import conversation
from pilothouse.protocol.requests import Settled
from tests.kit.gateway import eventually
from tests.kit.node import until_connected
from tests.kit.proxy import open_proxy
from tests.kit.remote import caught_up
from tests.kit.steps import ending, exhaustive, next_of, refused, said, say


class Scene:
    """A gateway, a node behind a proxy, and all that a client which always comes back hears."""

    def __init__(self, gateway, proxy, node):
        self.gateway, self.proxy, self.node = gateway, proxy, node
        self.source = node.store("The source")
        self.heard = []
        self._changed = asyncio.Condition()
        self._listening = None

    async def listen(self, client):
        async def collect():
            with suppress(ConnectionFailedError), client.updates() as updates:
                async for update in updates:
                    async with self._changed:
                        self.heard.append(update)
                        self._changed.notify_all()

        self.client, self._listening = client, asyncio.create_task(collect())
        await client.list_approvals()

    async def hear(self, kind, **fields):
        async with self._changed:
            return (await self._changed.wait_for(lambda: self.all_heard(kind, **fields)))[0]

    def all_heard(self, kind, **fields):
        return [
            update
            for update in self.heard
            if isinstance(update, kind) and all(getattr(update, k) == v for k, v in fields.items())
        ]

    async def branch(self):
        self.heard.clear()
        there = {"host_id": self.node.host_id, "cwd": self.node.folder}
        return await self.client.continue_thread(self.source.id, fresh=True, **there)

    async def suffer(self, fault):
        await self.client.list_approvals()  # All that was told before this has been heard.
        if fault.endswith("killed"):
            await (self.node if fault == "node killed" else self.gateway).stop(kill=True)
        self.proxy.cut()
        if fault == "gateway killed":
            await self.listen(await self.gateway.start())
        await until_connected(self.client, self.node.host_id, connected=False)
        await self.reconnect()

    async def reconnect(self):
        since = len(self.node.output)
        self.proxy.mend()
        if self.node.process.returncode is not None:
            await self.node.run("--allow-control")
        await self.node.printed("Connected to", since)
        await caught_up(self.gateway, self.node)


@pytest.fixture
async def scene(gateway, client, new_node):
    async with open_proxy(gateway) as proxy:
        scene = Scene(gateway, proxy, new_node())
        await scene.node.join(proxy, client, control=True)
        await scene.listen(client)
        yield scene


async def outcome(action):
    try:
        await action
    except RefusedError as error:
        return error.reason, error.details.get("mayHaveHappened", False)
    except ConnectionFailedError:
        return "GATEWAY_GONE", True
    return None


async def assert_ran_once(scene, model, key, prompt, state):
    """The run's id is its prompt. The chat must also be fit for another turn."""
    await scene.hear(RunUpdate, ends_run=True)
    assert (await say(scene.client, key, "Next")).state == "final"

    updates = scene.all_heard(RunUpdate, run_id=prompt[:40])
    seqs = [update.seq for update in updates]
    assert seqs == sorted(set(seqs))
    assert [u.state for u in updates if u.state != "delta" and not u.tokens] == ["status", state]
    streamed = "".join(update.delta_text or "" for update in updates)
    assert streamed == "".join((await said(scene.client, key, "assistant"))[1:-1])
    assert await said(scene.client, key, "user") == ["The source", prompt, "Next"]
    asked = [text for role, text in conversation(model.requests[-1]) if role == "user"]
    # A turn that was killed may not have reached Codex.
    assert asked == ["The source", prompt, "Next"] or (
        state == "aborted" and asked == ["The source", "Next"]
    )
    assert await scene.client.list_approvals() == []
    chats = (await scene.client.list_chats()).sessions
    threads = sorted(path.stem[-36:] for path in scene.node.home.path.rglob("rollout-*.jsonl"))
    assert threads == sorted([scene.source.id, *(chat.thread_id for chat in chats)])


@pytest.mark.parametrize("fault", ["node killed", *exhaustive("link cut", "gateway killed")])
@pytest.mark.exhaustive
async def test_a_fault_around_a_send_or_in_mid_stream(fault, scene, model):
    points = [("order", "send"), ("outcome", "send")]
    for point in [*points, ("batch", "TextAppended"), ("ack", "TextAppended")]:
        key, prompt = await scene.branch(), f"!hold It stops at the {' of '.join(point)}."
        model.release.clear()
        at_rest = scene.proxy.stop_at(*point)
        sending = asyncio.create_task(outcome(scene.client.send(key, prompt, run_id=prompt[:40])))
        await at_rest.wait()

        await scene.suffer(fault)

        lost = "GATEWAY_GONE" if fault == "gateway killed" else "NODE_OFFLINE"
        assert await sending == ((lost, True) if point in points else None)
        again = await scene.client.send(key, prompt, run_id=prompt[:40])
        assert again.status == ("started" if point == ("order", "send") else "in_flight")
        model.release.set()
        survives = fault != "node killed" or again.status == "started"
        await assert_ran_once(scene, model, key, prompt, "final" if survives else "aborted")
        if survives:
            assert f"{prompt.removeprefix('!hold ')} Released." in await said(scene.client, key)


@pytest.mark.parametrize("fault", ["link cut", "gateway killed", *exhaustive("node killed")])
@pytest.mark.exhaustive("gateway killed")
async def test_a_fault_around_an_approval(fault, scene, model, tap):
    for frame in ("none", "order", "outcome"):
        key, prompt = await scene.branch(), f"!approve echo $CODEX_HOME >> {frame}"
        await scene.client.send(key, prompt, run_id=prompt[:40])
        approval, proof = await scene.hear(Approval), scene.node.folder / frame
        if frame != "none":
            at_rest = scene.proxy.stop_at(frame, "decide")
            answering = asyncio.create_task(outcome(scene.client.decide(approval.id, "allow-once")))
            await at_rest.wait()

        await scene.suffer(fault)

        if frame != "none":
            assert (await answering)[1], "The operator must hear that it may have happened."
        still_waits = fault != "node killed" and frame != "outcome"
        waiting = [(each.id, each.request) for each in await scene.client.list_approvals()]
        assert waiting == [(approval.id, approval.request)] * still_waits
        again = await outcome(scene.client.decide(approval.id, "allow-once"))
        assert again == (None if still_waits else ("NOT_FOUND", False))
        state = (await scene.hear(RunUpdate, ends_run=True)).state
        await assert_ran_once(scene, model, key, prompt, state)
        (settled,), (_,) = scene.all_heard(Settled), scene.all_heard(Approval)
        ran = proof.read_text().split() if proof.exists() else []
        once = [str(scene.node.home.path)]
        if fault != "node killed":
            assert (state, settled.decision, ran) == ("final", "allow-once", once)
        elif frame != "outcome":
            assert (state, settled.decision, ran) == ("aborted", "withdrawn", [])
        else:  # The command and the kill raced.
            assert ran in ([], once)
    assert not {"thread/start", "turn/start"} & set(tap.methods())


@pytest.mark.exhaustive
async def test_two_answers_at_once_after_a_link_died_unnoticed(scene, gateway, model):
    key, prompt = await scene.branch(), "!approve echo ran >> proof"
    await scene.client.send(key, prompt, run_id=prompt)
    approval = await scene.hear(Approval)
    scene.proxy.cut(unnoticed=True)
    await scene.reconnect()
    answers = {"allow-once": scene.client, "deny": await gateway.connect()}

    results = await asyncio.gather(*(outcome(c.decide(approval.id, a)) for a, c in answers.items()))

    assert set(results) == {None, ("NOT_FOUND", False)}
    await assert_ran_once(scene, model, key, prompt, "final")
    (settled,), proof = scene.all_heard(Settled), scene.node.folder / "proof"
    assert settled.decision == list(answers)[results.index(None)]
    assert proof.exists() == (settled.decision == "allow-once")


async def test_control_taken_from_a_node_that_is_away_stops_its_turn_when_it_is_back(scene):
    client, key = scene.client, await scene.branch()
    await client.send(key, "!approve true")
    await scene.hear(Approval)
    scene.proxy.cut()
    await until_connected(client, scene.node.host_id, connected=False)
    await client.revoke_node("Server", control_only=True)
    scene.proxy.mend()

    def nothing_runs():
        with closing(sqlite3.connect(scene.node.state / "pilothouse.db")) as sql:
            return not sql.execute("SELECT 1 FROM runs WHERE NOT ended").fetchall()

    await eventually(nothing_runs, 10)
    await client.approve_node(scene.node.host_id.removeprefix("node:"))
    assert (await say(client, key, "Again")).state == "final"


def database_files(process):
    return list(process.state.glob("pilothouse.db*"))


def back_up(process):
    """Give a function that puts the database back as it is now."""
    copy = sqlite3.connect(":memory:")
    with closing(sqlite3.connect(process.state / "pilothouse.db")) as sql:
        sql.backup(copy)

    def restore():
        with closing(copy), closing(sqlite3.connect(process.state / "pilothouse.db")) as sql:
            copy.backup(sql)

    return restore


async def test_a_gateway_that_lost_its_database_or_its_newest_part(scene, gateway, model):
    key, node = await scene.branch(), scene.node
    await scene.client.send(key, "!approve true")
    approval = await scene.hear(Approval)
    restore = back_up(gateway)
    await scene.client.decide(approval.id, "deny")
    await scene.hear(RunUpdate, ends_run=True)
    newer = await scene.branch()
    await say(scene.client, newer, "Forgotten")
    await scene.client.send(newer, "!approve true")
    await scene.hear(Approval)

    async def assert_all_chats_work():
        await eventually(lambda: knows_both(scene.client))
        await caught_up(gateway, node)
        assert await scene.client.list_approvals() == []
        assert {chat.run_id for chat in (await scene.client.list_chats()).sessions} == {None}
        for each in (key, newer):
            assert (await say(scene.client, each, "Again")).state == "final"
        assert ("user", "Forgotten") in conversation(model.requests[-1])

    async def knows_both(client):
        return {chat.key for chat in (await client.list_chats()).sessions} == {key, newer}

    await gateway.stop()
    restore()
    await scene.listen(await gateway.start())
    await assert_all_chats_work()

    await asyncio.gather(gateway.stop(), node.stop())
    for file in database_files(gateway):
        file.unlink()
    await scene.listen(await gateway.start())
    await node.join(scene.proxy, scene.client, control=True)
    await assert_all_chats_work()
    assert "earlier messages" in (await said(scene.client, key, "system"))[0]


@pytest.mark.exhaustive
async def test_a_node_that_lost_its_database_or_its_newest_part(scene):
    client, node, key = scene.client, scene.node, await scene.branch()

    async def interrupted(lose):
        with client.updates(key) as updates:
            await client.send(key, "!approve true")
            await next_of(updates, Approval)
            await node.stop(kill=True)
            lose()
            await node.run("--allow-control")
            assert (await ending(updates)).state == "aborted"
        await caught_up(scene.gateway, node)
        assert await client.list_approvals() == []

    def lose_power():
        """The last entry had reached the gateway but not the disk, so its number is used again."""
        with closing(sqlite3.connect(node.state / "pilothouse.db")) as sql, sql:
            sql.execute("DELETE FROM journal WHERE seq = (SELECT max(seq) FROM journal)")
            sql.execute("UPDATE sqlite_sequence SET seq = seq - 1 WHERE name = 'journal'")

    await interrupted(lose_power)
    await interrupted(lambda: [file.unlink() for file in database_files(node)])

    with refused("NOT_FOUND"):
        await client.send(key, "Anyone there?")
    assert "The source" in await said(client, key)
    await client.discard_chat(key)
    assert (await client.list_chats(search=key)).sessions == []
    assert (await say(client, await scene.branch(), "Afresh")).state == "final"


async def test_control_that_ends_and_returns_while_a_node_is_offline_still_stops_it(scene):
    client, host_id, key = scene.client, scene.node.host_id, await scene.branch()
    await client.set_away(True, host_id=host_id)
    await client.send(key, "!approve true")
    await scene.hear(Approval)
    scene.proxy.cut()
    await until_connected(client, host_id, connected=False)

    await client.revoke_node("Server", control_only=True)
    await client.approve_node(host_id.removeprefix("node:"))
    await scene.reconnect()

    assert [each.away for each in await client.list_away()] == [False, False]
    assert (await say(client, key, "Next")).state == "final"
