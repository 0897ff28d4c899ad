"""The calls about being told."""

from pilothouse.client.base import Connected
from pilothouse.protocol.chat import Notification
from pilothouse.protocol.methods import notifications as m
from pilothouse.protocol.push import PushKeys, PushStatus


class NotificationCalls(Connected):
    async def push_status(self, endpoint: str = "") -> PushStatus:
        """Give the key to subscribe with, and say whether we get Web Push at an endpoint."""
        return await self._ask(m.GetPushStatus(endpoint))

    async def subscribe_to_push(self, endpoint: str, *, p256dh: str, auth: str) -> None:
        """Have notifications pushed to an `https` endpoint, encrypted for these keys."""
        await self._ask(m.SubscribeToPush(endpoint, PushKeys(p256dh, auth)))

    async def unsubscribe_from_push(self, endpoint: str) -> None:
        """End push to an endpoint of ours."""
        await self._ask(m.UnsubscribeFromPush(endpoint))

    async def send_test_push(self, endpoint: str) -> None:
        """Push a test to an endpoint of ours, or raise `PUSH_FAILED` with the cause."""
        await self._ask(m.SendTestPush(endpoint))

    async def list_unheard(self) -> list[Notification]:
        """Give the ends of watched sessions that have reached nobody yet."""
        return await self._ask(m.ListUnheard())

    async def mark_heard(self, tag: str) -> None:
        """Take a notification off that list."""
        await self._ask(m.MarkHeard(tag))
