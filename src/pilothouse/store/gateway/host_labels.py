"""Queries on what each host is called. A label outlasts its host's pairing."""

from sqlite3 import Connection


def get(sql: Connection, host_id: str | None) -> str | None:
    row = sql.execute("SELECT label FROM host_labels WHERE host_id = ?", (host_id,)).fetchone()
    return str(row[0]) if row else None


def put(sql: Connection, host_id: str, label: str) -> None:
    if label and get(sql, host_id) != label:
        sql.execute("INSERT OR REPLACE INTO host_labels VALUES (?, ?)", (host_id, label))
