"""The gateway's queries on comparisons. Each runs inside the caller's transaction."""

from sqlite3 import Connection

from msgspec.json import decode, encode
from msgspec.structs import replace

from pilothouse.protocol.chat import TokenUse, now_ms
from pilothouse.protocol.tries import MOST_CLOSED, Comparison, TriedWay
from pilothouse.store.gateway import messages


def put(sql: Connection, comparison: Comparison) -> None:
    sql.execute(
        """INSERT INTO comparisons (id, stage, body) VALUES (?, ?, ?)
        ON CONFLICT (id) DO UPDATE SET stage = excluded.stage, body = excluded.body""",
        (comparison.id, comparison.stage, encode(replace(comparison, ways=[]))),
    )
    sql.executemany(
        """INSERT INTO ways (chat_key, comparison_id, name, body) VALUES (?, ?, ?, ?)
        ON CONFLICT (chat_key) DO UPDATE SET body = excluded.body""",
        [(way.session_key, comparison.id, way.name, encode(way)) for way in comparison.ways],
    )
    sql.execute(
        """DELETE FROM comparisons WHERE position IN (
            SELECT position FROM comparisons WHERE stage = 'closed' AND id != ?
            ORDER BY position DESC LIMIT -1 OFFSET ?
        )""",
        (comparison.id, MOST_CLOSED - 1),
    )


def remove(sql: Connection, comparison_id: str) -> None:
    sql.execute("DELETE FROM comparisons WHERE id = ?", (comparison_id,))


def get(sql: Connection, comparison_id: str) -> Comparison | None:
    row = sql.execute("SELECT body FROM comparisons WHERE id = ?", (comparison_id,)).fetchone()
    if row is None:
        return None
    rows = sql.execute(
        """SELECT body, tokens, worked_ms + max(0, coalesce(? - running_since, 0))
        FROM ways WHERE comparison_id = ? ORDER BY name""",
        (now_ms(), comparison_id),
    )
    ways = [replace(decode(body, type=TriedWay), tokens=n, worked_ms=ms) for body, n, ms in rows]
    return replace(decode(row[0], type=Comparison), ways=ways)


def ids(sql: Connection) -> list[str]:
    """Give them all, the newest first."""
    return [id_ for (id_,) in sql.execute("SELECT id FROM comparisons ORDER BY position DESC")]


def last_reply(sql: Connection, chat_key: str) -> str | None:
    row = sql.execute("SELECT run_id FROM ways WHERE chat_key = ?", (chat_key,)).fetchone()
    reply = messages.last_reply(sql, chat_key, row[0]) if row else None
    return reply.text if reply else None


def note_start(sql: Connection, chat_key: str, run_id: str, at_ms: int) -> None:
    query = "UPDATE ways SET run_id = ?, running_since = ? WHERE chat_key = ?"
    sql.execute(query, (run_id, at_ms, chat_key))


def note_end(sql: Connection, chat_key: str, at_ms: int) -> None:
    sql.execute(
        """UPDATE ways SET running_since = NULL,
            worked_ms = worked_ms + max(0, coalesce(? - running_since, 0))
        WHERE chat_key = ?""",
        (at_ms, chat_key),
    )


def note_tokens(sql: Connection, chat_key: str, used: TokenUse) -> None:
    """A fork's total includes its source's, so of the first one only the last request counts."""
    sql.execute(
        """UPDATE ways SET last_total = :total,
            tokens = tokens + iif(last_total <= :total, :total - last_total, :last_request)
        WHERE chat_key = :key""",
        {"key": chat_key, "total": used.total, "last_request": used.context},
    )
