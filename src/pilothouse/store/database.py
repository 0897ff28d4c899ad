"""One SQLite connection on one worker thread."""

import asyncio
import logging
import sqlite3
import sys
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing
from pathlib import Path
from typing import TypeVar

from pilothouse.errors import PilothouseError, Reason, RefusedError
from pilothouse.store.migrations import MIGRATIONS
from pilothouse.store.reserve import Reserve
from pilothouse.text import fold

log = logging.getLogger(__name__)
T = TypeVar("T")

_REPORT_EVERY_SECONDS = 60
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
_RESTORE = "Restore it from a backup, or move it aside to start with no chats."
_WRITABLE = "Make it and its folder writable, then try again."
_FIXES = {
    sqlite3.SQLITE_FULL: "Make room on its disk, then try again.",
    sqlite3.SQLITE_IOERR: "Its disk is full or failing. Make room there, then try again.",
    sqlite3.SQLITE_READONLY: _WRITABLE,
    sqlite3.SQLITE_CANTOPEN: _WRITABLE,
    sqlite3.SQLITE_BUSY: "Close the other program that has it open, then try again.",
}

_OLDEST_SQLITE = (3, 35)  # For RETURNING.


class Database:
    """Work runs, and its future resolves, in the order in which it was handed in."""

    def __init__(
        self, connection: sqlite3.Connection, worker: ThreadPoolExecutor, reserve: Reserve
    ) -> None:
        self._reserve = reserve
        self._connection = connection
        self._worker = worker
        self._durable: bool | None = None
        self._damage: str | None = None
        self._quiet_until = 0.0

    def run(
        self,
        work: Callable[[sqlite3.Connection], T],
        *,
        durable: bool = False,
        essential: bool = False,
        then: Callable[[], None] | None = None,
    ) -> asyncio.Future[T]:
        """Do some work as one transaction.

        Every commit survives a crash of this process. A durable one also survives a loss of
        power, and so does everything before it. `then` follows a commit, before any other work.

        Essential work is small, and succeeds on a full disk too, in room that was set aside.
        It may be tried several times, so it must change nothing but the database.
        """
        return asyncio.get_running_loop().run_in_executor(
            self._worker, self._run, work, durable, essential, then
        )

    async def secret(self, name: str) -> bytes:
        query = "SELECT value FROM secrets WHERE name = ?"
        return bytes(await self.run(lambda sql: sql.execute(query, (name,)).fetchone()[0]))

    async def shrink(self) -> None:
        """Give the room that deleted rows took back to the disk."""
        await self.run(lambda sql: sql.executescript("PRAGMA incremental_vacuum"))

    def _run(
        self,
        work: Callable[[sqlite3.Connection], T],
        durable: bool,
        essential: bool,
        then: Callable[[], None] | None,
    ) -> T:
        while True:
            try:
                result = self._transact(work, durable)
                break
            except sqlite3.DatabaseError as error:
                if not (essential and _code(error) in _NO_ROOM and self._reserve.release()):
                    raise self._refusal(error) from error
        if then:
            then()
        self._reserve.refill()
        return result

    def _transact(self, work: Callable[[sqlite3.Connection], T], durable: bool) -> T:
        if durable != self._durable:
            self._connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            self._durable = durable
        with self._connection:
            self._connection.execute("BEGIN")
            return work(self._connection)

    def _refusal(self, error: sqlite3.DatabaseError) -> RefusedError:
        if _code(error) in _DAMAGE and not self._damage:
            self._damage = (
                f"Pilothouse's database is damaged ({error}). Stop Pilothouse. {_RESTORE}"
            )
            self._quiet_until = 0
            self._stop_writing()
        fix = _FIXES.get(_code(error), "Check its disk, then try again.")
        message = self._damage or f"Pilothouse's database failed ({error}). {fix}"
        if time.monotonic() >= self._quiet_until:  # The log may be on the same full disk.
            self._quiet_until = time.monotonic() + _REPORT_EVERY_SECONDS
            log.error("%s", message)
        return RefusedError(Reason.STORAGE_FAILED, message)

    def _stop_writing(self) -> None:
        """More writes could ruin what can still be rescued."""
        self._connection.execute("PRAGMA query_only = ON")
        if sys.version_info >= (3, 12):
            self._connection.setconfig(sqlite3.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE)


def _code(error: sqlite3.DatabaseError) -> int:
    """Give SQLite's primary code. An error of Python's own has none."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


@asynccontextmanager
async def open_database(path: Path) -> AsyncIterator[Database]:
    # The worker is left first, so that all work handed in is done before the connection closes.
    with closing(_connect(path)) as connection, ThreadPoolExecutor(1, "sqlite") as worker:
        yield Database(connection, worker, Reserve(path.with_suffix(".reserve")))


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
            + _FIXES.get(_code(error), _RESTORE)
        ) from error
    return connection
