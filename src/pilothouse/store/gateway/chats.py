"""The gateway's queries on chats. Each runs inside the caller's transaction."""

from sqlite3 import Connection
from typing import Any, NamedTuple

import msgspec
from msgspec.json import decode, encode

from pilothouse.protocol.catalog import Ending
from pilothouse.protocol.chat import KEY_DIGITS, Chat, ChatFacts, Chats, TokenUse
from pilothouse.protocol.journal import ChatOpened
from pilothouse.text import fold

_FACT = "json_extract(CAST(facts AS TEXT), '$.{}')".format
_OF_WAY = "(SELECT {} FROM ways WHERE chat_key = key)".format
_MOVED_FROM = f"coalesce({_FACT('movedFrom.sessionKey')}, {_FACT('movedFrom.threadId')})"
_TITLE = "coalesce(iif(:prompt_titles, prompt_title, NULL), title)"
_NAME = f"""coalesce(label, {_OF_WAY("name")} || ': ' || {_TITLE},
    {_TITLE} || coalesce(' (' || {_FACT("variant")} || ')', ''))"""
_SELECT = f"""SELECT key, host_id, {_NAME}, {_OF_WAY("comparison_id")},
    label, hidden, facts, tokens, run_id, updated_at, ending FROM chats"""


class Query(NamedTuple):
    limit: int
    offset: int
    search: str
    include_hidden: bool
    prompt_titles: bool
    host_id: str | None = None
    source_thread_id: str | None = None


class StoredSize(NamedTuple):
    key: str
    host_id: str
    updated_at: int
    size: int
    removable: bool


def followed_seq(sql: Connection, host_id: str) -> int:
    row = sql.execute("SELECT seq FROM followed WHERE host_id = ?", (host_id,)).fetchone()
    return int(row[0]) if row else 0


def set_followed_seq(sql: Connection, host_id: str, seq: int) -> None:
    sql.execute("INSERT OR REPLACE INTO followed (host_id, seq) VALUES (?, ?)", (host_id, seq))


def add(sql: Connection, key: str, host_id: str, opened: ChatOpened, at_ms: int) -> None:
    sql.execute(
        """INSERT INTO chats (key, host_id, title, prompt_title, facts, updated_at)
        VALUES (?, ?, ?, ?, ?, ?)""",
        (key, host_id, opened.title, opened.prompt_title, encode(opened.facts), at_ms),
    )


def titles(sql: Connection, key: str) -> tuple[str, str | None]:
    """Give the title and the prompt title that a branch of a chat gets."""
    query = "SELECT coalesce(label, title), iif(label IS NULL, prompt_title, NULL) FROM chats"
    return sql.execute(f"{query} WHERE key = ?", (key,)).fetchone() or ("", None)


def inherit_titles(sql: Connection, key: str, parent_key: str) -> None:
    query = "UPDATE chats SET title = ?, prompt_title = ? WHERE key = ?"
    sql.execute(query, (*titles(sql, parent_key), key))


def moved_from(sql: Connection, host_id: str, source: str) -> list[tuple[str, str]]:
    """Give the host and the key of each branch that a thread or a chat has on other machines."""
    return sql.execute(
        f"""SELECT host_id, key FROM chats
        WHERE {_MOVED_FROM} = ? AND {_FACT("movedFrom.hostId")} = ? ORDER BY updated_at DESC""",
        (source, host_id),
    ).fetchall()


def remove(sql: Connection, key: str) -> None:
    sql.execute("DELETE FROM chats WHERE key = ?", (key,))
    sql.execute("DELETE FROM marks WHERE home_id = '' AND id = ?", (key,))


def clear(sql: Connection, key: str) -> None:
    sql.execute("DELETE FROM messages WHERE chat_key = ?", (key,))
    sql.execute("DELETE FROM images WHERE chat_key = ?", (key,))
    sql.execute(
        """UPDATE chats SET bytes = 0, tokens = NULL, prompt_title = NULL, ending = NULL
        WHERE key = ?""",
        (key,),
    )


def touch(sql: Connection, key: str, at_ms: int) -> None:
    sql.execute("UPDATE chats SET updated_at = ? WHERE key = ?", (at_ms, key))


def set_prompt_title(sql: Connection, key: str, title: str) -> None:
    query = "UPDATE chats SET prompt_title = coalesce(prompt_title, ?) WHERE key = ?"
    sql.execute(query, (title, key))


def note_command(sql: Connection, key: str, run_id: str) -> bool:
    """Say whether this is the first command with its id."""
    query = "INSERT OR IGNORE INTO commands (chat_key, run_id) VALUES (?, ?)"
    return sql.execute(query, (key, run_id)).rowcount > 0


def forget_command(sql: Connection, key: str, run_id: str) -> None:
    sql.execute("DELETE FROM commands WHERE chat_key = ? AND run_id = ?", (key, run_id))


def set_facts(sql: Connection, key: str, facts: ChatFacts) -> None:
    sql.execute("UPDATE chats SET facts = ? WHERE key = ?", (encode(facts), key))


def set_tokens(sql: Connection, key: str, tokens: TokenUse) -> None:
    sql.execute("UPDATE chats SET tokens = ? WHERE key = ?", (encode(tokens), key))


def set_run(sql: Connection, key: str, run_id: str | None, at_ms: int) -> None:
    sql.execute("UPDATE chats SET run_id = ?, updated_at = ? WHERE key = ?", (run_id, at_ms, key))


def set_ending(sql: Connection, key: str, ending: Ending) -> None:
    sql.execute("UPDATE chats SET ending = ? WHERE key = ?", (encode(ending), key))


def set_label(sql: Connection, key: str, label: str | None) -> None:
    sql.execute("UPDATE chats SET label = ? WHERE key = ?", (label, key))


def set_hidden(sql: Connection, key: str, hidden: bool) -> None:
    sql.execute("UPDATE chats SET hidden = ? WHERE key = ?", (hidden, key))


def get(sql: Connection, key: str, *, prompt_titles: bool = False) -> Chat | None:
    named = {"key": key, "prompt_titles": prompt_titles}
    row = sql.execute(f"{_SELECT} WHERE key = :key", named).fetchone()
    return _chat(row) if row else None


def keys_like(sql: Connection, fragment: str) -> list[str]:
    """Give some of the keys that end with a fragment, or have a part that starts with it."""
    if host_of(sql, fragment):
        return [fragment]
    rows = sql.execute(
        """SELECT key FROM chats WHERE :part != '' AND (
            substr(key, -length(:part)) = :part OR instr(key, :part) = 1
            OR instr(substr(key, -:digits), :part) = 1
        ) LIMIT 20""",
        {"part": fragment, "digits": KEY_DIGITS},
    )
    return [key for (key,) in rows]


def page(sql: Connection, query: Query) -> Chats:
    rows = sql.execute(
        f"""{_SELECT}
        WHERE (:include_hidden OR NOT hidden)
          AND (:search IN ('', key) OR instr(fold({_NAME}), :search))
          AND iif(
            {_FACT("movedFrom.threadId")} = :source_thread_id,
            :host_id IS NULL OR {_FACT("movedFrom.hostId")} = :host_id,
            (:host_id IS NULL OR host_id = :host_id)
              AND (:source_thread_id IS NULL OR {_FACT("sourceThreadId")} = :source_thread_id)
          )
        ORDER BY updated_at DESC, key DESC LIMIT :limit + 1 OFFSET :offset""",
        query._replace(search=fold(query.search))._asdict(),
    ).fetchall()
    return Chats([_chat(row) for row in rows[: query.limit]], has_more=len(rows) > query.limit)


def stored_sizes(sql: Connection) -> list[StoredSize]:
    """Give every chat, the longest unused first."""
    query = "SELECT key, host_id, updated_at, bytes, run_id, facts FROM chats ORDER BY 3, 1"

    def is_kept(facts: ChatFacts) -> bool:
        return facts.model_locked or facts.queued > 0 or facts.background > 0

    return [
        StoredSize(key, host_id, at, size, not (run or is_kept(decode(facts, type=ChatFacts))))
        for key, host_id, at, size, run, facts in sql.execute(query)
    ]


def _chat(row: tuple[Any, ...]) -> Chat:
    key, host_id, name, compared, label, hidden, facts, tokens, run_id, updated_at, ending = row
    return Chat(
        **msgspec.structs.asdict(decode(facts, type=ChatFacts)),
        key=key,
        host_id=host_id,
        display_name=name,
        label=label,
        hidden=bool(hidden),
        tokens=decode(tokens, type=TokenUse) if tokens else TokenUse(0, 0, 0, 0, 0),
        run_id=run_id,
        updated_at=updated_at,
        ending=decode(ending, type=Ending) if ending else None,
        comparison_id=compared,
    )


def running(sql: Connection, host_id: str) -> dict[str, str]:
    """Map the key of each of a host's running chats to its run."""
    query = "SELECT key, run_id FROM chats WHERE host_id = ? AND run_id IS NOT NULL"
    return dict(sql.execute(query, (host_id,)))


def run_of(sql: Connection, key: str) -> str | None:
    run_id: str | None = sql.execute("SELECT run_id FROM chats WHERE key = ?", (key,)).fetchone()[0]
    return run_id


def host_of(sql: Connection, key: str) -> str | None:
    row = sql.execute("SELECT host_id FROM chats WHERE key = ?", (key,)).fetchone()
    return str(row[0]) if row else None
