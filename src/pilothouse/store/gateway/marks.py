"""The gateway's queries on what sessions are marked with. Each runs in the caller's transaction."""

from sqlite3 import Connection
from typing import NamedTuple

import msgspec

from pilothouse.protocol.catalog import DEFAULT_HOME_ID


class Place(NamedTuple):
    host_id: str
    home_id: str
    """It is empty for a chat, whose `id` is its key."""
    id: str

    @classmethod
    def of_thread(cls, host_id: str, home_id: str | None, thread_id: str) -> "Place":
        return cls(host_id, home_id or DEFAULT_HOME_ID, thread_id)

    @classmethod
    def of_chat(cls, host_id: str, key: str) -> "Place":
        return cls(host_id, "", key)


class Marks(msgspec.Struct, frozen=True, omit_defaults=True):
    seen_ms: int = 0
    """The last ending that the operator saw, by its host's clock."""
    unread: bool = False
    """The operator marked it so."""
    tags: tuple[str, ...] = ()
    pinned: bool | None = None
    name: str | None = None
    """A thread has this and `pinned` only if they could not be set in its agent."""


def every(sql: Connection) -> dict[Place, Marks]:
    rows = sql.execute("SELECT host_id, home_id, id, body FROM marks")
    return {Place(*place): msgspec.json.decode(body, type=Marks) for *place, body in rows}


def name_of(sql: Connection, place: Place) -> str | None:
    query = "SELECT body FROM marks WHERE host_id = ? AND home_id = ? AND id = ?"
    row = sql.execute(query, place).fetchone()
    return msgspec.json.decode(row[0], type=Marks).name if row else None


def put(sql: Connection, place: Place, marks: Marks) -> None:
    query = "INSERT OR REPLACE INTO marks (host_id, home_id, id, body) VALUES (?, ?, ?, ?)"
    sql.execute(query, (*place, msgspec.json.encode(marks)))


def read_until(sql: Connection) -> dict[str, int]:
    """Give each host's moment up to which all counts as read."""
    return dict(sql.execute("SELECT host_id, at_ms FROM read_until"))


def set_read_until(sql: Connection, host_id: str, at_ms: int) -> None:
    sql.execute(
        "INSERT OR REPLACE INTO read_until (host_id, at_ms) VALUES (?, ?)", (host_id, at_ms)
    )
