"""The caps on time and memory under which a limit is tried."""

import asyncio
import re
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import psutil

from pilothouse.protocol.shape import KIB, MIB


@asynccontextmanager
async def capped(gateway, *nodes, seconds=30, mib=400):
    """Fail if a running gateway is slow, grows too large, or does not answer afterwards."""
    async with asyncio.timeout(seconds):
        yield
    assert await (await gateway.connect()).call("health")
    for each in (gateway, *nodes):
        peak = _peak_memory(psutil.Process(each.process.pid))
        assert peak < mib * MIB, f"It took {peak // MIB} MiB."
    for child in gateway.descendants():
        with suppress(psutil.NoSuchProcess, FileNotFoundError):  # It ends when it has been idle.
            if "pilothouse.search.worker" in child.cmdline():
                assert _peak_memory(child) < mib * MIB


def _peak_memory(process):
    """Only Linux remembers the peak."""
    if not psutil.LINUX:
        return process.memory_info().rss
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * KIB
