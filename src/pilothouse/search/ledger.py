"""What the index knows of each thread, how far it has read each, and their tokens. In SQLite."""

import hashlib
import secrets
import sqlite3
import zlib
from collections.abc import Iterator
from pathlib import Path

import msgspec

from pilothouse.agents.records import About, ThreadFile, Tokens

_QUARTER_HOUR = 900  # Every time zone's days begin at a whole one.
_SCHEMA = """
    CREATE TABLE state (body BLOB NOT NULL);
    CREATE TABLE threads (
        number INTEGER PRIMARY KEY,
        commit_number INTEGER NOT NULL,
        body BLOB NOT NULL,
        checkpoint BLOB
    );
    CREATE INDEX threads_by_commit ON threads (commit_number);
    CREATE TABLE tokens (
        thread INTEGER NOT NULL,
        at INTEGER NOT NULL,
        model TEXT NOT NULL,
        input INTEGER NOT NULL,
        cached_input INTEGER NOT NULL,
        output INTEGER NOT NULL,
        PRIMARY KEY (thread, at, model)
    ) WITHOUT ROWID;
    CREATE TABLE calls (
        id BLOB NOT NULL,
        thread INTEGER NOT NULL,
        rank INTEGER NOT NULL,
        at INTEGER NOT NULL,
        model TEXT NOT NULL,
        input INTEGER NOT NULL,
        cached_input INTEGER NOT NULL,
        output INTEGER NOT NULL,
        PRIMARY KEY (id, thread)
    ) WITHOUT ROWID;
    CREATE INDEX calls_by_thread ON calls (thread);
"""
# Beside `min`, SQLite takes the other columns from the row that has the least.
_TOKENS = """
    SELECT * FROM tokens WHERE at >= ?1 AND at < ?2
    UNION ALL
    SELECT thread, at, model, sum(input), sum(cached_input), sum(output)
    FROM (SELECT *, min(rank) FROM calls GROUP BY id)
    WHERE at >= ?1 AND at < ?2 GROUP BY thread, at, model
"""


class IndexedThread(msgspec.Struct, gc=False, array_like=True):
    number: int
    home_id: str
    file: ThreadFile
    about: About
    is_whole: bool = False
    """All of the file, as it was at that size, has been read."""
    name: str | None = None
    prompt_title: str | None = None
    active_at: int = 0
    models: tuple[str, ...] = ()
    """The last used comes last."""
    texts: int = 0
    has_inherited: bool = False

    @property
    def thread_id(self) -> str:
        return self.file.thread_id

    @property
    def title(self) -> str | None:
        return self.name or self.prompt_title

    @property
    def is_named(self) -> bool:
        return bool(self.name)


class State(msgspec.Struct):
    build: str
    """It differs each time that the index is begun anew."""
    commit_number: int = 0
    last_thread_number: int = 0
    was_complete: bool = False
    purged_at: float = 0
    purge_below: int = 0
    """A thread whose number is lower is to be indexed again, so that old segments go."""
    has_deleted_text: bool = False


_THREAD = msgspec.msgpack.Decoder(IndexedThread)


class Ledger:
    """A change lasts once `commit` is called. Anything may raise `sqlite3.Error`."""

    def __init__(self, folder: Path, *, create: bool = False) -> None:
        address = f"{(folder / 'threads.db').as_uri()}?mode={'rwc' if create else 'rw'}"
        self._sql = sqlite3.connect(address, uri=True, timeout=30)
        self._sql.execute("PRAGMA secure_delete = ON")
        if create:
            self._sql.executescript(_SCHEMA)
            self._sql.execute("INSERT INTO state VALUES (x'')")
            self.commit(State(secrets.token_hex(8)))

    def close(self) -> None:
        self._sql.close()

    def commit(self, state: State) -> None:
        self._sql.execute("UPDATE state SET body = ?", (msgspec.json.encode(state),))
        self._sql.commit()

    def state(self) -> State:
        (body,) = self._sql.execute("SELECT body FROM state").fetchone() or [b""]
        return msgspec.json.decode(body, type=State)

    def numbers(self) -> set[int]:
        return {number for (number,) in self._sql.execute("SELECT number FROM threads")}

    def threads(self, after_commit: int = -1) -> Iterator[IndexedThread]:
        rows = self._sql.execute("SELECT body FROM threads WHERE commit_number > ?", [after_commit])
        return (_THREAD.decode(body) for (body,) in rows)

    def checkpoint(self, number: int) -> bytes | None:
        row = self._sql.execute("SELECT checkpoint FROM threads WHERE number = ?", [number])
        return next((checkpoint for (checkpoint,) in row), None)

    def put(self, thread: IndexedThread, checkpoint: bytes | None, commit_number: int) -> None:
        values = thread.number, commit_number, msgspec.msgpack.encode(thread), checkpoint
        self._sql.execute("INSERT OR REPLACE INTO threads VALUES (?, ?, ?, ?)", values)

    def remove(self, number: int) -> None:
        self._sql.execute("DELETE FROM threads WHERE number = ?", [number])
        self._sql.execute("DELETE FROM tokens WHERE thread = ?", [number])
        self._sql.execute("DELETE FROM calls WHERE thread = ?", [number])

    def add_tokens(self, thread: IndexedThread, used: Tokens) -> None:
        at = used.at - used.at % _QUARTER_HOUR
        counts = at, used.model, used.input, used.cached_input, used.output
        if used.call_id:
            id_ = hashlib.blake2b(used.call_id.encode(), digest_size=8).digest()
            self._sql.execute(
                "INSERT OR REPLACE INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (id_, thread.number, _rank(thread, used), *counts),
            )
        else:
            self._sql.execute(
                """INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
                input = input + ?4, cached_input = cached_input + ?5, output = output + ?6""",
                (thread.number, *counts),
            )

    def tokens(self, since: float, until: float) -> list[tuple[int, int, str, int, int, int]]:
        return self._sql.execute(_TOKENS, (since, until)).fetchall()


def _rank(thread: IndexedThread, used: Tokens) -> int:
    """Of the threads that have a call, it counts for the one whose rank is the least.

    A sub-agent's copies are not marked. Between equals the id decides, so that machines that have
    the same files agree, in whatever order they read them.
    """
    doubt = 2 * used.is_inherited + bool(thread.about.parent_id)
    return doubt << 32 | zlib.crc32(thread.thread_id.encode())
