"""The audit log. An action is written before it is carried out, and its outcome after."""

import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass, field
from functools import partial
from sqlite3 import Connection
from typing import NamedTuple

from pilothouse.errors import RefusedError
from pilothouse.protocol.audit import DONE, UNKNOWN, AuditEntries, AuditEntry
from pilothouse.protocol.chat import Chat, now_ms
from pilothouse.protocol.methods import AUDIT_WORDING
from pilothouse.protocol.shape import KIB
from pilothouse.store.backlog import Backlog
from pilothouse.store.database import Database
from pilothouse.store.gateway import chats, host_labels
from pilothouse.text import cut, one_line

MOST_ENTRIES = 200_000
MAX_SUBJECT_BYTES = 4 * KIB

_LONGEST_TITLE = 200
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
    "device_id",
    "host_label",
    "title",
    "subject",
    "cwd",
]


@dataclass
class Record:
    """The host's label, and the title if there is a chat, are filled in when it is stored."""

    actor: str
    action: str
    host_id: str | None = None
    thread_id: str | None = None
    source_thread_id: str | None = None
    session_key: str | None = None
    detail: str | None = None
    device_id: str | None = None
    title: str | None = None
    subject: str | None = None
    cwd: str | None = None
    at_ms: int = field(default_factory=now_ms)
    outcome: str = UNKNOWN

    def place_in(self, chat: Chat) -> None:
        """An action that names a thread of its own is about that one, and not the chat's."""
        self.session_key = chat.key
        if not self.thread_id:
            self.thread_id, self.source_thread_id = chat.thread_id, chat.original_id


class Query(NamedTuple):
    limit: int
    host_id: str | None
    thread: str | None
    since: int | None
    until: int | None
    before: int | None


def add(sql: Connection, record: Record, reference: str | None = None) -> None:
    """A second record with the same `reference` only brings what the action's end has shown."""
    chat = chats.get(sql, record.session_key or "", prompt_titles=True)
    title = record.title or (chat.display_name if chat else None)
    row = asdict(record) | {
        "reference": reference,
        "host_label": host_labels.get(sql, record.host_id),
        "title": title and one_line(title)[:_LONGEST_TITLE],
        "subject": _fitted(record.subject),
        "cwd": _fitted(record.cwd),
    }
    update = """UPDATE audit
        SET outcome = :outcome, session_key = :session_key, detail = :detail,
            title = coalesce(title, :title)
        WHERE reference = :reference"""
    if sql.execute(update, row).rowcount:
        return
    (row_id,) = sql.execute(
        f"""INSERT INTO audit (reference, {", ".join(_COLUMNS)})
        VALUES (:reference, :{", :".join(_COLUMNS)}) RETURNING id""",
        row,
    ).fetchone()
    sql.execute("DELETE FROM audit WHERE id <= ?", (row_id - MOST_ENTRIES,))


def granter(
    sql: Connection, chat_key: str, subject: str, cwd: str | None
) -> tuple[str, str | None]:
    """Give the name and the device of whoever allowed this in a chat for good."""
    row = sql.execute(
        """SELECT actor, device_id FROM audit
        WHERE detail = 'allow-always' AND outcome IN (?, ?)
          AND session_key = ? AND subject = ? AND cwd IS ?
        ORDER BY id DESC""",
        (DONE, UNKNOWN, chat_key, _fitted(subject), _fitted(cwd)),
    ).fetchone()
    return (row[0], row[1]) if row else ("an earlier answer", None)


def page(sql: Connection, query: Query) -> AuditEntries:
    def matches(column: str) -> str:
        return f"instr({column}, :thread) = 1 OR substr({column}, -length(:thread)) = :thread"

    rows = sql.execute(
        f"""SELECT id, {", ".join(_COLUMNS)} FROM audit
        WHERE id < coalesce(:before, 1e18)
          AND (:host_id IS NULL OR host_id = :host_id OR host_id IN (
            SELECT host_id FROM host_labels WHERE fold(label) = fold(:host_id)
          ))
          AND at_ms BETWEEN coalesce(:since, 0) AND coalesce(:until, 1e18)
          AND (:thread IS NULL OR {matches("thread_id")} OR {matches("source_thread_id")})
        ORDER BY id DESC LIMIT :limit + 1""",
        query._asdict(),
    ).fetchall()
    names = ["id", *_COLUMNS]
    entries = [AuditEntry(**dict(zip(names, row, strict=True))) for row in rows[: query.limit]]
    for entry in entries:
        entry.summary = _summary(entry.action, entry.detail)
        entry.host_label = entry.host_label or host_labels.get(sql, entry.host_id)
    return AuditEntries(entries, entries[-1].id if len(rows) > query.limit else None)


def _summary(action: str, detail: str | None) -> str:
    if whole := AUDIT_WORDING.get(f"{action} {detail}"):
        return whole
    words = " ".join(filter(None, [AUDIT_WORDING.get(action, action), detail]))
    return words[:1].upper() + words[1:]


def _fitted(text: str | None) -> str | None:
    return cut(text, MAX_SUBJECT_BYTES) if text else None


class AuditLog:
    def __init__(self, database: Database, backlog: Backlog) -> None:
        self._database = database
        self._backlog = backlog

    async def page(self, query: Query) -> AuditEntries:
        await self._backlog.try_flush()
        return await self._database.run(lambda sql: page(sql, query))

    @asynccontextmanager
    async def recording(self, record: Record, *, essential: bool = False) -> AsyncIterator[Record]:
        """Record what the block does. It may fill in `session_key`, `detail` and `title`.

        What cannot be recorded is not done, unless it is essential: then its record waits for room.
        """
        store = partial(add, record=record, reference=uuid.uuid4().hex)
        if essential:
            await self._backlog.write(store)
        else:
            await self._backlog.flush()
            await self._database.run(store)
        try:
            yield record
            record.outcome = DONE
        except RefusedError as error:
            record.outcome = UNKNOWN if error.details.get("mayHaveHappened") else error.reason
            raise
        finally:
            await self._backlog.write(store)
