"""A process that plays many parts. Each line of its input is an order, which it answers."""

import asyncio
import json
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

_CHECKOUT = Path(__file__).parents[2]


class Worker:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self._process = process
        self._one_at_a_time = asyncio.Lock()

    async def ask(self, method: str, *arguments: object) -> Any:
        async with self._one_at_a_time:
            self._process.stdin.write(f"{json.dumps([method, *arguments])}\n".encode())
            answer = await self._process.stdout.readline()
        assert answer, f"A worker ended during `{method}`."
        return json.loads(answer)


@asynccontextmanager
async def open_worker(module: ModuleType) -> AsyncIterator[Worker]:
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", module.__name__),
        cwd=_CHECKOUT,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
    )
    try:
        yield Worker(process)
    finally:
        if process.returncode is None:
            process.terminate()
        await process.wait()


async def obey(parts: object) -> None:
    """Be the worker, until its input ends."""
    while line := await asyncio.to_thread(sys.stdin.readline):
        method, *arguments = json.loads(line)
        print(json.dumps(await getattr(parts, method)(*arguments)), flush=True)
