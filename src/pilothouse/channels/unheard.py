"""A watch tells only once, so what it told is kept until a channel or a page has taken it."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from pilothouse.errors import RefusedError
from pilothouse.protocol.chat import Notification
from pilothouse.store.database import Database
from pilothouse.store.gateway import unheard


class Unheard:
    def __init__(self, database: Database, publish: Callable[[str, object], None]) -> None:
        self._database = database
        self._publish = publish

    async def every(self) -> list[Notification]:
        return await self._database.run(unheard.every)

    async def heard(self, tag: str) -> None:
        with suppress(RefusedError):  # On a full disk it stays, and is shown once too often.
            if await self._database.run(partial(unheard.remove, tag=tag)):
                self._publish("sessions.catalog.watches.changed", {})
