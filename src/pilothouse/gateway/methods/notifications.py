"""The `push.*` and `notifications.*` methods."""

from dataclasses import dataclass

from pilothouse.channels.push.channel import PushChannel
from pilothouse.channels.unheard import Unheard
from pilothouse.gateway.connection import Connection
from pilothouse.handlers import handler
from pilothouse.protocol.chat import Notification
from pilothouse.protocol.methods import notifications as m
from pilothouse.protocol.push import PushStatus


@dataclass(frozen=True)
class NotificationMethods:
    push: PushChannel
    unheard: Unheard

    @handler
    async def status(self, asked: m.GetPushStatus, caller: Connection) -> PushStatus:
        return await self.push.status(caller.sender, asked.endpoint)

    @handler
    async def subscribe(self, asked: m.SubscribeToPush, caller: Connection) -> None:
        await self.push.subscribe(caller.sender, asked.endpoint, asked.keys)

    @handler
    async def unsubscribe(self, asked: m.UnsubscribeFromPush, caller: Connection) -> None:
        await self.push.unsubscribe(caller.sender, asked.endpoint)

    @handler
    async def test(self, asked: m.SendTestPush, caller: Connection) -> None:
        await self.push.test(caller.sender, asked.endpoint)

    @handler
    async def list_unheard(self, _: m.ListUnheard, caller: Connection) -> list[Notification]:
        return await self.unheard.every()

    @handler
    async def mark_heard(self, asked: m.MarkHeard, caller: Connection) -> None:
        await self.unheard.heard(asked.tag)
