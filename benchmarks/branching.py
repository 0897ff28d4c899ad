"""Continuing a thread, up to the end of the first reply."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.figures import Figure, in_turns, ratio
from benchmarks.home import SHORT_TURNS, Corpus, exchanges
from benchmarks.rig import Rig
from pilothouse import Client
from pilothouse.protocol.catalog import LOCAL_HOST_ID
from pilothouse.protocol.chat import HistoryKind
from tests.kit.codex import OtherCodex

MESSAGES = "A messages branch and its first reply"
SAMPLES = 30
PROMPT = "Carry on."
UNLOAD_SECONDS = 0.3
SIDES = 3

Reply = Callable[[str], Awaitable[None]]
Direct = Callable[[OtherCodex, Path, str, dict], Awaitable[list[str]]]
"""It branches a source under a policy, and gives the threads that it loaded, the branch last."""


async def measure(rig: Rig) -> AsyncIterator[Figure]:
    reply = partial(first_reply, rig.client, history="messages")
    for figure in await of_messages(reply, rig.codex, rig.corpus, SAMPLES):
        yield figure


async def of_messages(
    reply: Reply, codex: OtherCodex, corpus: Corpus, samples: int
) -> tuple[Figure, Figure]:
    sources = reversed(corpus.short_ids)
    timings = await beside_codex(reply, _inject_messages, codex, corpus.project, sources, samples)
    return against_both(MESSAGES, *timings, goal=1.5)


async def beside_codex(
    reply: Reply,
    direct: Direct,
    codex: OtherCodex,
    project: Path,
    sources: Iterator[str],
    samples: int,
) -> list[list[float]]:
    """Time a gateway, Codex alone, and a Codex that hides a file from the turn as ours does."""
    (secret := project.parent / "secret").touch()
    profile = {"extends": ":read-only", "filesystem": {str(secret): "deny"}}
    hiding = {"default_permissions": "hiding", "permissions": {"hiding": profile}}
    loaded: list[str] = []

    async def through_a_gateway() -> None:
        await reply(next(sources))

    async def alone(**policy: object) -> None:
        loaded.extend(await direct(codex, project, next(sources), policy))
        since = await codex.begin(loaded[-1], PROMPT)
        ended = await codex.hear("turn/completed", since, threadId=loaded[-1])
        assert ended["params"]["turn"]["status"] == "completed", ended

    async def unload() -> None:
        """Keep one side's tidying up out of the next one's sample."""
        while loaded:
            await codex.let_go(loaded.pop())
        await asyncio.sleep(UNLOAD_SECONDS)

    baselines = partial(alone, sandbox="read-only"), partial(alone, config=hiding)
    return await in_turns(through_a_gateway, *baselines, samples=samples, before_each=unload)


def against_both(
    name: str, ours: list[float], alone: list[float], denying: list[float], *, goal: float
) -> tuple[Figure, Figure]:
    return (
        ratio(name, ours, alone, goal=goal),
        ratio(f"{name}, beside a Codex that denies a file", ours, denying),
    )


async def first_reply(
    client: Client, source_id: str, host_id: str = LOCAL_HOST_ID, history: HistoryKind = "full"
) -> None:
    key = await client.continue_thread(source_id, host_id=host_id, history=history)
    updates = [update async for update in client.converse(key, PROMPT)]
    assert updates[-1].state == "final", updates[-1]


async def _inject_messages(
    codex: OtherCodex, project: Path, source_id: str, policy: dict
) -> list[str]:
    """It knows the history without reading it."""
    fork = await codex.call("thread/fork", threadId=source_id, ephemeral=True, excludeTurns=True)
    started = await codex.call(
        "thread/start",
        cwd=str(project),
        model=fork["model"],
        modelProvider=fork["modelProvider"],
        threadSource="appServer",
        **policy,
    )
    thread_id = started["thread"]["id"]
    await codex.call("thread/inject_items", threadId=thread_id, items=_history())
    return [fork["thread"]["id"], thread_id]


def _history() -> list[dict[str, object]]:
    return [
        {"type": "message", "role": role, "content": [{"type": kind, "text": text}]}
        for exchange in exchanges(SHORT_TURNS)
        for role, kind, text in (
            ("user", "input_text", exchange.prompt),
            ("assistant", "output_text", exchange.reply),
        )
    ]
