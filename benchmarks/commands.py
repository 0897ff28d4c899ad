"""A command as a whole process, beside the least that a Python network client can cost."""

import asyncio
import sys
from collections.abc import AsyncIterator

from benchmarks.figures import Figure, compare
from benchmarks.rig import ROWS, Rig

LIST = "The command `codex sessions`"
SAMPLES = 40


async def measure(rig: Rig) -> AsyncIterator[Figure]:
    await rig.gateway.disconnect_clients()  # Another client would keep the list warm for it.

    async def sessions() -> None:
        outcome = await rig.gateway.cli("codex", "sessions")
        assert outcome.status == 0, outcome.err
        assert outcome.out.count("\n") > ROWS

    yield await compare(LIST, sessions, bare_python, samples=SAMPLES, goal=5)


async def bare_python() -> None:
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-c", "import json, ssl, socket", env={"LANG": "C.UTF-8"}
    )
    assert await process.wait() == 0
