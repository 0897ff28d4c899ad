"""The gateway's queries on waiting requests. Each runs inside the caller's transaction."""

from sqlite3 import Connection

import msgspec

from pilothouse.protocol.requests import Approval, Question

_decode = msgspec.json.Decoder(Approval | Question).decode


def add(sql: Connection, chat_key: str, request: Approval | Question) -> bool:
    """Say whether its id was free."""
    row = request.id, chat_key, msgspec.json.encode(request)
    return sql.execute("INSERT OR IGNORE INTO requests VALUES (?, ?, ?)", row).rowcount > 0


def take(sql: Connection, chat_key: str, request_id: str) -> Approval | Question | None:
    query = "DELETE FROM requests WHERE id = ? AND chat_key = ? RETURNING body"
    row = sql.execute(query, (request_id, chat_key)).fetchone()
    return _decode(row[0]) if row else None


def waiting(sql: Connection, host_id: str | None = None) -> list[Approval | Question]:
    rows = sql.execute(
        """SELECT body FROM requests JOIN chats ON key = chat_key
        WHERE host_id = coalesce(?, host_id) ORDER BY requests.rowid""",
        (host_id,),
    )
    return [_decode(body) for (body,) in rows]


def chat_of(sql: Connection, request_id: str) -> str | None:
    row = sql.execute("SELECT chat_key FROM requests WHERE id = ?", (request_id,)).fetchone()
    return str(row[0]) if row else None
