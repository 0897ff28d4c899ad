"""Continuing a thread, up to the end of the first reply."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from pathlib import Path

from benchmarks.figures import Figure, compare
from benchmarks.home import SHORT_TURNS, Corpus, exchanges
from benchmarks.rig import Rig
from pilothouse import Client
from pilothouse.protocol.catalog import LOCAL_HOST_ID
from tests.kit.codex import OtherCodex

CONTINUE = "Continue and the first reply"
SAMPLES = 30
PROMPT = "Carry on."
UNLOAD_SECONDS = 0.3


async def measure(rig: Rig) -> AsyncIterator[Figure]:
    reply = partial(first_reply, rig.client)
    yield await beside_codex(reply, rig.codex, rig.corpus, SAMPLES)
    yield await beside_codex(reply, rig.codex, rig.corpus, SAMPLES, denying=True)


async def beside_codex(
    reply: Callable[[str], Awaitable[None]],
    codex: OtherCodex,
    corpus: Corpus,
    samples: int,
    *,
    denying: bool = False,
) -> Figure:
    """With `denying`, Codex alone hides a file from the turn too, as ours does."""
    sources = iter(corpus.short_ids) if denying else reversed(corpus.short_ids)
    (secret := corpus.project.parent / "secret").touch()
    profile = {"extends": ":read-only", "filesystem": {str(secret): "deny"}}
    hiding = {"default_permissions": "hiding", "permissions": {"hiding": profile}}
    policy = {"config": hiding} if denying else {"sandbox": "read-only"}
    loaded: list[str] = []

    async def through_a_gateway() -> None:
        await reply(next(sources))

    async def direct() -> None:
        loaded.extend(await _branch_directly(codex, corpus.project, next(sources), policy))

    async def unload() -> None:
        """Keep one side's tidying up out of the other's sample."""
        while loaded:
            await codex.let_go(loaded.pop())
        await asyncio.sleep(UNLOAD_SECONDS)

    name, goal = (
        (f"{CONTINUE}, beside a Codex that denies a file", None) if denying else (CONTINUE, 1.5)
    )
    return await compare(
        name, through_a_gateway, direct, samples=samples, goal=goal, before_each=unload
    )


async def first_reply(client: Client, source_id: str, host_id: str = LOCAL_HOST_ID) -> None:
    key = await client.continue_thread(source_id, host_id=host_id)
    updates = [update async for update in client.converse(key, PROMPT)]
    assert updates[-1].state == "final", updates[-1]


async def _branch_directly(
    codex: OtherCodex, project: Path, source_id: str, policy: dict
) -> tuple[str, str]:
    """Give the two threads that it leaves loaded. It knows the history without reading it."""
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
    since = await codex.begin(thread_id, PROMPT)
    ended = await codex.hear("turn/completed", since, threadId=thread_id)
    assert ended["params"]["turn"]["status"] == "completed", ended
    return fork["thread"]["id"], thread_id


def _history() -> list[dict[str, object]]:
    return [
        {"type": "message", "role": role, "content": [{"type": kind, "text": text}]}
        for exchange in exchanges(SHORT_TURNS)
        for role, kind, text in (
            ("user", "input_text", exchange.prompt),
            ("assistant", "output_text", exchange.reply),
        )
    ]
