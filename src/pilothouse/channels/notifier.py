"""Notifications: to every open page, by push, and through Apprise to each configured URL."""

import asyncio
from collections.abc import Callable
from functools import partial
from sqlite3 import Connection

import msgspec

from pilothouse.channels import extras, news, targets
from pilothouse.channels.outbox import Outbox
from pilothouse.channels.retrying import persist
from pilothouse.channels.unheard import Unheard
from pilothouse.config.live import LiveConfig
from pilothouse.protocol.chat import Notification
from pilothouse.store.database import Database
from pilothouse.store.gateway import conversations, outbox
from pilothouse.tasks import Tasks, in_daemon_thread

_CHANNEL = "apprise"
_PREFIX = f"{_CHANNEL}:"
_PAGES = "pages"


class _Delivery(Notification):
    reached: frozenset[str] = frozenset()
    """The targets that have it already."""


class Notifier:
    def __init__(
        self,
        config: LiveConfig,
        database: Database,
        deliveries: Outbox,
        publish: Callable[[str, object], None],
        page_url: Callable[[], str],
        label_of: Callable[[str], str],
        push: Callable[[Connection, Notification], None],
    ) -> None:
        self._push = push
        self._unheard = Unheard(database, publish)
        self._label_of = label_of
        self._config = config
        self._database = database
        self._deliveries = deliveries
        self._publish = publish
        self._page_url = page_url

    def relay(self, sql: Connection, payload: object) -> None:
        if notification := news.of_event(sql, payload, self._label_of):
            self.post(sql, notification)

    def post(self, sql: Connection, notification: Notification) -> None:
        """This is part of the transaction that causes it, so one event makes one notification."""
        for destination in (*self._urls(), _PAGES):
            self._deliveries.post(sql, destination, msgspec.json.encode(notification))
        self._push(sql, notification)

    async def keep_delivering(self) -> None:
        changed, tasks = asyncio.Event(), Tasks()
        couriers: dict[str, asyncio.Task[None]] = {}
        self._config.on_change(changed.set)
        tasks.spawn(self._deliveries.serve(_PAGES, self._show))
        try:
            while True:
                changed.clear()
                urls = self._urls()
                for destination in couriers.keys() - urls.keys():
                    couriers.pop(destination).cancel()
                for destination in urls.keys() - couriers.keys():
                    if extras.is_installed("notifications"):
                        deliver = partial(self._deliver, urls[destination])
                        couriers[destination] = tasks.spawn(
                            self._deliveries.serve_all(destination, deliver)
                        )
                if urls:
                    await persist(partial(self._database.run, partial(self._readdress, set(urls))))
                await changed.wait()
        finally:
            await tasks.close()

    def _urls(self) -> dict[str, str]:
        urls = self._config.current.document.notifications.urls
        return {_destination(url): url for url in urls}

    def _readdress(self, wanted: set[str], sql: Connection) -> None:
        """What waited for a URL that was since corrected goes to the URLs that are new."""
        known = (conversations.note(sql, _CHANNEL, "destinations") or b"").decode().split()
        conversations.set_note(sql, _CHANNEL, "destinations", " ".join(wanted).encode())
        stranded: dict[bytes, None] = {}  # What waited for two of them goes on once.
        for old in outbox.destinations(sql, _PREFIX):
            if not old.startswith(tuple(wanted)):
                stranded |= dict.fromkeys(outbox.take_all(sql, old))
        for destination in wanted.difference(known):
            self._deliveries.post(sql, destination, *stranded)

    async def _show(self, body: bytes) -> None:
        self._publish("notification", msgspec.json.decode(body, type=Notification))

    async def _deliver(self, url: str, _queue: str, body: bytes) -> None:
        """What only some targets took waits for the rest in a queue of theirs, holding up none."""
        delivery = msgspec.json.decode(body, type=_Delivery)
        text = f"{delivery.body}\n{self._page_url().rstrip('/')}{delivery.path}"
        send = partial(targets.send, url, delivery.title, text, delivery.reached)
        delivery.reached, is_complete = await in_daemon_thread(send)
        await self._unheard.heard(delivery.tag)
        if not is_complete:
            await persist(partial(self._database.run, partial(self._set_aside, url, delivery)))

    def _set_aside(self, url: str, delivery: _Delivery, sql: Connection) -> None:
        queue = targets.digest(" ".join(sorted(delivery.reached)))
        self._deliveries.post(sql, f"{_destination(url)}:{queue}", msgspec.json.encode(delivery))


def _destination(url: str) -> str:
    return _PREFIX + targets.digest(url)
