"""How the ways of a prompt stand."""

import asyncio
from dataclasses import dataclass
from sqlite3 import Connection

from pilothouse.agents.titles import prompt_title
from pilothouse.chat.control import Control, Sender
from pilothouse.chat.service import ChatService
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.ids import has_part
from pilothouse.protocol.methods.changes import ListChanges
from pilothouse.protocol.overview import state_of_chat
from pilothouse.protocol.scopes import Scope, allows
from pilothouse.protocol.tries import LONGEST_TEXT, Comparison, TriedWay
from pilothouse.store.database import Database
from pilothouse.store.gateway import comparisons
from pilothouse.text import cut


@dataclass(frozen=True)
class Comparer:
    control: Control
    chats: ChatService
    database: Database

    async def stored(self, fragment: str) -> Comparison:
        await self.chats.catch_up()
        return await self.database.run(lambda sql: _only(sql, fragment))

    async def compare(self, sender: Sender, fragment: str, *, changes: bool) -> Comparison:
        comparison = await self.stored(fragment)
        await self._add_states(sender, comparison.ways)
        for way in comparison.ways:
            await self._add_reply(way)
        if changes:
            in_place = (way for way in comparison.ways if way.fate in (None, "kept"))
            await asyncio.gather(*(self._add_changes(sender, way) for way in in_place))
        return comparison

    async def newest(self, sender: Sender, limit: int) -> list[Comparison]:
        def read(sql: Connection) -> list[Comparison]:
            found = (comparisons.get(sql, each) for each in comparisons.ids(sql)[:limit])
            return list(filter(None, found))

        await self.chats.catch_up()
        found = await self.database.run(read)
        await self._add_states(sender, [way for each in found for way in each.ways])
        for each in found:
            each.prompt = prompt_title(each.prompt)
        return found

    async def _add_states(self, sender: Sender, ways: list[TriedWay]) -> None:
        waiting = await self.chats.waiting()
        for way in ways:
            if not await self.chats.host_of(way.session_key):
                way.error = None if way.fate else "Its chat was deleted."
                continue
            chat = await self.chats.get(way.session_key)
            asking = [each for each in waiting if each.request.session_key == chat.key]
            way.requests = asking if allows(sender.scopes, Scope.APPROVALS) else []
            way.state = state_of_chat(chat, is_asking=bool(asking))
            way.model, way.effort = chat.model, chat.effort
            if way.state == "failed" and chat.ending:
                way.error = chat.ending.reply

    async def _add_reply(self, way: TriedWay) -> None:
        reply = await self.database.run(lambda sql: comparisons.last_reply(sql, way.session_key))
        way.reply = reply and cut(reply, LONGEST_TEXT)

    async def _add_changes(self, sender: Sender, way: TriedWay) -> None:
        try:
            way.changes = await self.control.perform(sender, ListChanges(chat_key=way.session_key))
        except RefusedError as error:
            way.error = way.error or str(error)


def _only(sql: Connection, fragment: str) -> Comparison:
    part = fragment.strip().lower()
    matches = [each for each in comparisons.ids(sql) if part and has_part(each, part)]
    if len(matches) > 1:
        words = f"More than one comparison matches {fragment!r}. Give more of its id."
        raise RefusedError(Reason.AMBIGUOUS_ID, words, {"matches": matches})
    if found := matches and comparisons.get(sql, matches[0]):
        return found
    words = f"There is no such comparison as {fragment[:80]!r}. See `pilothouse tries`."
    raise RefusedError(Reason.NOT_FOUND, words)
