"""The vectors of each thread's texts. They are in SQLite in the index's folder, and go with it."""

import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from pilothouse.search.ledger import IndexedThread

FILE_NAME = "meaning.db"

_SCHEMA = """
    PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS threads (
        key TEXT PRIMARY KEY,
        stamp INTEGER NOT NULL,
        model TEXT NOT NULL,
        version TEXT,
        body BLOB NOT NULL
    );
    CREATE INDEX IF NOT EXISTS heads ON threads (key, stamp, model, version);
"""


class Source(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """The text that a vector is of."""

    pointer: bytes
    """A `schema.Pointer`, as the index has it."""
    is_inherited: bool
    name: str | None = None
    """The text itself, if it is a title."""


class Body(msgspec.Struct, array_like=True):
    sources: list[Source] = []
    vectors: bytes = b""
    """One after another, in the order of the sources."""

    def by_source(self) -> dict[Source, bytes]:
        width = len(self.vectors) // max(len(self.sources), 1)
        return {s: self.vectors[n * width : (n + 1) * width] for n, s in enumerate(self.sources)}


class Head(NamedTuple):
    stamp: int
    """It is drawn anew whenever the body is written."""
    model: str
    version: str | None
    """That of the thread, once every text of it has been embedded."""


def key_of(thread: IndexedThread) -> str:
    """A thread's number will not do, since it changes when the index is purged."""
    return f"{thread.home_id} {thread.thread_id}"


def version_of(thread: IndexedThread) -> str:
    return f"{thread.file.size} {thread.file.modified_ns} {thread.texts} {thread.name}"


class Vectors:
    """A change lasts once `commit` is called. Anything may raise `sqlite3.Error`."""

    def __init__(self, folder: Path) -> None:
        self._sql = sqlite3.connect(folder / FILE_NAME, timeout=30)
        self._sql.executescript(_SCHEMA)

    def close(self) -> None:
        self._sql.close()

    def commit(self) -> None:
        self._sql.commit()

    def heads(self) -> dict[str, Head]:
        rows = self._sql.execute("SELECT key, stamp, model, version FROM threads")
        return {key: Head(*head) for key, *head in rows}

    def body(self, key: str) -> Body:
        row = self._sql.execute("SELECT body FROM threads WHERE key = ?", [key]).fetchone()
        return msgspec.msgpack.decode(row[0], type=Body) if row else Body()

    def put(self, key: str, model: str, version: str | None, vectors: dict[Source, bytes]) -> None:
        body = msgspec.msgpack.encode(Body(list(vectors), b"".join(vectors.values())))
        values = key, model, version, body
        self._sql.execute("INSERT OR REPLACE INTO threads VALUES (?, random(), ?, ?, ?)", values)

    def remove(self, key: str) -> None:
        self._sql.execute("DELETE FROM threads WHERE key = ?", [key])


def erase(search_folder: Path) -> None:
    for file in search_folder.glob(f"*/{FILE_NAME}*"):
        with suppress(OSError):
            file.unlink()
