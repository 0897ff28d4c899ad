"""Who gets push, and a queue for each. The libraries are loaded only when they are needed."""

import hmac
import logging
import time
from collections import defaultdict, deque
from contextlib import suppress
from functools import partial
from sqlite3 import Connection

import msgspec
from msgspec.structs import replace

from pilothouse.channels import news, targets
from pilothouse.channels.context import ChannelContext
from pilothouse.channels.outbox import Outbox
from pilothouse.channels.push.failures import GoneError, RejectedError
from pilothouse.channels.retrying import ChannelDownError
from pilothouse.channels.unheard import Unheard
from pilothouse.chat.control import Sender
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import Notification, now_ms
from pilothouse.protocol.push import PushKeys, PushStatus
from pilothouse.protocol.scopes import Scope, allows, require
from pilothouse.store.gateway import subscriptions
from pilothouse.store.gateway.subscriptions import Subscription
from pilothouse.text import cut, one_line

log = logging.getLogger(__name__)

KEPT_SECONDS = 24 * 60 * 60
MOST_TESTS = 10
_TEST_WINDOW_SECONDS = 60
_MAX_BODY_BYTES = 500  # A whole push has 4 KiB.
_PREFIX = "push:"


class _Delivery(msgspec.Struct):
    notification: Notification
    at_ms: int


class PushChannel:
    def __init__(
        self, context: ChannelContext, outbox: Outbox, unheard: Unheard, seed: bytes
    ) -> None:
        self._context = context
        self._database = context.database
        self._outbox = outbox
        self._unheard = unheard
        self._seed = seed
        self._token_login = hmac.digest(seed, context.token.encode(), "sha256").hex()
        self._problems: dict[str, str] = {}
        self._tests = defaultdict[str, deque[float]](lambda: deque(maxlen=MOST_TESTS))

    def post(self, sql: Connection, notification: Notification) -> None:
        brief = replace(notification, body=cut(one_line(notification.body), _MAX_BODY_BYTES, "…"))
        for to in self._every(sql):
            self._outbox.post(sql, _PREFIX + to.id, msgspec.json.encode(_Delivery(brief, now_ms())))

    async def keep_delivering(self) -> None:
        with suppress(RefusedError):
            await self._database.run(
                partial(subscriptions.remove_for_former_tokens, token_login=self._token_login)
            )
        await self._outbox.serve_all(_PREFIX, self._deliver)

    async def status(self, caller: Sender, endpoint: str) -> PushStatus:
        from pilothouse.channels.push import encryption

        own = await self._own(caller, endpoint)
        problem = self._problems.get(own.id) if own else None
        return PushStatus(encryption.public_key(self._seed), own is not None, problem)

    async def subscribe(self, caller: Sender, endpoint: str, keys: PushKeys) -> None:
        from pilothouse.channels.push import sending

        if not allows(caller.scopes, Scope.APPROVALS):
            require(caller.scopes, Scope.WRITE, "Only who may work or approve is notified.")
        new = Subscription(
            caller.device_id or targets.digest(endpoint),
            self._login(caller),
            frozenset(caller.scopes),
            endpoint,
            keys.p256dh,
            keys.auth,
        )
        try:
            await sending.check(new)
        except RejectedError as error:
            raise RefusedError(Reason.BAD_PARAMS, str(error)) from None

        def add(sql: Connection) -> None:
            if self._context.is_revoked(new.login):
                raise RefusedError(Reason.DEVICE_REVOKED, "This device was logged out.")
            subscriptions.add(sql, new, caller.device_id)

        await self._database.run(add, durable=True)
        self._changed(new)

    async def unsubscribe(self, caller: Sender, endpoint: str) -> None:
        if own := await self._own(caller, endpoint):
            await self._end(own)

    async def test(self, caller: Sender, endpoint: str) -> None:
        """It skips the queue, so that the one who asks learns at once what is wrong."""
        if not (own := await self._own(caller, endpoint)):
            raise RefusedError(
                Reason.NOT_FOUND, "This device gets no push there. Turn notifications on again."
            )
        times, now = self._tests[own.login], time.monotonic()
        if len(times) == MOST_TESTS and now - times[0] < _TEST_WINDOW_SECONDS:
            raise RefusedError(Reason.RATE_LIMITED, "That was many tests. Try again in a minute.")
        times.append(now)
        try:
            await self._send(own, news.of_test(), KEPT_SECONDS)
        except (ChannelDownError, RejectedError) as error:
            raise RefusedError(Reason.PUSH_FAILED, str(error)) from None

    async def _deliver(self, subscription_id: str, body: bytes) -> None:
        """What waits for a subscription that has ended, or has waited too long, is dropped."""
        delivery = msgspec.json.decode(body, type=_Delivery)
        left = KEPT_SECONDS - max(now_ms() - delivery.at_ms, 0) // 1000
        every = await self._database.run(self._every)
        to = next((each for each in every if each.id == subscription_id), None)
        if not (to and left > 0 and (told := news.for_scopes(delivery.notification, to.scopes))):
            return
        try:
            await self._send(to, told, left)
        except RejectedError as error:
            log.warning("%s", error)
        else:
            await self._unheard.heard(told.tag)

    async def _send(self, to: Subscription, notification: Notification, ttl: int) -> None:
        from pilothouse.channels.push import sending

        message = msgspec.json.encode(notification)
        try:
            await sending.send(to, message, ttl, self._seed, self._context.page_url())
        except GoneError:
            await self._end(to)
            raise
        except (ChannelDownError, RejectedError) as error:
            self._problems[to.id] = str(error)
            raise
        self._problems.pop(to.id, None)

    async def _end(self, subscription: Subscription) -> None:
        remove = partial(subscriptions.remove, endpoint=subscription.endpoint)
        await self._database.run(remove, durable=True, essential=True)
        self._changed(subscription)

    def _changed(self, subscription: Subscription) -> None:
        self._problems.pop(subscription.id, None)
        self._context.publish("device.changed", {})

    async def _own(self, caller: Sender, endpoint: str) -> Subscription | None:
        wanted, every = (self._login(caller), endpoint), await self._database.run(self._every)
        return next((each for each in every if (each.login, each.endpoint) == wanted), None)

    def _login(self, caller: Sender) -> str:
        return caller.device_id or self._token_login

    def _every(self, sql: Connection) -> list[Subscription]:
        stored = subscriptions.every(sql, self._token_login)
        return [each for each in stored if not self._context.is_revoked(each.login)]
