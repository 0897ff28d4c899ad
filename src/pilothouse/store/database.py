"""One SQLite connection on one worker thread."""

import asyncio
import logging
import math
import sqlite3
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from pathlib import Path
from typing import TypeVar

from pilothouse.errors import PilothouseError, Reason, RefusedError
from pilothouse.store import files
from pilothouse.store.migrations import MIGRATIONS
from pilothouse.store.reserve import Reserve
from pilothouse.text import fold

log = logging.getLogger(__name__)
T = TypeVar("T")

RESTORE = (
    "Restore it from a backup with `pilothouse restore FOLDER`, "
    "or move it aside to start with no chats."
)

_REPORT_EVERY_SECONDS = 60
_RECHECK_SECONDS = 5
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
_FULL = "The disk of Pilothouse's database is full. Make room there, then try again."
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

    def __init__(self, path: Path) -> None:
        self._path = path
        self._connection = connect(path)
        self._files = files.OpenFiles(path.resolve())
        self._reserve = Reserve(path.with_suffix(".reserve"))
        self._worker = ThreadPoolExecutor(1, "sqlite")
        self._settings: dict[str, str] = {}
        self._is_damaged = False
        self._quiet_until = 0.0
        self._recheck_at = math.inf
        self._failure: str | None = None
        """Why nothing more is written until a restart."""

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

    async def problem(self) -> str | None:
        """Say why writes are refused, if they are."""
        with suppress(RefusedError):
            await self.run(lambda _: None)
        return self._failure or (_FULL if self._reserve.in_use else None)

    async def secret(self, name: str) -> bytes:
        query = "SELECT value FROM secrets WHERE name = ?"
        return bytes(await self.run(lambda sql: sql.execute(query, (name,)).fetchone()[0]))

    async def shrink(self) -> None:
        """Give the room that deleted rows took back to the disk."""
        await self.run(lambda sql: sql.executescript("PRAGMA incremental_vacuum"))

    def close(self) -> None:
        self._worker.shutdown()  # All work that was handed in is done first.
        self._check_files(recheck=self._recheck_at < math.inf)
        if self._is_damaged:
            _close_without_merging(self._connection, self._path)
        else:
            self._connection.close()

    def _run(
        self,
        work: Callable[[sqlite3.Connection], T],
        durable: bool,
        essential: bool,
        then: Callable[[], None] | None,
    ) -> T:
        self._check_files(recheck=self._recheck_at <= time.monotonic())
        self._reserve.refill()
        while True:
            try:
                result = self._transact(work, durable, essential)
                break
            except sqlite3.DatabaseError as error:
                if not (essential and _code(error) in _NO_ROOM and self._reserve.release()):
                    raise self._refusal(error) from error
        if then:
            then()
        return result

    def _transact(
        self, work: Callable[[sqlite3.Connection], T], durable: bool, essential: bool
    ) -> T:
        # Other work must not use up the room that was released for essential work.
        may_write = not self._failure and (essential or not self._reserve.in_use)
        self._set("query_only", "OFF" if may_write else "ON")
        self._set("synchronous", "FULL" if durable else "NORMAL")
        try:
            with self._connection:
                self._connection.execute("BEGIN")
                return work(self._connection)
        finally:
            if not self._failure and not self._files.are_in_place():
                raise RefusedError(Reason.STORAGE_FAILED, self._rescue())

    def _set(self, pragma: str, value: str) -> None:
        if self._settings.get(pragma) != value:
            self._connection.execute(f"PRAGMA {pragma} = {value}")
            self._settings[pragma] = value

    def _check_files(self, *, recheck: bool) -> None:
        """A check or a rescue that the disk cut short is done again."""
        if not recheck and (self._failure or not self._files.were_touched()):
            return
        self._recheck_at = math.inf
        if not self._files.are_in_place():
            self._rescue()
            return
        try:  # Another program wrote there: through SQLite, or by copying over a file.
            self._connection.execute("PRAGMA shrink_memory")
            files.require_intact(self._connection)
            # The log may hide that the file was emptied, and the next start would then drop it.
            self._connection.execute("PRAGMA wal_checkpoint")
        except sqlite3.DatabaseError as error:
            if _code(error) in _FIXES:
                self._recheck_at = time.monotonic() + _RECHECK_SECONDS
            else:
                self._note_damage(error)

    def _rescue(self) -> str:
        try:
            saved = self._files.rescue(self._connection)
            outcome = f"All that it held is saved in {saved}. Restart Pilothouse."
        except (sqlite3.Error, OSError) as error:
            self._recheck_at = time.monotonic() + _RECHECK_SECONDS
            outcome = (
                f"It could not be saved yet ({error}), and only this process has it. "
                "Make room on its disk first, and only then restart Pilothouse."
            )
        return self._fail(f"Pilothouse's database was deleted or replaced while in use. {outcome}")

    def _note_damage(self, error: sqlite3.DatabaseError) -> None:
        """More writes could ruin what can still be rescued."""
        self._is_damaged, self._recheck_at = True, math.inf
        self._fail(f"Pilothouse's database is damaged ({error}). Stop Pilothouse. {RESTORE}")

    def _fail(self, message: str) -> str:
        if message != self._failure:
            self._failure, self._quiet_until = message, 0
        self._report(message)
        return message

    def _refusal(self, error: sqlite3.DatabaseError) -> RefusedError:
        if _code(error) in _DAMAGE and not self._failure:
            self._note_damage(error)
        fix = _FIXES.get(_code(error), "Check its disk, then try again.")
        message = f"Pilothouse's database failed ({error}). {fix}"
        if self._reserve.in_use and _code(error) == sqlite3.SQLITE_READONLY:
            message = _FULL
        self._report(message := self._failure or message)
        return RefusedError(Reason.STORAGE_FAILED, message)

    def _report(self, message: str) -> None:
        if time.monotonic() >= self._quiet_until:  # The log may be on the same full disk.
            self._quiet_until = time.monotonic() + _REPORT_EVERY_SECONDS
            log.error("%s", message)


def _code(error: sqlite3.DatabaseError) -> int:
    """Give SQLite's primary code. An error of Python's own has none."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


@asynccontextmanager
async def open_database(path: Path) -> AsyncIterator[Database]:
    with closing(Database(path)) as database:
        yield database


def connect(path: Path) -> sqlite3.Connection:
    """Open a database in the newest format, which it is made or migrated to."""
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise PilothouseError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and Pilothouse needs 3.35 or later. "
            "Install it with another Python, as `uv tool install --managed-python` does."
        )
    if not path.exists():
        path.touch(mode=0o600)
    try:
        with ExitStack() as on_failure:
            connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            on_failure.callback(_close_without_merging, connection, path)
            _prepare(connection, format_of(connection, path))
            on_failure.pop_all()
    except sqlite3.DatabaseError as error:
        raise PilothouseError(
            f"Cannot open {path} ({error}). It is left as it was. "
            + _FIXES.get(_code(error), RESTORE)
        ) from error
    return connection


def format_of(sql: sqlite3.Connection, path: Path) -> int:
    version = int(sql.execute("PRAGMA user_version").fetchone()[0])
    if version > len(MIGRATIONS):
        raise PilothouseError(f"{path} was written by a newer Pilothouse. Upgrade to open it.")
    return version


def _prepare(connection: sqlite3.Connection, version: int) -> None:
    if not version:  # So that the room of deleted chats can be given back.
        connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
    connection.execute("PRAGMA journal_mode = WAL")
    connection.create_function("fold", 1, fold, deterministic=True)
    for number, script in enumerate(MIGRATIONS[version:], start=version + 1):
        connection.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT;")
    # Only now, since a migration that rebuilds a table would delete all that refers to it.
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA schema_version")  # The first read makes the log, if there is none.


def _close_without_merging(connection: sqlite3.Connection, path: Path) -> None:
    """The last connection to close merges the log into the file, unless it can only read.

    Python 3.12 has an option for this, and 3.11 has not.
    """
    with ExitStack() as stack:
        with suppress(sqlite3.Error):
            reader = stack.enter_context(closing(files.read_only(path)))
            reader.execute("PRAGMA schema_version")
        connection.close()
