"""The gateway's queries on messages. Each runs inside the caller's transaction.

A message that is still streaming keeps its new text as rows of `deltas`, so that adding to it
costs the same however long it is.
"""

from collections.abc import Iterator
from sqlite3 import Connection

from msgspec.json import decode, encode

from pilothouse.protocol.chat import Image, Message, text_content
from pilothouse.protocol.journal import Inheritance
from pilothouse.protocol.shape import MIB

_PAGE_BYTES = 4 * MIB


def put(sql: Connection, chat_key: str, message: Message) -> bool:
    """Say whether anything changed: a system message never replaces one with its id."""
    row = sql.execute(
        """INSERT INTO messages (chat_key, id, run_id, role, streaming, body)
        VALUES (?, ?, ?, ?, ?, ?)
        ON CONFLICT (chat_key, id) DO UPDATE
        SET streaming = excluded.streaming, body = excluded.body WHERE role != 'system'
        RETURNING position""",
        (chat_key, message.id, message.run_id, message.role, message.streaming, encode(message)),
    ).fetchone()
    if row:
        sql.execute("DELETE FROM deltas WHERE message = ?", row)
    return row is not None


def get(sql: Connection, chat_key: str, message_id: str) -> Message | None:
    query = "SELECT position, body FROM messages WHERE chat_key = ? AND id = ?"
    row = sql.execute(query, (chat_key, message_id)).fetchone()
    return _whole(sql, *row) if row else None


def like(sql: Connection, chat_key: str, message: Message) -> Message | None:
    """Give what a run has shown of a message: the same words, or a last reply that broke off."""
    rows = sql.execute(
        """SELECT position, body FROM messages
        WHERE chat_key = ? AND role = ? AND run_id IS NOT NULL AND instr(body, ?) ORDER BY 1""",
        (chat_key, message.role, encode(message.turn_id)),
    )
    shown = None
    for row in rows:
        if (shown := _whole(sql, *row)).text == message.text:
            return shown
    broke_off = shown and shown.role == "assistant" and message.text.startswith(shown.text)
    return shown if broke_off else None


def conversation(sql: Connection, chat_key: str) -> Iterator[Message]:
    """Give all that was said and done, oldest first, without our own notices."""
    query = "SELECT position, body FROM messages WHERE chat_key = ? AND role != 'system' ORDER BY 1"
    return (_whole(sql, *row) for row in sql.execute(query, (chat_key,)))


def from_run_on(sql: Connection, chat_key: str, run_id: str) -> Iterator[Message]:
    """Give a run's messages and all later ones, oldest first."""
    rows = sql.execute(
        """SELECT position, body FROM messages WHERE chat_key = ?1 AND position >= (
            SELECT min(position) FROM messages WHERE chat_key = ?1 AND run_id = ?2
        ) ORDER BY position""",
        (chat_key, run_id),
    )
    return (_whole(sql, *row) for row in rows)


def inherit(sql: Connection, chat_key: str, inherited: Inheritance) -> None:
    """Copy another chat's messages, less the notices that are about that chat and not a run."""
    query = "SELECT position, body FROM messages WHERE chat_key = ? ORDER BY position"
    for row in sql.execute(query, (inherited.chat_key,)):
        message = _whole(sql, *row)
        is_in_cut_turn = message.turn_id and message.turn_id == inherited.before_turn_id
        if message.id == inherited.before_message_id or is_in_cut_turn:
            return
        if message.role != "system" or message.run_id:
            message.streaming = False
            put(sql, chat_key, message)
        for image_id in filter(None, (part.image_id for part in message.content)):
            if found := image(sql, inherited.chat_key, image_id):
                put_image(sql, chat_key, image_id, found)


def append_text(sql: Connection, chat_key: str, message_id: str, text: str) -> None:
    sql.execute(
        """INSERT INTO deltas (message, text)
        SELECT position, ? FROM messages WHERE chat_key = ? AND id = ?""",
        (text, chat_key, message_id),
    )


def still_streaming(sql: Connection, chat_key: str, run_id: str) -> list[Message]:
    query = "SELECT position, body FROM messages WHERE chat_key = ? AND run_id = ? AND streaming"
    return [_whole(sql, *row) for row in sql.execute(query, (chat_key, run_id)).fetchall()]


def last_reply(sql: Connection, chat_key: str, run_id: str) -> Message | None:
    row = sql.execute(
        """SELECT position, body FROM messages
        WHERE chat_key = ? AND run_id = ? AND role = 'assistant' ORDER BY position DESC""",
        (chat_key, run_id),
    ).fetchone()
    return _whole(sql, *row) if row else None


def page(sql: Connection, chat_key: str, limit: int, offset: int) -> tuple[list[Message], bool]:
    """Give the messages before the newest `offset`, oldest first, and whether more precede them."""
    found: list[Message] = []
    size = 0
    for position, body in sql.execute(
        """SELECT position, body FROM messages WHERE chat_key = ?
        ORDER BY position DESC LIMIT ? OFFSET ?""",
        (chat_key, limit + 1, offset),
    ):
        size += len(body)
        if len(found) == limit or (found and size > _PAGE_BYTES):
            return found[::-1], True
        found.append(_whole(sql, position, body))
    return found[::-1], False


def put_image(sql: Connection, chat_key: str, image_id: str, image: Image) -> None:
    sql.execute(
        "INSERT OR IGNORE INTO images (chat_key, id, mime_type, content) VALUES (?, ?, ?, ?)",
        (chat_key, image_id, image.mime_type, image.content),
    )


def image(sql: Connection, chat_key: str, image_id: str) -> Image | None:
    query = "SELECT mime_type, content FROM images WHERE chat_key = ? AND id = ?"
    row = sql.execute(query, (chat_key, image_id)).fetchone()
    return Image(*row) if row else None


def _whole(sql: Connection, position: int, body: bytes) -> Message:
    message = decode(body, type=Message)
    if message.streaming or message.role == "tool":  # A command may outlive its run.
        query = "SELECT text FROM deltas WHERE message = ? ORDER BY position"
        streamed = "".join(text for (text,) in sql.execute(query, (position,)))
        if streamed:
            message.content = text_content(message.text + streamed)
    return message
