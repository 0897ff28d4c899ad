"""The replies that were given to sessions in other processes, and what became of each."""

from sqlite3 import Connection

import msgspec

from pilothouse.protocol.catalog import Reply
from pilothouse.protocol.chat import now_ms
from pilothouse.protocol.journal import RepliesChanged
from pilothouse.protocol.shape import MIB
from pilothouse.store.database import Database
from pilothouse.store.host.journal import Journal, record

_KEPT_MS = 7 * 86_400_000
_MOST_LISTED = 50
_LISTED_BYTES = 8 * MIB  # The longest message fits, and a node can send this much.


class SentReply(msgspec.Struct):
    home_id: str
    thread_id: str
    holder: int
    """The process that it is meant for, or 0 for a shared server on another machine."""
    reply: Reply


class ReplyLog:
    def __init__(self, database: Database, journal: Journal) -> None:
        self._database = database
        self._journal = journal

    async def put(self, sent: SentReply) -> None:
        reply = sent.reply

        def write(sql: Connection) -> None:
            sql.execute(
                "DELETE FROM replies WHERE sent_at < ? AND NOT waits", (now_ms() - _KEPT_MS,)
            )
            sql.execute(
                "INSERT OR REPLACE INTO replies VALUES (?, ?, ?, ?, ?, ?)",
                (
                    sent.home_id,
                    sent.thread_id,
                    reply.id,
                    reply.sent_at,
                    reply.state == "waiting",
                    msgspec.json.encode(sent),
                ),
            )
            record(sql, "", RepliesChanged(sent.thread_id))

        await self._journal.commit(write, essential=reply.state != "waiting")

    async def get(self, home_id: str, thread_id: str, reply_id: str) -> SentReply | None:
        found = await self._select(
            "home_id = ? AND thread_id = ? AND id = ?", home_id, thread_id, reply_id
        )
        return found[0] if found else None

    async def of_thread(self, home_id: str, thread_id: str) -> list[Reply]:
        """Give the newest, oldest first."""
        newest = f"""rowid IN (SELECT rowid FROM (
            SELECT rowid, sum(length(body)) OVER (ORDER BY sent_at DESC, rowid DESC) AS bytes
            FROM replies WHERE home_id = ? AND thread_id = ?
        ) WHERE bytes <= {_LISTED_BYTES}) ORDER BY sent_at DESC LIMIT {_MOST_LISTED}"""
        return [sent.reply for sent in reversed(await self._select(newest, home_id, thread_id))]

    async def waiting(self) -> list[SentReply]:
        return await self._select("waits ORDER BY sent_at")

    async def _select(self, clauses: str, *values: str) -> list[SentReply]:
        query = f"SELECT body FROM replies WHERE {clauses}"
        rows = await self._database.run(lambda sql: sql.execute(query, values).fetchall())
        return [msgspec.json.decode(body, type=SentReply) for (body,) in rows]
