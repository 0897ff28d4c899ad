"""The threads whose end someone wants to be told of."""

from sqlite3 import Connection

from pilothouse.protocol.catalog import Match


def every(sql: Connection) -> list[Match]:
    query = "SELECT host_id, thread_id, nullif(home_id, '') FROM watches"
    return [Match(*row) for row in sql.execute(query)]


def add(sql: Connection, watch: Match) -> None:
    query = "INSERT OR IGNORE INTO watches (host_id, thread_id, home_id) VALUES (?, ?, ?)"
    sql.execute(query, _key(watch))


def remove(sql: Connection, watch: Match) -> bool:
    query = "DELETE FROM watches WHERE host_id = ? AND thread_id = ? AND home_id = ?"
    return sql.execute(query, _key(watch)).rowcount > 0


def _key(watch: Match) -> tuple[str, str, str]:
    return watch.host_id, watch.thread_id, watch.source_home_id or ""
