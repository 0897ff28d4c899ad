"""Many chats, one long chat, and many chats streaming at once."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from difflib import SequenceMatcher
from functools import partial
from sqlite3 import Connection

from benchmarks.figures import Figure, compare
from benchmarks.rig import ROWS, Rig, until_indexed
from pilothouse import Client, Message, RunUpdate
from pilothouse.demo.home import ScratchHome
from pilothouse.demo.model import ScriptedModel
from pilothouse.protocol.chat import now_ms, text_content
from pilothouse.state import StateFolder
from pilothouse.store.database import open_database
from pilothouse.store.gateway import messages
from tests.kit.codex import CODEX
from tests.kit.gateway import Gateway, eventually

MANY_CHATS = 5_000
MANY_MESSAGES = 10_000
SAMPLES = 200
AT_ONCE = 20
DELTAS = 200
SETTLE_SECONDS = 2
_LONGEST_WAIT_SECONDS = 120


async def measure(rig: Rig) -> AsyncIterator[Figure]:
    async with AsyncExitStack() as stack:
        small = Gateway(rig.gateway.state.with_name("few-chats"), rig.corpus.home, CODEX)
        stack.push_async_callback(small.stop)
        few, short_key = await _fill(rig, small, await small.start(), ROWS, ROWS)
        many, long_key = await _fill(rig, rig.gateway, rig.client, MANY_CHATS, MANY_MESSAGES)
        yield await compare(
            f"A list of {ROWS} chats, out of {MANY_CHATS:,}",
            partial(_list, many),
            partial(_list, few),
            samples=SAMPLES,
            goal=2,
        )
        yield await compare(
            f"Opening a chat of {MANY_MESSAGES:,} messages",
            partial(_open, many, long_key),
            partial(_open, few, short_key),
            samples=SAMPLES,
            goal=2,
        )
    for figure in await _stream_at_once(rig.gateway, many):
        yield figure


async def _fill(
    rig: Rig, gateway: Gateway, client: Client, chats: int, length: int
) -> tuple[Client, str]:
    """Give a new client, and the key of the one chat that has messages."""
    key, *_ = [await client.create_chat() for _ in range(chats)]

    def write(sql: Connection) -> None:
        for number in range(length):
            content = text_content(f"Step {number:05}: I changed the parser and tested it. " * 5)
            role = "assistant" if number % 2 else "user"
            messages.put(sql, key, Message(f"message-{number}", role, content, now_ms()))

    await gateway.stop()
    async with open_database(StateFolder(gateway.state).database) as database:
        await database.run(write)
    client = await gateway.start()
    await until_indexed(client, rig.corpus)
    return client, key


async def _list(client: Client) -> None:
    assert len((await client.list_chats(limit=ROWS)).sessions) == ROWS


async def _open(client: Client, key: str) -> None:
    await client.get_chat(key)
    assert len((await client.history(key, limit=ROWS)).messages) == ROWS


async def _stream_at_once(gateway: Gateway, client: Client) -> list[Figure]:
    asked, go = list[str](), threading.Event()

    def reply(name: str) -> str:
        """No reply starts until every chat waits for its own."""
        asked.append(name)
        go.wait(_LONGEST_WAIT_SECONDS)
        return "".join(f"{delta} " for delta in _deltas(name))

    with ScriptedModel(reply) as model:
        ScratchHome(StateFolder(gateway.state).agent_codex_home, model.url)
        async with asyncio.TaskGroup() as group:
            turns = [group.create_task(_faults(client, f"chat{n:02}")) for n in range(AT_ONCE)]
            await eventually(lambda: len(asked) == AT_ONCE, _LONGEST_WAIT_SECONDS)
            running = _loaded_threads(gateway)
            go.set()
    assert running, "No writer lock was seen during the turns, so seeing none would prove nothing."
    await asyncio.sleep(SETTLE_SECONDS)
    faults = sum(turn.result() for turn in turns)
    streamed = f"of {AT_ONCE * DELTAS:,}"
    loaded = f"{SETTLE_SECONDS} s after the last reply; {running} while they ran"
    return [
        Figure(f"Lost or reordered, {AT_ONCE} chats at once", faults, "deltas", 0, streamed),
        Figure("Still loaded once those are idle", _loaded_threads(gateway), "threads", 0, loaded),
    ]


def _deltas(name: str) -> list[str]:
    """With its space, each is as long as one of the scripted model's deltas."""
    return [f"{name}-{number:08}" for number in range(DELTAS)]


async def _faults(client: Client, name: str) -> int:
    """Take a turn in a new chat, and count the deltas that are missing, extra or out of place."""
    key = await client.create_chat()
    updates = [each async for each in client.converse(key, name) if isinstance(each, RunUpdate)]
    assert updates[-1].state == "final", updates[-1]
    sent, heard = _deltas(name), "".join(update.delta_text or "" for update in updates).split()
    in_order = SequenceMatcher(None, sent, heard, autojunk=False).get_matching_blocks()
    return max(len(sent), len(heard)) - sum(block.size for block in in_order)


def _loaded_threads(gateway: Gateway) -> int:
    """Codex keeps a thread's writer lock open for as long as it has the thread loaded."""
    children = [child for child in gateway.descendants() if child.name() == "codex"]
    paths = {file.path for child in children for file in child.open_files()}
    return sum("/thread-writer-locks/" in path for path in paths)
