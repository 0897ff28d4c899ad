"""The caps on time and memory under which a limit is tried."""

import asyncio
import re
from contextlib import asynccontextmanager
from pathlib import Path

import psutil

from pilothouse.protocol.shape import KIB, MIB


@asynccontextmanager
async def capped(gateway, seconds=30, mib=400):
    """Fail if a running gateway is slow, grows too large, or does not answer afterwards."""
    async with asyncio.timeout(seconds):
        yield
    assert await (await gateway.connect()).call("health")
    assert _peak_memory(psutil.Process(gateway.process.pid)) < mib * MIB


def _peak_memory(process):
    """Only Linux remembers the peak."""
    if not psutil.LINUX:
        return process.memory_info().rss
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * KIB
