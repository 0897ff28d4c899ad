"""Background tasks that are owned, reported when they fail, and stopped with their owner."""

import asyncio
import concurrent.futures
import logging
import threading
import traceback
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from pilothouse.errors import PilothouseError

log = logging.getLogger(__name__)
T = TypeVar("T")


class Tasks:
    """Unlike in a `TaskGroup`, one failure leaves the other tasks running."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._finished)
        return task

    async def close(self) -> None:
        while self._running:
            for task in self._running:
                task.cancel()
            await asyncio.wait(self._running)

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        error = None if task.cancelled() else task.exception()
        # A refusal in the background is met again, and shown, by the next request that cares.
        if error and not isinstance(error, PilothouseError):
            log_bug(error)


class Signal:
    """Wakes everyone who is waiting for something to change."""

    def __init__(self) -> None:
        self._event = asyncio.Event()

    def notify(self) -> None:
        self._event.set()
        self._event = asyncio.Event()

    async def wait(self) -> None:
        await self._event.wait()


async def wait_for(work: Awaitable[T], seconds: float | None) -> T:
    """On Python 3.11, asyncio's own swallows a cancellation that comes as the work ends."""
    async with asyncio.timeout(seconds):
        return await work


async def unless(event: Awaitable[object], work: Awaitable[T]) -> T | None:
    """Give the work's result, or cancel it and give None if the event comes first."""
    working, waiting = asyncio.ensure_future(work), asyncio.ensure_future(event)
    try:
        await asyncio.wait([working, waiting], return_when=asyncio.FIRST_COMPLETED)
        return working.result() if working.done() else None
    finally:
        working.cancel()
        waiting.cancel()


async def in_daemon_thread(work: Callable[[], T]) -> T:
    """For a library's slow call, which must not hold up our exit."""
    outcome = concurrent.futures.Future[T]()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    outcome.set_running_or_notify_cancel()
    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)


def log_bug(error: BaseException) -> None:
    """Log where an unexpected error arose, but not its text, which may quote a transcript."""
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    places = " < ".join(f"{f.name} ({f.filename}:{f.lineno})" for f in reversed(frames))
    log.error("Unexpected %s in %s. Please report this.", type(error).__name__, places)
