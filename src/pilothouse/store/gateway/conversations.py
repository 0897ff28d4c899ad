"""Which chat each conversation of a channel is attached to, and what channels must remember.

Each query runs inside the caller's transaction.
"""

from sqlite3 import Connection


def attach(sql: Connection, channel: str, conversation: str, chat_key: str) -> None:
    """A chat that has just been deleted is passed over."""
    sql.execute(
        """INSERT OR REPLACE INTO conversations (channel, id, chat_key)
        SELECT ?, ?, key FROM chats WHERE key = ?""",
        (channel, conversation, chat_key),
    )


def detach(sql: Connection, channel: str, conversation: str) -> bool:
    query = "DELETE FROM conversations WHERE channel = ? AND id = ?"
    return sql.execute(query, (channel, conversation)).rowcount > 0


def chat_of(sql: Connection, channel: str, conversation: str) -> str | None:
    query = "SELECT chat_key FROM conversations WHERE channel = ? AND id = ?"
    row = sql.execute(query, (channel, conversation)).fetchone()
    return str(row[0]) if row else None


def attached_to(sql: Connection, channel: str, chat_key: str) -> list[str]:
    query = "SELECT id FROM conversations WHERE channel = ? AND chat_key = ?"
    return [conversation for (conversation,) in sql.execute(query, (channel, chat_key))]


def note(sql: Connection, channel: str, name: str) -> bytes | None:
    query = "SELECT body FROM channel_notes WHERE channel = ? AND name = ?"
    row = sql.execute(query, (channel, name)).fetchone()
    return bytes(row[0]) if row else None


def set_note(sql: Connection, channel: str, name: str, body: bytes | None) -> None:
    if body is None:
        sql.execute("DELETE FROM channel_notes WHERE channel = ? AND name = ?", (channel, name))
    else:
        sql.execute(
            "INSERT OR REPLACE INTO channel_notes (channel, name, body) VALUES (?, ?, ?)",
            (channel, name, body),
        )


def notes_under(sql: Connection, channel: str, prefix: str) -> list[str]:
    """Give the rest of each name that starts so."""
    query = "SELECT name FROM channel_notes WHERE channel = ? AND instr(name, ?) = 1"
    return [name.removeprefix(prefix) for (name,) in sql.execute(query, (channel, prefix))]
