"""A host knows a chat's thread, but only the gateway knows what the chat is called."""

from collections.abc import Collection
from dataclasses import dataclass
from sqlite3 import Connection

from pilothouse.config.live import LiveConfig
from pilothouse.protocol.catalog import Row
from pilothouse.protocol.search import Folded
from pilothouse.store.database import Database
from pilothouse.store.gateway import chats


@dataclass(frozen=True)
class ChatNames:
    database: Database
    config: LiveConfig

    async def by_thread(self, host_id: str, keys: Collection[str]) -> dict[str, str]:
        """Give the name of each of these chats of a host, by the thread that it runs on."""
        prompt_titles = self.config.current.codex.session_catalog.prompt_titles

        def read(sql: Connection) -> dict[str, str]:
            found = filter(None, (chats.get(sql, key, prompt_titles=prompt_titles) for key in keys))
            return {
                chat.thread_id: chat.display_name
                for chat in found
                if chat.thread_id and chat.host_id == host_id
            }

        return await self.database.run(read) if keys else {}

    async def threads_of(self, keys: Collection[str]) -> set[str]:
        def read(sql: Connection) -> set[str]:
            return {
                chat.thread_id for key in keys if (chat := chats.get(sql, key)) and chat.thread_id
            }

        return await self.database.run(read) if keys else set()

    async def put_in(self, host_id: str, rows: list[Row]) -> None:
        """A source has its branch's key too, but keeps its own name."""
        named: list[Row | Folded] = [*rows, *(fork for row in rows for fork in row.folded)]
        keys = {each.session_key for each in named if each.session_key}
        names = await self.by_thread(host_id, keys)
        for each in named:
            each.name = names.get(each.thread_id, each.name)
