"""One SQLite connection on one worker thread."""

import asyncio
import logging
import sqlite3
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing
from pathlib import Path
from typing import TypeVar

from pilothouse.errors import PilothouseError, Reason, RefusedError
from pilothouse.store.migrations import MIGRATIONS
from pilothouse.text import fold

log = logging.getLogger(__name__)
T = TypeVar("T")

_OLDEST_SQLITE = (3, 35)  # For RETURNING.


class Database:
    """Work runs, and its future resolves, in the order in which it was handed in."""

    def __init__(self, connection: sqlite3.Connection, worker: ThreadPoolExecutor) -> None:
        self._connection = connection
        self._worker = worker
        self._durable: bool | None = None

    def run(
        self, work: Callable[[sqlite3.Connection], T], *, durable: bool = False
    ) -> asyncio.Future[T]:
        """Do some work as one transaction.

        Every commit survives a crash of this process. A durable one also survives a loss of
        power, and so does everything before it.
        """
        return asyncio.get_running_loop().run_in_executor(self._worker, self._run, work, durable)

    async def secret(self, name: str) -> bytes:
        query = "SELECT value FROM secrets WHERE name = ?"
        return bytes(await self.run(lambda sql: sql.execute(query, (name,)).fetchone()[0]))

    async def shrink(self) -> None:
        """Give the room that deleted rows took back to the disk."""
        await self.run(lambda sql: sql.executescript("PRAGMA incremental_vacuum"))

    def _run(self, work: Callable[[sqlite3.Connection], T], durable: bool) -> T:
        try:
            if durable != self._durable:
                self._connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                self._durable = durable
            with self._connection:
                self._connection.execute("BEGIN")
                return work(self._connection)
        except sqlite3.DatabaseError as error:
            message = f"The gateway's database failed ({error}). Check its disk, then try again."
            log.error("%s", message)
            raise RefusedError(Reason.STORAGE_FAILED, message) from error


@asynccontextmanager
async def open_database(path: Path) -> AsyncIterator[Database]:
    # The worker is left first, so that all work handed in is done before the connection closes.
    with closing(_connect(path)) as connection, ThreadPoolExecutor(1, "sqlite") as worker:
        yield Database(connection, worker)


def _connect(path: Path) -> sqlite3.Connection:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise PilothouseError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and Pilothouse needs 3.35 or later. "
            "Install it with another Python, as `uv tool install --managed-python` does."
        )
    path.touch(mode=0o600)
    try:
        connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > len(MIGRATIONS):
            raise PilothouseError(f"{path} was written by a newer Pilothouse. Upgrade to open it.")
        if not version:  # So that the room of deleted chats can be given back.
            connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
        connection.execute("PRAGMA journal_mode = WAL")
        connection.create_function("fold", 1, fold, deterministic=True)
        for number, script in enumerate(MIGRATIONS[version:], start=version + 1):
            connection.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT;")
        # Only now, since a migration that rebuilds a table would delete all that refers to it.
        connection.execute("PRAGMA foreign_keys = ON")
    except sqlite3.DatabaseError as error:
        raise PilothouseError(
            f"Cannot open {path} ({error}). It is left as it was. "
            "Restore it from a backup, or move it aside to start with no chats."
        ) from error
    return connection
