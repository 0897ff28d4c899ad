"""What each run of a chat did to the files of its folder."""

from sqlite3 import Connection

import msgspec

from pilothouse.protocol.changes import Omission
from pilothouse.store.database import Database


class Record(msgspec.Struct, omit_defaults=True):
    run_id: str
    folder: str
    at_ms: int
    prompt: str = ""
    is_restore: bool = False
    open_tree: str | None = None
    """The snapshot from before it, until the one from after it has been taken."""
    edits: bytes = b""
    """They are read only when they are needed."""
    files: int = 0
    left_out: dict[bytes, Omission] = {}
    shared_with: list[str] = []
    """Others who may have made some of these edits."""
    failure: str | None = None
    """Why there is no snapshot."""


_decode = msgspec.msgpack.Decoder(Record).decode


class EditLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def put(self, chat_key: str, record: Record) -> None:
        def write(sql: Connection) -> None:
            sql.execute(
                """INSERT INTO edits (chat_key, run_id, folder, is_open, body)
                SELECT chat_key, ?, ?, ?, ? FROM bindings WHERE chat_key = ?
                ON CONFLICT DO UPDATE SET is_open = excluded.is_open, body = excluded.body""",
                (record.run_id, record.folder, bool(record.open_tree), body, chat_key),
            )

        body = msgspec.msgpack.encode(record)
        await self._database.run(write)

    async def inherit(self, chat_key: str, parent_key: str, folder: str) -> None:
        """Give a branch the finished records of its parent in a folder."""
        query = """INSERT INTO edits (chat_key, run_id, folder, is_open, body)
            SELECT ?, run_id, folder, is_open, body FROM edits
            WHERE chat_key = ? AND folder = ? AND NOT is_open ORDER BY position"""
        await self._database.run(lambda sql: sql.execute(query, (chat_key, parent_key, folder)))

    async def of_chat(self, chat_key: str) -> list[Record]:
        return [record for _, record in await self._where("chat_key = ?", chat_key)]

    async def of_folder(self, folder: str) -> list[Record]:
        return [record for _, record in await self._where("folder = ?", folder)]

    async def still_open(self) -> dict[str, Record]:
        return dict(await self._where("is_open"))

    async def folders(self) -> set[str]:
        query = "SELECT DISTINCT folder FROM edits"
        return await self._database.run(lambda sql: {folder for (folder,) in sql.execute(query)})

    async def _where(self, condition: str, *values: str) -> list[tuple[str, Record]]:
        query = f"SELECT chat_key, body FROM edits WHERE {condition} ORDER BY position"
        return await self._database.run(
            lambda sql: [(key, _decode(body)) for key, body in sql.execute(query, values)]
        )
