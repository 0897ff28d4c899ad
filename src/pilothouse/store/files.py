"""A SQLite database as files: reading and copying one, and noticing what others do to it."""

import shutil
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple


def log_of(database: Path) -> Path:
    return database.with_name(f"{database.name}-wal")


def side_files(database: Path) -> list[Path]:
    return [log_of(database), database.with_name(f"{database.name}-shm")]


def read_only(database: Path) -> sqlite3.Connection:
    # With no log beside it nobody has it open, and even a reader would leave a log behind.
    database = database.resolve()
    mode = "mode=ro" if log_of(database).exists() else "mode=ro&immutable=1"
    return sqlite3.connect(f"{database.as_uri()}?{mode}", uri=True)


def copy(source: sqlite3.Connection, target: Path) -> None:
    """The bytes of a database that is in use are not a database, so SQLite makes the copy."""
    target.touch(mode=0o600)
    with closing(sqlite3.connect(target)) as new:
        source.backup(new)


def require_intact(sql: sqlite3.Connection) -> None:
    if sql.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
        raise sqlite3.DatabaseError("it fails SQLite's integrity check")


def new_place_aside(database: Path) -> Path:
    """Make a folder in which to keep a database that another one replaces."""
    (parent := database.with_name("replaced")).mkdir(mode=0o700, exist_ok=True)
    return Path(tempfile.mkdtemp(dir=parent, prefix=time.strftime("%Y%m%d-%H%M%S-")))


class Stamp(NamedTuple):
    identity: tuple[int, int]
    size: int
    modified: int


class Stamps(NamedTuple):
    """The state of a database's two files. One that is missing has None."""

    main: Stamp | None
    log: Stamp | None

    @property
    def identities(self) -> list[tuple[int, int] | None]:
        return [stamp and stamp.identity for stamp in self]


class OpenFiles:
    """SQLite goes on writing to files that were deleted or replaced, and reports success."""

    def __init__(self, database: Path) -> None:
        self._database = database
        self._log = log_of(database)
        self._seen = self._look()

    def were_touched(self) -> bool:
        """Say whether anything has changed them since `are_in_place` last looked."""
        return self._look() != self._seen

    def are_in_place(self) -> bool:
        if (now := self._look()).identities != self._seen.identities:
            return False
        self._seen = now
        return True

    def rescue(self, sql: sqlite3.Connection) -> Path:
        """Save all that a connection holds: where it was, unless another file is there now."""
        (main, log), (our_main, our_log) = self._look().identities, self._seen.identities
        is_taken = main not in (None, our_main)
        if is_taken and log == our_log:  # First, since our log would ruin that file.
            self._remove_side_files()
        self._database.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        saved = new_place_aside(self._database) / self._database.name
        try:
            copy(sql, saved)
        except (sqlite3.Error, OSError):
            shutil.rmtree(saved.parent)  # Half a copy would take the room that the next try needs.
            raise
        if is_taken:
            return saved
        self._remove_side_files()
        saved.replace(self._database)
        saved.parent.rmdir()
        return self._database

    def _remove_side_files(self) -> None:
        for file in side_files(self._database):
            file.unlink(missing_ok=True)

    def _look(self) -> Stamps:
        return Stamps(_stamp(self._database), _stamp(self._log))


def _stamp(file: Path) -> Stamp | None:
    try:
        stat = file.stat()
    except OSError:
        return None
    return Stamp((stat.st_dev, stat.st_ino), stat.st_size, stat.st_mtime_ns)
