"""The audit log. An action is written before it is carried out, and its outcome after."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict, dataclass, field
from sqlite3 import Connection
from typing import NamedTuple

from pilothouse.errors import RefusedError
from pilothouse.protocol.audit import DONE, UNKNOWN, AuditEntries, AuditEntry
from pilothouse.protocol.chat import now_ms
from pilothouse.store.database import Database

MOST_ENTRIES = 200_000

_COLUMNS = [
    "at_ms",
    "actor",
    "action",
    "outcome",
    "host_id",
    "thread_id",
    "source_thread_id",
    "session_key",
    "detail",
]


@dataclass
class Record:
    actor: str
    action: str
    host_id: str | None = None
    thread_id: str | None = None
    source_thread_id: str | None = None
    session_key: str | None = None
    detail: str | None = None
    at_ms: int = field(default_factory=now_ms)
    outcome: str = UNKNOWN


class Query(NamedTuple):
    limit: int
    host_id: str | None
    thread: str | None
    since: int | None
    until: int | None
    before: int | None


def add(sql: Connection, record: Record, reference: str | None = None) -> int:
    """A second record with the same `reference` only brings the outcome."""
    query = "UPDATE audit SET outcome = ? WHERE reference = ? RETURNING id"
    if reference and (known := sql.execute(query, (record.outcome, reference)).fetchone()):
        return int(known[0])
    (row_id,) = sql.execute(
        f"""INSERT INTO audit (reference, {", ".join(_COLUMNS)})
        VALUES (:reference, :{", :".join(_COLUMNS)}) RETURNING id""",
        asdict(record) | {"reference": reference},
    ).fetchone()
    sql.execute("DELETE FROM audit WHERE id <= ?", (row_id - MOST_ENTRIES,))
    return int(row_id)


def page(sql: Connection, query: Query) -> AuditEntries:
    def matches(column: str) -> str:
        return f"instr({column}, :thread) = 1 OR substr({column}, -length(:thread)) = :thread"

    rows = sql.execute(
        f"""SELECT id, {", ".join(_COLUMNS)} FROM audit
        WHERE id < coalesce(:before, 1e18) AND (:host_id IS NULL OR host_id = :host_id)
          AND at_ms BETWEEN coalesce(:since, 0) AND coalesce(:until, 1e18)
          AND (:thread IS NULL OR {matches("thread_id")} OR {matches("source_thread_id")})
        ORDER BY id DESC LIMIT :limit + 1""",
        query._asdict(),
    ).fetchall()
    names = ["id", *_COLUMNS]
    entries = [AuditEntry(**dict(zip(names, row, strict=True))) for row in rows[: query.limit]]
    return AuditEntries(entries, entries[-1].id if len(rows) > query.limit else None)


class AuditLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def page(self, query: Query) -> AuditEntries:
        return await self._database.run(lambda sql: page(sql, query))

    @asynccontextmanager
    async def recording(self, record: Record) -> AsyncIterator[Record]:
        """What cannot be recorded is not done. The block may fill in `session_key`."""
        row_id = await self._database.run(lambda sql: add(sql, record))
        try:
            yield record
            record.outcome = DONE
        except RefusedError as error:
            record.outcome = UNKNOWN if error.details.get("mayHaveHappened") else error.reason
            raise
        finally:
            query = "UPDATE audit SET outcome = ?, session_key = ? WHERE id = ?"
            with suppress(RefusedError):
                ending = record.outcome, record.session_key, row_id
                await self._database.run(lambda sql: sql.execute(query, ending))
