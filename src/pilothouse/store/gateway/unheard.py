"""The ends of watched sessions, each kept until it has reached someone."""

from sqlite3 import Connection

import msgspec

from pilothouse.protocol.chat import Notification

MOST_KEPT = 500  # Past that, the oldest gives way.


def add(sql: Connection, notification: Notification) -> None:
    row = notification.tag, msgspec.json.encode(notification)
    sql.execute("INSERT INTO unheard (tag, body) VALUES (?, ?)", row)
    sql.execute(
        """DELETE FROM unheard WHERE rowid IN
        (SELECT rowid FROM unheard ORDER BY rowid DESC LIMIT -1 OFFSET ?)""",
        (MOST_KEPT,),
    )


def every(sql: Connection) -> list[Notification]:
    rows = sql.execute("SELECT body FROM unheard ORDER BY rowid")
    return [msgspec.json.decode(body, type=Notification) for (body,) in rows]


def remove(sql: Connection, tag: str) -> bool:
    return sql.execute("DELETE FROM unheard WHERE tag = ?", (tag,)).rowcount > 0
