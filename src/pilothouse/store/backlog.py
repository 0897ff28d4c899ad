"""Writes that no action may fail for, and that wait in memory while the disk takes nothing."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from sqlite3 import Connection, DataError, IntegrityError, ProgrammingError

from pilothouse.errors import RefusedError
from pilothouse.store.database import Database
from pilothouse.tasks import log_bug

MOST_WAITING = 10_000

_RETRY_SECONDS = 1


class Backlog:
    """The room that was set aside can run out, or go to whatever fills the disk."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: deque[Callable[[], asyncio.Future[object]]] = deque()
        self._in_order = asyncio.Lock()
        self._failed = asyncio.Event()

    async def write(
        self,
        work: Callable[[Connection], object],
        *,
        durable: bool = False,
        then: Callable[[], None] | None = None,
    ) -> bool:
        """Do the work now, or else once there is room. Say whether it is done."""
        if len(self._waiting) >= MOST_WAITING:
            await self.flush()
        run = partial(self._database.run, work, durable=durable, essential=True, then=then)
        self._waiting.append(run)
        return await self.try_flush()

    async def flush(self) -> None:
        """Write all that waits, or raise. Whatever must come after those writes calls it first."""
        async with self._in_order:
            while self._waiting:
                try:
                    await self._waiting[0]()
                except Exception as error:
                    if _may_pass(error):
                        raise
                    log_bug(error)  # To try this one for ever would hold up all the others.
                self._waiting.popleft()

    async def try_flush(self) -> bool:
        with suppress(RefusedError):
            await self.flush()
            return True
        self._failed.set()
        return False

    async def keep_trying(self) -> None:
        while True:
            await self._failed.wait()
            self._failed.clear()
            await asyncio.sleep(_RETRY_SECONDS)
            await self.try_flush()


def _may_pass(error: Exception) -> bool:
    """Say whether the storage is at fault, and not the write itself."""
    is_bad_write = isinstance(error.__cause__, DataError | IntegrityError | ProgrammingError)
    return isinstance(error, RefusedError) and not is_bad_write
