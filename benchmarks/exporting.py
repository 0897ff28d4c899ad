"""The memory that exporting a huge thread adds, on a home of its own that is then deleted."""

import asyncio
import tempfile
import time
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import psutil

from benchmarks.figures import Figure
from benchmarks.footprint import MIB
from pilothouse.demo.home import Exchange, ScratchHome
from pilothouse.demo.model import ScriptedModel
from pilothouse.demo.work import Command
from tests.kit.codex import CODEX, OtherCodex
from tests.kit.gateway import PILOTHOUSE, Gateway

TURNS = 1000
WORK = [Command("make test", "test_the_parser_keeps_its_comments ....... passed\n" * 1000)] * 10
SAMPLE_SECONDS = 0.005


async def memory_added() -> list[Figure]:
    async with AsyncExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
        home = ScratchHome(scratch / "codex-home", stack.enter_context(ScriptedModel()).url)
        tiny, huge = await _write_threads(home, scratch)
        gateway, file = Gateway(scratch / "state", home.path, CODEX), scratch / "export.md"
        stack.push_async_callback(gateway.stop)
        await gateway.start()
        usual, began = await _peaks(gateway, tiny, file), time.perf_counter()
        peaks = await _peaks(gateway, huge, file)
        size, taken = file.stat().st_size, time.perf_counter() - began
    assert size > TURNS * sum(len(command.output) for command in WORK)
    detail = f"{size / 1e6:.0f} MB written in {taken:.0f} s"
    return [
        Figure(f"Memory that an export adds to {name}", (peak - low) / MIB, "MiB", 100, detail)
        for name, peak, low in zip(("the gateway", "the command"), peaks, usual, strict=True)
    ]


async def _write_threads(home: ScratchHome, cwd: Path) -> list[str]:
    exchange = Exchange("Run the tests", "They pass.", work=WORK)
    ids = [home.store([exchange] * n, cwd=cwd, at=time.time()).id for n in (1, TURNS)]
    codex = await OtherCodex.start(home.path)
    try:
        for thread_id in ids:  # That puts its items in Codex's database, as running it would have.
            await codex.call("thread/fork", threadId=thread_id, ephemeral=True, excludeTurns=True)
    finally:
        await codex.close()
    return ids


async def _peaks(gateway: Gateway, thread_id: str, file: Path) -> list[int]:
    """Give the most resident memory of the gateway, and of the command, during an export."""
    arguments = ("codex", "export", thread_id, "--output", str(file), "--force")
    command = await asyncio.create_subprocess_exec(
        PILOTHOUSE, *arguments, env=gateway.env, stderr=asyncio.subprocess.PIPE
    )
    processes, peaks = [psutil.Process(gateway.process.pid), psutil.Process(command.pid)], [0, 0]
    ended = asyncio.create_task(command.communicate())
    while not ended.done():
        with suppress(psutil.NoSuchProcess):
            peaks = [max(n, p.memory_info().rss) for n, p in zip(peaks, processes, strict=True)]
        await asyncio.wait([ended], timeout=SAMPLE_SECONDS)
    assert command.returncode == 0, ended.result()[1].decode()
    return peaks
