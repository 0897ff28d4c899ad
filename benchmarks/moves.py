"""Moving a thread of 500 MB to a node, over a link of limited rate between network namespaces."""

import asyncio
import base64
import itertools
import socket
import sysconfig
import tempfile
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random
from statistics import median

import psutil

from benchmarks.figures import Figure, progress, seconds
from benchmarks.footprint import MIB
from benchmarks.rig import Rig
from pilothouse import Approval, Client
from pilothouse.demo.home import Exchange, StoredThread
from pilothouse.demo.work import Command
from tests.kit.codex import OtherCodex
from tests.kit.gateway import Gateway
from tests.kit.network import GATEWAY_ADDRESS, NoNetworkError, open_network
from tests.kit.node import Node
from tests.kit.steps import ending, next_of, say

TURNS = 1000
COMMANDS, OUTPUT_CHARACTERS, SCREENSHOT_BYTES = 10, 36_500, 90_000  # Of each turn.
CASES = ((100, "to"), (1000, "to"), (100, "from"))  # Megabits a second, to or from the node.
_SAMPLE_SECONDS = 0.02
_BETWEEN_APPROVALS_SECONDS = 0.5
_IDLE_APPROVALS = 7


@dataclass(frozen=True)
class _Pair:
    client: Client
    source: Gateway
    destination: Gateway
    node: Node
    thread: StoredThread
    approving_key: str
    indexing: float
    """The seconds that Codex alone takes to put the thread's file in its database."""


async def measure(_: Rig) -> AsyncIterator[Figure]:
    try:
        for megabits, direction in CASES:
            async with _pair(megabits, is_outward=direction == "to") as pair:
                for figure in await _move(pair, f"{megabits:,} Mbit/s {direction} a node"):
                    yield figure
    except NoNetworkError as error:
        progress(f"Leaving out moves. {error}")


async def _move(pair: _Pair, way: str) -> list[Figure]:
    plain = await _plain_copy(pair)
    idle = median([await _approve(pair) for _ in range(_IDLE_APPROVALS)])
    stages, approvals = {"planning": time.perf_counter()}, []
    moving = asyncio.create_task(_move_in_stages(pair, stages))
    memory = asyncio.create_task(_memory_added(pair, moving))
    while not moving.done():
        approvals.append(await _approve(pair))
        await asyncio.wait([moving], timeout=_BETWEEN_APPROVALS_SECONDS)
    key, sent = await moving
    added, size = await memory, pair.thread.rollout.stat().st_size
    began, end = time.perf_counter(), await say(pair.client, key, "Go on")
    first_turn = time.perf_counter() - began
    assert end.message.text == "You said: Go on", end
    taken = stages["done"] - stages["planning"]
    parts = (f"{a} {stages[b] - stages[a]:.1f} s" for a, b in itertools.pairwise(stages))
    detail = (
        f"{taken:.1f} s against {plain:.1f} s: {', '.join(parts)}; "
        f"{size / 1e6:.0f} MB, packed to {sent / 1e6:.0f} MB; "
        f"Codex alone indexes it in {pair.indexing:.1f} s"
    )
    waits = f"the worst of {len(approvals)}; median {1000 * (median(approvals) - idle):.0f} ms"
    return [
        Figure(f"The first turn after a move, {way}", first_turn, "s"),
        Figure(f"A move against a plain copy, {way}", taken / plain, "times", 2, detail),
        Figure(
            f"Its delay of an approval, {way}", 1000 * (max(approvals) - idle), "ms", 250, waits
        ),
        *(
            Figure(f"Memory added to {name}, {way}", n / MIB, "MiB", 50)
            for name, n in added.items()
        ),
    ]


async def _move_in_stages(pair: _Pair, stages: dict[str, float]) -> tuple[str, int]:
    """Note when each stage began. Give the chat, and the bytes that were sent."""
    sent = 0

    async def follow(events) -> None:
        nonlocal sent
        async for name, told in events:
            if name == "sessions.move.progress":
                stages.setdefault(told["stage"], time.perf_counter())
                sent = told.get("total", 0)

    async with pair.client.events() as events:
        following = asyncio.create_task(follow(events))
        key = await pair.client.continue_thread(
            pair.thread.id, host_id=pair.source.host_id, to_host_id=pair.destination.host_id
        )
        stages["done"] = time.perf_counter()
        following.cancel()
    return key, sent


async def _approve(pair: _Pair) -> float:
    """Give the seconds from an answer until the node has acknowledged it: there and back."""
    with pair.client.updates(pair.approving_key) as updates:
        await pair.client.send(pair.approving_key, "!approve true")
        approval = await next_of(updates, Approval)
        taken = await seconds(lambda: pair.client.decide(approval.id, "allow-once"))
        await ending(updates)
    return taken


async def _memory_added(pair: _Pair, moving: asyncio.Task) -> Counter[str]:
    """Give the most that each process held above what it had before."""
    processes = {}
    for side, program in (("source", pair.source), ("destination", pair.destination)):
        processes[f"Pilothouse at the {side}"] = psutil.Process(program.process.pid)
        processes[f"Codex at the {side}"] = program.codex()
    before = {name: process.memory_info().rss for name, process in processes.items()}
    added = Counter(dict.fromkeys(processes, 0))
    while not moving.done():
        for name, process in processes.items():
            added[name] = max(added[name], process.memory_info().rss - before[name])
        await asyncio.wait([moving], timeout=_SAMPLE_SECONDS)
    return added


async def _plain_copy(pair: _Pair) -> float:
    """Give the seconds that the thread's file takes over bare TCP, into a file."""

    def send(end: socket.socket) -> None:
        with end, pair.thread.rollout.open("rb") as file:
            end.sendfile(file)

    def receive(end: socket.socket) -> None:
        with end, tempfile.TemporaryFile(dir=pair.destination.folder) as file:
            while block := end.recv(MIB):
                file.write(block)
            assert file.tell() == pair.thread.rollout.stat().st_size

    with socket.create_server((GATEWAY_ADDRESS, 0)) as server, pair.node.link.far.entered():
        ends = [socket.create_connection(server.getsockname()), server.accept()[0]]
    works = (send, receive) if pair.source is pair.node else (receive, send)
    return await seconds(lambda: asyncio.gather(*map(asyncio.to_thread, works, ends)))


@asynccontextmanager
async def _pair(megabits: int, is_outward: bool) -> AsyncIterator[_Pair]:
    """The processes are new each time, since memory that was freed is not given back."""
    async with AsyncExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
        network = stack.enter_context(open_network(scratch))
        gateway, node = network.gateway, network.new_node()
        source, destination = (gateway, node) if is_outward else (node, gateway)
        thread = _write_thread(source)
        indexing = await _put_in_database(source, thread)
        for program in (gateway, node):
            program.configure(sessionCatalog={"contentSearch": False})
            stack.push_async_callback(program.stop)
        await node.join(gateway, client := await gateway.start(), control=True)
        node.link.shape(megabits)
        keys = []
        for program in (gateway, node):  # A first turn loads what any turn needs.
            (project := program.folder / "project").mkdir()
            keys.append(await client.create_chat(cwd=project, host_id=program.host_id, home="user"))
            await say(client, keys[-1], "Hello")
        yield _Pair(client, source, destination, node, thread, keys[-1], indexing)


def _write_thread(program: Gateway) -> StoredThread:
    """Its commands print real source code, and each prompt has a screenshot that cannot shrink."""
    random, outputs, exchanges = Random(1), _outputs(), []
    for number in range(TURNS):
        image = base64.b64encode(random.randbytes(SCREENSHOT_BYTES)).decode()
        work = [Command("cat module.py", next(outputs)) for _ in range(COMMANDS)]
        images = [f"data:image/png;base64,{image}"]
        exchanges.append(Exchange(f"Step {number}", "It is done.", images, work=work))
    return program.home.store(exchanges, cwd=program.folder, at=time.time())


async def _put_in_database(program: Gateway, thread: StoredThread) -> float:
    """A fork does that for its items, as running it would have. Give the seconds."""
    codex = await OtherCodex.start(program.home.path)
    try:
        options = {"threadId": thread.id, "ephemeral": True, "excludeTurns": True}
        return await seconds(lambda: codex.call("thread/fork", **options))
    finally:
        await codex.close()


def _outputs() -> Iterator[str]:
    """Python's library is far larger than what a compressor looks back on, so it may repeat."""
    modules = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    text = "".join(module.read_text(errors="replace") for module in modules)
    starts = range(0, len(text) - OUTPUT_CHARACTERS, OUTPUT_CHARACTERS)
    return itertools.cycle(text[start : start + OUTPUT_CHARACTERS] for start in starts)
