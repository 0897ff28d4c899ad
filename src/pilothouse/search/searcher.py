"""One host's search: it has the index brought up to date, and then asks it."""

import asyncio
import shutil
import sqlite3
import threading
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from pilothouse.agents.records import Records
from pilothouse.errors import RefusedError
from pilothouse.protocol.catalog import ThreadRef
from pilothouse.protocol.search import Hit, IndexProgress
from pilothouse.search.query import Query
from pilothouse.search.results import Result, TokenRow
from pilothouse.search.updater import Updater
from pilothouse.tasks import Tasks

if TYPE_CHECKING:
    from pilothouse.search.reader import Reader

T = TypeVar("T")

_VERSION = "4"  # Raise it when what is indexed changes, and every index is built again.
_FIRST_LOOK_SECONDS = 30  # Our start, and the first page, have the processor to themselves.
_LOOK_EVERY_SECONDS = 600  # So that a deleted thread's words go even if nobody searches.


class Searcher:
    """`homes` gives each home's records by its id, or refuses if the host may not be searched."""

    def __init__(
        self, folder: Path, homes: Callable[[], Awaitable[Mapping[str, Records]]], tasks: Tasks
    ) -> None:
        self.folder = folder / _VERSION
        self._homes = homes
        self.updater = Updater(self.folder, tasks)
        self._reader: Reader | None = None
        self._read_revision = 0
        self._one_at_a_time = asyncio.Lock()
        self._reading = threading.Lock()  # A thread goes on when its caller is cancelled.

    async def keep_current(self) -> None:
        await asyncio.sleep(_FIRST_LOOK_SECONDS)
        while True:
            await self.look_now()
            await asyncio.sleep(_LOOK_EVERY_SECONDS)

    async def look_now(self) -> None:
        with suppress(RefusedError):
            await self.updater.catch_up(await self._homes(), now=True)
            if self._reader:  # It must let go of the files that the index has dropped.
                await self._ask(lambda reader, homes: None, None)

    async def erase(self) -> None:
        await self.updater.stop()
        async with self._one_at_a_time:
            self._reader = None
            with suppress(FileNotFoundError):
                for version in list(self.folder.parent.iterdir()):
                    await asyncio.to_thread(shutil.rmtree, version, ignore_errors=True)

    async def find(
        self, query: Query, offset: int, limit: int
    ) -> tuple[IndexProgress | None, tuple[list[Result], bool]]:
        return await self._ask(lambda r, homes: r.find(homes, query, offset, limit), ([], False))

    async def matches(self, query: Query, thread: ThreadRef) -> list[Hit] | None:
        home_id, thread_id = thread.home_id, thread.thread_id
        return (
            await self._ask(lambda r, homes: r.matches(homes, query, home_id, thread_id), None)
        )[1]

    async def tokens(
        self, since: float, until: float
    ) -> tuple[IndexProgress | None, list[TokenRow]]:
        return await self._ask(lambda reader, homes: reader.tokens(since, until), [])

    async def _ask(
        self, ask: "Callable[[Reader, Mapping[str, Records]], T]", otherwise: T
    ) -> tuple[IndexProgress | None, T]:
        """Give the progress too, unless the index is complete."""
        for anew in (False, False, True):  # An error may pass, and a new index takes long.
            homes = await self._homes()  # Each time, since the index may have been erased for good.
            progress = await self.updater.catch_up(homes, anew=anew)
            async with self._one_at_a_time:
                with suppress(_UnreadableError):
                    return progress, await asyncio.to_thread(self._answer, ask, homes)
            if progress and (progress.fault or not progress.done):  # It has yet to be made.
                break
        return progress or IndexProgress(0, 0, "The index cannot be read. Try again."), otherwise

    def _answer(
        self, ask: "Callable[[Reader, Mapping[str, Records]], T]", homes: Mapping[str, Records]
    ) -> T:
        from pilothouse.search import reader, schema  # They would slow our start.

        with self._reading:
            revision = self.updater.revision
            try:
                if self._reader is None:
                    self._reader = reader.Reader(self.folder)
                elif revision != self._read_revision:
                    self._reader.refresh()
                self._read_revision = revision
                return ask(self._reader, homes)
            except BaseException as error:
                if not (schema.is_damage(error) or isinstance(error, OSError | sqlite3.Error)):
                    raise
                self._reader = None
                raise _UnreadableError from error


class _UnreadableError(Exception):
    pass
