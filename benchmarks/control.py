"""Chats on a node: their cost beside local ones, a slow link, and catching up after a cut one."""

import asyncio
import sqlite3
import threading
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass
from functools import partial
from statistics import median

import psutil

from benchmarks.branching import SAMPLES, UNLOAD_SECONDS, first_reply
from benchmarks.figures import Figure, Work, compare, seconds
from benchmarks.fleet import join
from benchmarks.footprint import MIB
from benchmarks.proxy import Proxy, proxy_to
from benchmarks.rig import Rig
from pilothouse import Approval, Client, RunUpdate
from pilothouse.demo.home import Exchange
from pilothouse.demo.model import ScriptedModel
from pilothouse.protocol.shape import JsonObject
from pilothouse.state import StateFolder
from tests.kit.gateway import eventually
from tests.kit.node import Node, until_connected
from tests.kit.steps import ending, next_of, say

ROUND_TRIP_SECONDS = 0.1
LONG_REPLY_DELTAS = 2000
MISSED_EVENTS = 10_000
DELTA = "word " * 40
ROUNDS = 7
SLOW_LINK_ROUNDS = 21
MISSED_DELTA_SECONDS = 0.001  # Else the figure would be of the burst, not of catching up on it.
HUGE_ITEM_MIB = 8  # It crosses the link twice over, as its text and in Codex's own item.
APPROVAL_GOAL_MS = 250
_SAMPLE_SECONDS = 0.005
_LONGEST_WAIT_SECONDS = 120


class _Talker(ScriptedModel):
    """A prompt that is a number gets so many deltas, once `may_talk` is set."""

    def __init__(self) -> None:
        super().__init__(str)
        self.pause = 0.0
        self.may_talk = threading.Event()
        self.may_talk.set()

    def _say(self, text: str, ending: str = "") -> Iterator[JsonObject]:
        if not text.isdecimal():
            yield from super()._say(text, ending)
            return
        added, *_, done = super()._say(DELTA * int(text))
        yield added
        self.may_talk.wait(_LONGEST_WAIT_SECONDS)
        for _ in range(int(text)):
            yield {"type": "response.output_text.delta", "delta": DELTA}
            if self.pause:
                time.sleep(self.pause)
        yield done


@dataclass(frozen=True)
class _Far:
    """A node with a home and a model of its own, behind a proxy."""

    client: Client
    node: Node
    proxy: Proxy
    model: _Talker

    async def chat(self) -> str:
        """Give a chat that is past its first turn."""
        source = self.node.store("Hello")
        project = self.node.folder / "project"
        key = await self.client.continue_thread(source.id, host_id=self.node.host_id, cwd=project)
        await say(self.client, key, "Hello")
        return key


async def measure(rig: Rig) -> AsyncIterator[Figure]:
    yield await _continuing(rig)
    async with _far(rig) as far:
        yield await _slow_link(far)
        usual = [await _approve(far, await _raise_approval(far)) for _ in range(ROUNDS)]
        yield _approval_figure("on an idle link", usual, goal=None)
        async for figure in _beside_transcripts(rig, far):
            yield figure
    async with _far(rig, "Behind") as far:  # Afresh, as memory that was freed is not given back.
        for figure in await _catching_up(rig, far):
            yield figure


async def _continuing(rig: Rig) -> Figure:
    sources = reversed(rig.corpus.short_ids)
    async with AsyncExitStack() as stack:
        _, host_id = await join(rig, stack, "Controlled", control=True)
        return await compare(
            "A remote continue and its first reply",
            lambda: first_reply(rig.client, next(sources), host_id),
            lambda: first_reply(rig.client, next(sources)),
            samples=SAMPLES,
            goal=1.2,
            before_each=partial(asyncio.sleep, UNLOAD_SECONDS),
        )


@asynccontextmanager
async def _far(rig: Rig, name: str = "Far") -> AsyncIterator[_Far]:
    async with AsyncExitStack() as stack:
        client = await rig.gateway.restart()
        model = stack.enter_context(_Talker())
        proxy = await stack.enter_async_context(proxy_to(rig.gateway.url))
        node = Node(rig.gateway.state.with_name(f"node-{name}"), model.url)
        (node.folder / "project").mkdir()
        stack.push_async_callback(node.stop)
        await node.join(proxy, client, name, control=True)
        yield _Far(client, node, proxy, model)


async def _slow_link(far: _Far) -> Figure:
    taken: dict[float, list[float]] = {ROUND_TRIP_SECONDS: [], 0: []}
    for _ in range(SLOW_LINK_ROUNDS):
        for round_trip, samples in taken.items():
            key = await far.chat()
            await asyncio.sleep(UNLOAD_SECONDS)
            far.proxy.round_trip = round_trip
            samples.append(await seconds(partial(_long_reply, far.client, key)))
            far.proxy.round_trip = 0
    slow, direct = map(median, taken.values())
    detail = f"{1000 * slow:.0f} ms against {1000 * direct:.0f} ms, {SLOW_LINK_ROUNDS} samples"
    name = f"What {1000 * ROUND_TRIP_SECONDS:.0f} ms of round trip adds to a long reply"
    added = median(with_ - without for with_, without in zip(*taken.values(), strict=True))
    return Figure(name, added / ROUND_TRIP_SECONDS, "round trips", 3, detail)


async def _long_reply(client: Client, key: str) -> None:
    end = await say(client, key, str(LONG_REPLY_DELTAS))
    assert len(end.message.text) == LONG_REPLY_DELTAS * len(DELTA), end.state


async def _raise_approval(far: _Far) -> Approval:
    key = await far.chat()
    with far.client.updates(key) as updates:
        await far.client.send(key, "!approve touch approved")
        return await next_of(updates, Approval)


async def _approve(far: _Far, approval: Approval) -> tuple[float, float]:
    """Give the seconds until the command has run, and until the answer is acknowledged."""
    proof = far.node.folder / "project" / "approved"
    with far.client.updates(approval.request.session_key) as updates:
        began = time.time()
        acknowledged = await seconds(partial(far.client.decide, approval.id, "allow-once"))
        await ending(updates)
    ran = proof.stat().st_mtime - began
    proof.unlink()
    return ran, acknowledged


def _approval_figure(
    when: str, samples: list[tuple[float, float]], goal: float | None = APPROVAL_GOAL_MS
) -> Figure:
    ran, acknowledged = (1000 * median(each) for each in zip(*samples, strict=True))
    detail = f"acknowledged after {acknowledged:.0f} ms, {len(samples)} samples"
    return Figure(f"An approved command has run, {when}", ran, "ms", goal, detail)


async def _beside_transcripts(rig: Rig, far: _Far) -> AsyncIterator[Figure]:
    read = partial((await rig.gateway.connect()).read_thread, host_id=far.node.host_id)
    full = far.node.store(*[Exchange("Go on", "word " * 12_000)] * 20).id
    huge = far.node.store(Exchange("Go on", "four" * (HUGE_ITEM_MIB * MIB // 4))).id
    item = (await read(huge)).items[0]
    assert item.truncated
    for name, work in (
        ("full transcript pages", partial(read, full)),
        (f"an item of {HUGE_ITEM_MIB} MiB", partial(read, huge, item_id=item.id)),
    ):
        samples, one_read = [], await seconds(work)
        for number in range(ROUNDS):
            approval = await _raise_approval(far)
            async with _repeating(work):
                await asyncio.sleep(one_read * number / ROUNDS)  # Meet each stage of a read.
                samples.append(await _approve(far, approval))
        yield _approval_figure(f"beside {name}", samples)


async def _catching_up(rig: Rig, far: _Far) -> list[Figure]:
    client, key, approval = far.client, await far.chat(), await _raise_approval(far)
    sides = {"the gateway": rig.gateway, "the node": far.node}
    processes = [psutil.Process(side.process.pid) for side in sides.values()]
    before = [process.memory_info().rss for process in processes]
    peaks = list(before)

    async def sample() -> None:
        peaks[:] = [max(n, p.memory_info().rss) for n, p in zip(peaks, processes, strict=True)]
        await asyncio.sleep(_SAMPLE_SECONDS)

    with client.updates(key) as updates:
        await _miss_a_reply(far, key)
        async with _repeating(sample):
            far.proxy.mend()
            heard = [await next_of(updates, RunUpdate, state="delta")]
            began, approving = time.perf_counter(), asyncio.create_task(_approve(far, approval))
            while not heard[-1].ends_run:
                heard.append(await next_of(updates, RunUpdate))
            taken = time.perf_counter() - began
    assert "".join(update.delta_text or "" for update in heard) == DELTA * MISSED_EVENTS
    name, detail = f"catching up on {MISSED_EVENTS:,} events", "from the first of them to the last"
    return [
        Figure(name.capitalize(), taken, "s", None, detail),
        *(
            Figure(f"Memory that it adds to {side}", (peak - low) / MIB, "MiB", 25)
            for side, peak, low in zip(sides, peaks, before, strict=True)
        ),
        _approval_figure(f"while {name}", [await approving]),
    ]


async def _miss_a_reply(far: _Far, key: str) -> None:
    """Leave the link cut, and a whole turn in the node's journal."""

    def journal_has_it_all() -> bool:
        query = "SELECT event FROM journal ORDER BY seq DESC LIMIT 5"
        with closing(sqlite3.connect(StateFolder(far.node.state).database)) as sql:
            (count,) = sql.execute("SELECT count(*) FROM journal").fetchone()
            return count >= MISSED_EVENTS and any(b"RunEnded" in e for (e,) in sql.execute(query))

    far.model.may_talk.clear()
    far.model.pause = MISSED_DELTA_SECONDS
    await far.client.send(key, str(MISSED_EVENTS))
    far.proxy.cut()
    await until_connected(far.client, far.node.host_id, connected=False)
    far.model.may_talk.set()
    await eventually(journal_has_it_all, _LONGEST_WAIT_SECONDS)


@asynccontextmanager
async def _repeating(work: Work) -> AsyncIterator[None]:
    async def repeat() -> None:
        while not enough.is_set():
            await work()

    enough = asyncio.Event()
    repeating = asyncio.create_task(repeat())
    try:
        yield
    finally:
        enough.set()
        await repeating
