"""How the time to export a legacy thread grows with its turns."""

import time
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path
from random import Random

from benchmarks.figures import Figure, compare
from benchmarks.search.rollouts import Rollout
from pilothouse.demo.home import Exchange, ScratchHome
from pilothouse.demo.work import Command
from tests.kit.codex import CODEX
from tests.kit.gateway import Gateway

TURNS = 200
FACTOR = 10
SAMPLES = 3
PASSED = "test_the_parser_keeps_its_comments passed"
EXCHANGE = Exchange("Run the tests", "They pass.", work=[Command("make test", f"{PASSED}\n" * 50)])


async def measure(scratch: Path, model_url: str) -> AsyncIterator[Figure]:
    home, dice = ScratchHome(scratch / "export-home", model_url), Random(0)

    def store(turns: int) -> str:
        rollout = Rollout("legacy", scratch, int(time.time()), dice)
        rollout.write(home.path, "", [EXCHANGE] * turns)
        return rollout.id

    async def export(unread: list[str], turns: int) -> None:
        text = "".join([part.text async for part in client.export_thread(unread.pop())])
        assert text.count(PASSED) == 50 * turns, "The export lacks some of the commands' output."

    # Each sample has a thread of its own, so that no cache can answer it.
    sides = [
        partial(export, [store(turns) for _ in range(1 + SAMPLES)], turns)
        for turns in (FACTOR * TURNS, TURNS)
    ]
    gateway = Gateway(scratch / "exporting", home.path, CODEX)
    try:
        client = await gateway.start()
        name = f"A legacy export of {FACTOR * TURNS:,} turns, beside one of {TURNS}"
        yield await compare(name, *sides, samples=SAMPLES, goal=12)
    finally:
        await gateway.stop()
