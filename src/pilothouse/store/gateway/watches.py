"""The threads whose end someone wants to be told of."""

from sqlite3 import Connection

from pilothouse.protocol.catalog import Match


def every(sql: Connection) -> list[Match]:
    return [Match(*row) for row in sql.execute("SELECT host_id, thread_id FROM watches")]


def add(sql: Connection, watch: Match) -> None:
    sql.execute(
        "INSERT OR IGNORE INTO watches (host_id, thread_id) VALUES (?, ?)",
        (watch.host_id, watch.thread_id),
    )


def remove(sql: Connection, watch: Match) -> bool:
    query = "DELETE FROM watches WHERE host_id = ? AND thread_id = ?"
    return sql.execute(query, (watch.host_id, watch.thread_id)).rowcount > 0
