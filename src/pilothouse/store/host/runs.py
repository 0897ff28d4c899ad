"""Which runs a host has accepted, and which of them have ended."""

import asyncio
import sqlite3

from pilothouse.protocol.journal import HostEvent, HostRestarted, RunEnded, RunStarted
from pilothouse.store.database import Database
from pilothouse.store.host import queue
from pilothouse.store.host.journal import Journal, record


def spend_key(sql: sqlite3.Connection, chat_key: str, key: str) -> None:
    query = "INSERT OR IGNORE INTO runs (chat_key, run_id, ended) VALUES (?, ?, 1)"
    sql.execute(query, (chat_key, key))


class RunLog:
    def __init__(self, database: Database, journal: Journal) -> None:
        self._database = database
        self._journal = journal

    async def has(self, chat_key: str, run_id: str) -> bool:
        query = "SELECT 1 FROM runs WHERE chat_key = ? AND run_id = ?"
        return await self._database.run(
            lambda sql: sql.execute(query, (chat_key, run_id)).fetchone() is not None
        )

    async def begin(self, chat_key: str, run_id: str, *events: HostEvent) -> None:
        def insert(sql: sqlite3.Connection) -> None:
            sql.execute("INSERT INTO runs (chat_key, run_id) VALUES (?, ?)", (chat_key, run_id))
            queue.remove(sql, chat_key, run_id)
            record(sql, chat_key, RunStarted(run_id), *events)

        await self._journal.commit(insert)

    def end(self, chat_key: str, ending: RunEnded, *before: HostEvent) -> asyncio.Future[None]:
        def update(sql: sqlite3.Connection) -> None:
            sql.execute(
                "UPDATE runs SET ended = 1 WHERE chat_key = ? AND run_id = ?",
                (chat_key, ending.run_id),
            )
            record(sql, chat_key, *before, ending)

        return self._journal.commit(update, durable=False, essential=True)

    async def restart(self) -> list[tuple[str, str]]:
        """Journal a restart, and give the chat and id of each run that it cut short."""

        def select(sql: sqlite3.Connection) -> list[tuple[str, str]]:
            record(sql, "", HostRestarted())
            return sql.execute("SELECT chat_key, run_id FROM runs WHERE NOT ended").fetchall()

        return await self._journal.commit(select, durable=False)
