"""Deliveries wait in the database, and go out in order, however long a channel is down."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from sqlite3 import Connection

from pilothouse.errors import PilothouseError, RefusedError
from pilothouse.store import outbox
from pilothouse.store.database import Database
from pilothouse.tasks import log_bug

log = logging.getLogger(__name__)

_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 30


class UndeliveredError(PilothouseError):
    """It is tried again. The message is logged, so it holds no secret."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._loop = asyncio.get_running_loop()
        self._filled: dict[str, asyncio.Event] = {}

    def post(self, sql: Connection, destination: str, body: bytes) -> None:
        """Add a delivery in the transaction of whatever caused it."""
        outbox.add(sql, destination, body)
        if filled := self._filled.get(destination):
            self._loop.call_soon_threadsafe(filled.set)

    async def serve(self, destination: str, deliver: Callable[[bytes], Awaitable[None]]) -> None:
        """Deliver for as long as this runs. A crash in mid-delivery repeats that one."""
        filled = self._filled.setdefault(destination, asyncio.Event())
        while True:
            filled.clear()
            try:
                if waiting := await self._database.run(lambda sql: outbox.first(sql, destination)):
                    await _persist(partial(deliver, waiting[1]))
                    await self._database.run(partial(outbox.remove, position=waiting[0]))
                else:
                    await filled.wait()
            except RefusedError:  # The database has said what is wrong with it.
                await asyncio.sleep(_LONGEST_PAUSE_SECONDS)


async def _persist(deliver: Callable[[], Awaitable[None]]) -> None:
    pause, reported = _FIRST_PAUSE_SECONDS, ""
    while True:
        try:
            return await deliver()
        except UndeliveredError as error:
            if str(error) != reported:
                log.warning("%s The delivery waits, and is tried again.", reported := str(error))
            await asyncio.sleep(error.retry_after or pause)
            pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)
        except Exception as error:  # To try this one for ever would hold up all the others.
            return log_bug(error)
