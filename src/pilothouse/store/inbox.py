"""The gateway's queries on waiting requests. Each runs inside the caller's transaction."""

from sqlite3 import Connection

import msgspec

from pilothouse.protocol.requests import Approval, Question

_decode = msgspec.json.Decoder(Approval | Question).decode


def add(sql: Connection, chat_key: str, request: Approval | Question) -> None:
    sql.execute(
        "INSERT INTO requests VALUES (?, ?, ?)",
        (request.id, chat_key, msgspec.json.encode(request)),
    )


def take(sql: Connection, request_id: str) -> Approval | Question | None:
    row = sql.execute("DELETE FROM requests WHERE id = ? RETURNING body", (request_id,)).fetchone()
    return _decode(row[0]) if row else None


def waiting(sql: Connection, host_id: str | None = None) -> list[Approval | Question]:
    rows = sql.execute(
        """SELECT body FROM requests JOIN chats ON key = chat_key
        WHERE host_id = coalesce(?, host_id) ORDER BY requests.rowid""",
        (host_id,),
    )
    return [_decode(body) for (body,) in rows]


def host_of(sql: Connection, request_id: str) -> str | None:
    query = "SELECT host_id FROM requests JOIN chats ON key = chat_key WHERE id = ?"
    row = sql.execute(query, (request_id,)).fetchone()
    return str(row[0]) if row else None
