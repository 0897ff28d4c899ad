"""Where browsers take their pushes. Each query runs inside the caller's transaction."""

from sqlite3 import Connection
from typing import NamedTuple

MOST_FOR_THE_TOKEN = 20  # Past that, the oldest gives way.


class Subscription(NamedTuple):
    id: str
    """A device's is its own id, so that what waits for it outlasts a renewal."""
    login: str
    """The device's id, or a digest of the gateway's token."""
    scopes: frozenset[str]
    endpoint: str
    public_key: str
    secret: str


def add(sql: Connection, subscription: Subscription, device_id: str | None) -> None:
    """It replaces one with the same id or the same endpoint."""
    sql.execute(
        """REPLACE INTO push_subscriptions
        (id, login, scopes, endpoint, public_key, secret, device_id)
        VALUES (?, ?, ?, ?, ?, ?, ?)""",
        (*subscription[:2], " ".join(subscription.scopes), *subscription[3:], device_id),
    )
    sql.execute(
        """DELETE FROM push_subscriptions WHERE rowid IN (SELECT rowid FROM push_subscriptions
        WHERE device_id IS NULL ORDER BY rowid DESC LIMIT -1 OFFSET ?)""",
        (MOST_FOR_THE_TOKEN,),
    )


def every(sql: Connection, token_login: str) -> list[Subscription]:
    """Leave out those that were made with a former token of the gateway."""
    query = """SELECT id, login, scopes, endpoint, public_key, secret FROM push_subscriptions
    WHERE device_id IS NOT NULL OR login = ?"""
    return [
        Subscription(row_id, login, frozenset(scopes.split()), *rest)
        for row_id, login, scopes, *rest in sql.execute(query, (token_login,))
    ]


def devices(sql: Connection) -> set[str]:
    query = "SELECT device_id FROM push_subscriptions WHERE device_id IS NOT NULL"
    return {device_id for (device_id,) in sql.execute(query)}


def remove(sql: Connection, endpoint: str) -> None:
    sql.execute("DELETE FROM push_subscriptions WHERE endpoint = ?", (endpoint,))


def remove_for_former_tokens(sql: Connection, token_login: str) -> None:
    query = "DELETE FROM push_subscriptions WHERE device_id IS NULL AND login != ?"
    sql.execute(query, (token_login,))


def seed(sql: Connection) -> bytes:
    """Give the secret from which the gateway's signing key is made."""
    return bytes(sql.execute("SELECT value FROM push_seed").fetchone()[0])
