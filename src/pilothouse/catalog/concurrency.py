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
_RESTS_PER_WORK = 3
_LONGEST_REST_SECONDS = 10


class Coalescer(Generic[T]):
    """Those who ask what is being asked already share the next answer, so none gets an old one."""

    def __init__(self) -> None:
        self._begun: dict[Hashable, asyncio.Task[T]] = {}
        self._next: dict[Hashable, asyncio.Task[T]] = {}

    def answer(self, question: Hashable, ask: Callable[[], Awaitable[T]]) -> Awaitable[T]:
        """To cancel the wait cancels it for all who share it."""
        if question not in self._next:
            self._next[question] = asyncio.create_task(self._ask_next(question, ask))
        return self._next[question]

    async def _ask_next(self, question: Hashable, ask: Callable[[], Awaitable[T]]) -> T:
        try:
            if question in self._begun:
                await asyncio.wait([self._begun[question]], timeout=_PATIENCE_SECONDS)
        finally:
            this = self._next.pop(question)
        self._begun[question] = this
        try:
            return await ask()
        finally:
            if self._begun.get(question) is this:
                del self._begun[question]


class Throttle(Generic[T]):
    """Like `Coalescer`, but a question is asked only so often, and less often if it is slow."""

    def __init__(self) -> None:
        self._rests: dict[Hashable, asyncio.Event] = {}
        self._next: dict[Hashable, asyncio.Task[T]] = {}

    def answer(
        self, question: Hashable, ask: Callable[[], Awaitable[T]], every: float
    ) -> Awaitable[T]:
        if question not in self._next:
            self._next[question] = asyncio.create_task(self._ask_next(question, ask, every))
        return self._next[question]

    async def _ask_next(
        self, question: Hashable, ask: Callable[[], Awaitable[T]], every: float
    ) -> T:
        try:
            if question in self._rests:
                await self._rests[question].wait()
        finally:
            del self._next[question]
        loop, self._rests[question] = asyncio.get_running_loop(), asyncio.Event()
        began = loop.time()
        try:
            return await ask()
        finally:
            taken = loop.time() - began
            rest = max(every - taken, min(_RESTS_PER_WORK * taken, _LONGEST_REST_SECONDS))
            loop.call_later(rest, lambda: self._rests.pop(question).set())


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
