"""The archives made here that can still be undone."""

import sqlite3
import time

import msgspec

from pilothouse.store.database import Database


class UndoLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, thread_id: str, descendants: list[str], undo_until: float) -> None:
        def insert(sql: sqlite3.Connection) -> None:
            sql.execute("DELETE FROM archives WHERE undo_until < ?", (time.time(),))
            sql.execute(
                """INSERT OR REPLACE INTO archives (thread_id, descendants, undo_until)
                VALUES (?, ?, ?)""",
                (thread_id, msgspec.json.encode(descendants), undo_until),
            )

        await self._database.run(insert)

    async def undoable(self) -> dict[str, list[str]]:
        """Map each thread to the descendants that were archived with it."""
        query = "SELECT thread_id, descendants FROM archives WHERE undo_until >= ?"
        rows = await self._database.run(lambda sql: sql.execute(query, (time.time(),)).fetchall())
        return {thread_id: msgspec.json.decode(ids, type=list[str]) for thread_id, ids in rows}

    async def remove(self, thread_id: str) -> None:
        query = "DELETE FROM archives WHERE thread_id = ?"
        await self._database.run(lambda sql: sql.execute(query, (thread_id,)))
