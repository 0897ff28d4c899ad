"""Deliveries that wait for a channel. Each query runs inside the caller's transaction."""

from sqlite3 import Connection

MOST_WAITING = 10_000  # For one destination. Past that, the oldest gives way.


def add(sql: Connection, destination: str, *bodies: bytes) -> None:
    query = "INSERT INTO outbox (destination, body) VALUES (?, ?)"
    sql.executemany(query, ((destination, body) for body in bodies))
    sql.execute(
        """DELETE FROM outbox WHERE destination = :to AND position <= (SELECT position FROM outbox
        WHERE destination = :to ORDER BY position DESC LIMIT 1 OFFSET :most)""",
        {"to": destination, "most": MOST_WAITING},
    )


def first(sql: Connection, destination: str) -> tuple[int, bytes] | None:
    query = "SELECT position, body FROM outbox WHERE destination = ? ORDER BY position LIMIT 1"
    row = sql.execute(query, (destination,)).fetchone()
    return (row[0], row[1]) if row else None


def remove(sql: Connection, position: int) -> None:
    sql.execute("DELETE FROM outbox WHERE position = ?", (position,))


def take_all(sql: Connection, destination: str) -> list[bytes]:
    query = "DELETE FROM outbox WHERE destination = ? RETURNING position, body"
    return [body for _, body in sorted(sql.execute(query, (destination,)))]


def destinations(sql: Connection, prefix: str) -> set[str]:
    query = "SELECT DISTINCT destination FROM outbox WHERE instr(destination, ?) = 1"
    return {destination for (destination,) in sql.execute(query, (prefix,))}
