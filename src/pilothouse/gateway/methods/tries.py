"""The `tries.*` methods."""

from dataclasses import dataclass

from pilothouse.gateway.connection import Connection
from pilothouse.handlers import handler
from pilothouse.protocol.methods import tries as m
from pilothouse.protocol.tries import Comparison
from pilothouse.tries.comparing import Comparer
from pilothouse.tries.service import Tries


@dataclass(frozen=True)
class TryMethods:
    tries: Tries
    comparer: Comparer

    @handler
    async def start(self, asked: m.StartTries, caller: Connection) -> Comparison:
        comparison_id = await self.tries.start(caller.sender, asked)
        return await self.comparer.compare(caller.sender, comparison_id, changes=False)

    @handler
    async def compare(self, asked: m.CompareTries, caller: Connection) -> Comparison:
        return await self.comparer.compare(caller.sender, asked.id, changes=asked.changes)

    @handler
    async def list_tries(self, asked: m.ListTries, caller: Connection) -> list[Comparison]:
        return await self.comparer.newest(caller.sender, asked.limit)

    @handler
    async def keep(self, asked: m.KeepWay, caller: Connection) -> Comparison:
        comparison_id = (await self.comparer.stored(asked.id)).id
        await self.tries.keep(caller.sender, comparison_id, asked.way)
        return await self.comparer.compare(caller.sender, comparison_id, changes=False)
