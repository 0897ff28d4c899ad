"""Messages that wait for a chat's running turn. Each query runs in the caller's transaction."""

from sqlite3 import Connection

import msgspec

from pilothouse.protocol.chat import Prompt


def add(sql: Connection, chat_key: str, run_id: str, prompt: Prompt) -> None:
    query = "INSERT INTO queue (chat_key, run_id, prompt) VALUES (?, ?, ?)"
    sql.execute(query, (chat_key, run_id, msgspec.json.encode(prompt)))


def ids(sql: Connection, chat_key: str) -> list[str]:
    query = "SELECT run_id FROM queue WHERE chat_key = ? ORDER BY position"
    return [run_id for (run_id,) in sql.execute(query, (chat_key,))]


def get(sql: Connection, chat_key: str, run_id: str) -> Prompt | None:
    query = "SELECT prompt FROM queue WHERE chat_key = ? AND run_id = ?"
    row = sql.execute(query, (chat_key, run_id)).fetchone()
    return msgspec.json.decode(row[0], type=Prompt) if row else None


def replace(sql: Connection, chat_key: str, run_id: str, prompt: Prompt) -> None:
    query = "UPDATE queue SET prompt = ? WHERE chat_key = ? AND run_id = ?"
    sql.execute(query, (msgspec.json.encode(prompt), chat_key, run_id))


def remove(sql: Connection, chat_key: str, run_id: str) -> None:
    sql.execute("DELETE FROM queue WHERE chat_key = ? AND run_id = ?", (chat_key, run_id))


def chats(sql: Connection) -> set[str]:
    return {key for (key,) in sql.execute("SELECT DISTINCT chat_key FROM queue")}
