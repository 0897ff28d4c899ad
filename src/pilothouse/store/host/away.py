"""Whether this host's operator is away."""

from sqlite3 import Connection


def get(sql: Connection) -> bool:
    return bool(sql.execute("SELECT value FROM away").fetchone()[0])


def put(sql: Connection, is_away: bool) -> None:
    sql.execute("UPDATE away SET value = ?", (is_away,))
