"""What the long-running commands share: their configuration, their log and their end."""

import asyncio
import logging
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from pilothouse.config import load
from pilothouse.config.schema import Config
from pilothouse.state import StateFolder


def configuration(state: StateFolder, path: Path | None) -> Config:
    if path:
        return load.load(path.expanduser().absolute(), missing_ok=False)
    return load.load(state.config)


def log_to_stderr() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("pilothouse").setLevel(logging.INFO)


@asynccontextmanager
async def until_stopped() -> AsyncIterator[None]:
    """Log to standard error, and make the first signal to stop an orderly end of the block."""
    log_to_stderr()
    loop, deadline = asyncio.get_running_loop(), asyncio.timeout(None)
    ended = False

    def stop() -> None:
        if deadline.when() is None and not ended:  # The block may have just ended by itself.
            deadline.reschedule(loop.time())

    def on_signal(*_: object) -> None:
        if not ended:  # By then the loop may be closed.
            loop.call_soon_threadsafe(stop)

    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        # `nohup` has us ignore a hang-up, and that should stay so.
        if number and not (name == "SIGHUP" and signal.getsignal(number) is signal.SIG_IGN):
            signal.signal(number, on_signal)
    try:
        async with deadline:
            yield
    except TimeoutError:
        if not deadline.expired():
            raise
    finally:
        ended = True
