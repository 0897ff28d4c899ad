"""Keeping many viewers of many hosts from swamping the gateway.

Unchecked, fifty lists of two hundred hosts take so long together that healthy hosts time out.
"""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Hashable, Iterable
from typing import Any, Generic, TypeVar

T = TypeVar("T")
Item = TypeVar("Item")

_PATIENCE_SECONDS = 0.5  # What takes longer is waiting for its host, and holds up nothing else.
_MOST_AT_ONCE = 1024


class Coalescer(Generic[T]):
    """Those who ask what is being asked already share the next answer, so none gets an old one.

    With a `pause`, no question is asked more often than that.
    """

    def __init__(self, pause: float = 0) -> None:
        self._pause = pause
        self._pauses: dict[Hashable, asyncio.Task[None]] = {}
        self._begun: dict[Hashable, asyncio.Task[T]] = {}
        self._next: dict[Hashable, asyncio.Task[T]] = {}

    def answer(self, question: Hashable, ask: Callable[[], Awaitable[T]]) -> Awaitable[T]:
        """To cancel the wait cancels it for all who share it."""
        if question not in self._next:
            self._next[question] = asyncio.create_task(self._ask_next(question, ask))
        return self._next[question]

    async def _ask_next(self, question: Hashable, ask: Callable[[], Awaitable[T]]) -> T:
        try:
            if question in self._pauses:
                await asyncio.shield(self._pauses[question])
            if question in self._begun:
                await asyncio.wait([self._begun[question]], timeout=_PATIENCE_SECONDS)
        finally:
            this = self._next.pop(question)
        self._begun[question] = this
        if self._pause:
            self._pauses[question] = pause = asyncio.create_task(asyncio.sleep(self._pause))
            pause.add_done_callback(lambda _: self._pauses.pop(question))
        try:
            return await ask()
        finally:
            if self._begun.get(question) is this:
                del self._begun[question]


class Limiter:
    """Like `gather`, but all callers together have only so much under way, first come first."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._places = asyncio.Semaphore(_MOST_AT_ONCE)

    async def map(
        self, work: Callable[[Item], Coroutine[Any, Any, T]], items: Iterable[Item]
    ) -> list[T]:
        tasks = []
        async with asyncio.TaskGroup() as group, self._turn:
            for item in items:
                await self._places.acquire()
                tasks.append(task := group.create_task(work(item)))
                group.create_task(self._keep_place_for(task))
        return [task.result() for task in tasks]

    async def _keep_place_for(self, task: asyncio.Task[T]) -> None:
        try:
            await asyncio.wait([task], timeout=_PATIENCE_SECONDS)
        finally:
            self._places.release()
