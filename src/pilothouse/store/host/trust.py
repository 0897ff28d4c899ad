"""The folders that turns have run in, and the programs of each repository that are the user's."""

from collections.abc import Iterable
from sqlite3 import Connection

from pilothouse.store.database import Database


class TrustLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def exposed(self) -> set[str]:
        query = "SELECT folder FROM exposed_folders"
        return await self._database.run(lambda sql: {folder for (folder,) in sql.execute(query)})

    async def trusted(self, repository: str) -> set[str]:
        query = "SELECT digest FROM trusted_programs WHERE repository = ?"
        return await self._database.run(
            lambda sql: {digest for (digest,) in sql.execute(query, (repository,))}
        )

    async def add(
        self, repository: str = "", digests: Iterable[str] = (), exposed: Iterable[str] = ()
    ) -> None:
        def write(sql: Connection) -> None:
            programs = [(repository, digest) for digest in digests]
            sql.executemany("INSERT OR IGNORE INTO trusted_programs VALUES (?, ?)", programs)
            sql.executemany("INSERT OR IGNORE INTO exposed_folders VALUES (?)", zip(exposed))

        await self._database.run(write)
