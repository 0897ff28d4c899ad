"""The archives made here that can still be undone."""

import sqlite3
import time

import msgspec

from pilothouse.protocol.catalog import ThreadRef
from pilothouse.store.database import Database


class UndoLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, thread: ThreadRef, descendants: list[str], undo_until: float) -> None:
        def insert(sql: sqlite3.Connection) -> None:
            sql.execute("DELETE FROM archives WHERE undo_until < ?", (time.time(),))
            sql.execute(
                """INSERT OR REPLACE INTO archives (thread_id, home_id, descendants, undo_until)
                VALUES (?, ?, ?, ?)""",
                (*thread, msgspec.json.encode(descendants), undo_until),
            )

        await self._database.run(insert)

    async def undoable(self) -> dict[ThreadRef, list[str]]:
        """Map each thread to the descendants that were archived with it."""
        query = "SELECT descendants, thread_id, home_id FROM archives WHERE undo_until >= ?"
        rows = await self._database.run(lambda sql: sql.execute(query, (time.time(),)).fetchall())
        return {ThreadRef(*key): msgspec.json.decode(ids, type=list[str]) for ids, *key in rows}

    async def remove(self, thread: ThreadRef) -> None:
        query = "DELETE FROM archives WHERE thread_id = ? AND home_id = ?"
        await self._database.run(lambda sql: sql.execute(query, thread))
