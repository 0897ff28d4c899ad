"""Work that may outlast the call that asked for it, as a commit with slow hooks does."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar, cast

from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.methods.base import Operation
from pilothouse.tasks import Tasks

T = TypeVar("T")

PATIENCE_SECONDS = 15  # A node must answer well within 25.
_KEPT_SECONDS = 60


class Jobs:
    """A key, such as a chat's, has one at a time. To ask for the same again is to wait for it."""

    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self._by_key: dict[str, tuple[Operation[Any], asyncio.Task[Any]]] = {}

    async def run(
        self, key: str, asked: Operation[T], work: Callable[[], Coroutine[Any, Any, T]]
    ) -> T:
        earlier, task = self._by_key.get(key, (None, None))
        if task and earlier != asked and not task.done():
            raise RefusedError(Reason.GIT_BUSY, "Git is still at work for this chat. Wait for it.")
        if not task or earlier != asked:
            self._by_key[key] = asked, (task := self._tasks.spawn(work()))
            task.add_done_callback(
                lambda done: done.get_loop().call_later(_KEPT_SECONDS, self._forget, key, done)
            )
        await asyncio.wait([task], timeout=PATIENCE_SECONDS)
        if not task.done():
            words = "That is still under way, and goes on. Make the same call to wait for it."
            raise RefusedError(Reason.STILL_RUNNING, words)
        self._forget(key, task)
        return cast(T, task.result())

    def _forget(self, key: str, task: asyncio.Task[Any]) -> None:
        if key in self._by_key and self._by_key[key][1] is task:
            del self._by_key[key]
