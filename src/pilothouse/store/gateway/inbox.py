"""The gateway's queries on waiting requests. Each runs inside the caller's transaction."""

from sqlite3 import Connection

import msgspec

from pilothouse.protocol.requests import Approval, Question

_decode = msgspec.json.Decoder(Approval | Question).decode


def add(sql: Connection, host_id: str, request: Approval | Question) -> bool:
    """Say whether its id was free."""
    row = request.id, host_id, request.request.session_key, msgspec.json.encode(request)
    query = "INSERT OR IGNORE INTO requests (id, host_id, chat_key, body) VALUES (?, ?, ?, ?)"
    return sql.execute(query, row).rowcount > 0


def take(sql: Connection, host_id: str, request_id: str) -> Approval | Question | None:
    query = "DELETE FROM requests WHERE id = ? AND host_id = ? RETURNING body"
    row = sql.execute(query, (request_id, host_id)).fetchone()
    return _decode(row[0]) if row else None


def get(sql: Connection, request_id: str) -> Approval | Question | None:
    row = sql.execute("SELECT body FROM requests WHERE id = ?", (request_id,)).fetchone()
    return _decode(row[0]) if row else None


def waiting(sql: Connection, host_id: str | None = None) -> list[Approval | Question]:
    query = "SELECT body FROM requests WHERE host_id = coalesce(?, host_id) ORDER BY rowid"
    return [_decode(body) for (body,) in sql.execute(query, (host_id,))]
