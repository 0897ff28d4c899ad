"""Deliveries wait in the database, and go out in order, however long a channel is down."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from sqlite3 import Connection
from typing import TypeAlias

from pilothouse.channels.retrying import ChannelDownError, persist
from pilothouse.store.database import Database
from pilothouse.store.gateway import outbox
from pilothouse.tasks import Signal, Tasks, log_bug

Deliver: TypeAlias = Callable[[bytes], Awaitable[None]]

_SECONDS_TO_FINISH = 2


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._loop = asyncio.get_running_loop()
        self._filled: dict[str, asyncio.Event] = {}
        self._addressed = Signal()

    def post(self, sql: Connection, destination: str, *bodies: bytes) -> None:
        """Add a delivery in the transaction of whatever caused it."""
        outbox.add(sql, destination, *bodies)
        self._loop.call_soon_threadsafe(self._wake, destination)

    async def serve(self, destination: str, deliver: Deliver) -> None:
        """Deliver for as long as this runs. A crash in mid-delivery repeats that one."""
        filled = self._filled.setdefault(destination, asyncio.Event())
        first = partial(outbox.first, destination=destination)
        while True:
            filled.clear()
            if waiting := await persist(partial(self._database.run, first)):
                await persist(partial(self._attempt, deliver, *waiting))
            else:
                await filled.wait()

    async def serve_all(
        self, prefix: str, deliver: Callable[[str, bytes], Awaitable[None]]
    ) -> None:
        """Serve each destination under a prefix by itself, so that none holds up another."""
        served, couriers = set[str](), Tasks()
        waiting = partial(outbox.destinations, prefix=prefix)
        for destination in await persist(partial(self._database.run, waiting)):
            self._wake(destination)
        try:
            while True:
                for destination in self._filled.keys() - served:
                    served.add(destination)
                    if destination.startswith(prefix):
                        to_it = partial(deliver, destination.removeprefix(prefix))
                        couriers.spawn(self.serve(destination, to_it))
                await self._addressed.wait()
        finally:
            await couriers.close()

    def _wake(self, destination: str) -> None:
        self._filled.setdefault(destination, asyncio.Event()).set()
        self._addressed.notify()

    async def _attempt(self, deliver: Deliver, position: int, body: bytes) -> None:
        """One that is under way when we stop may finish, or the next start would repeat it."""
        attempts = Tasks()
        attempt = attempts.spawn(self._hand_over(deliver, position, body))
        try:
            await asyncio.wait([attempt])
        except asyncio.CancelledError:
            await asyncio.wait([attempt], timeout=_SECONDS_TO_FINISH)
            raise
        finally:
            await attempts.close()
        attempt.result()

    async def _hand_over(self, deliver: Deliver, position: int, body: bytes) -> None:
        try:
            await deliver(body)
        except ChannelDownError:
            raise
        except Exception as error:  # To try this one for ever would hold up all the others.
            log_bug(error)
        await persist(partial(self._database.run, partial(outbox.remove, position=position)))
