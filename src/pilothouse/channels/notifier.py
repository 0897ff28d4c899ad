"""Notifications: to every open page, and through Apprise to each configured URL."""

import asyncio
import hashlib
import logging
from collections.abc import Callable
from functools import partial
from sqlite3 import Connection

import msgspec

from pilothouse.channels import extras, news
from pilothouse.channels.outbox import Outbox
from pilothouse.channels.retrying import ChannelDownError, persist
from pilothouse.config.live import LiveConfig
from pilothouse.protocol.chat import Notification
from pilothouse.store import conversations, outbox
from pilothouse.store.database import Database
from pilothouse.tasks import Tasks, in_daemon_thread

_CHANNEL = "apprise"
_PREFIX = f"{_CHANNEL}:"


class Notifier:
    def __init__(
        self,
        config: LiveConfig,
        database: Database,
        deliveries: Outbox,
        publish: Callable[[str, object], None],
        page_url: str,
        label_of: Callable[[str], str],
    ) -> None:
        self._label_of = label_of
        self._config = config
        self._database = database
        self._deliveries = deliveries
        self._publish = publish
        self._page_url = page_url.rstrip("/")
        self._loop = asyncio.get_running_loop()

    def relay(self, sql: Connection, event: str, payload: object) -> None:
        if notification := news.of_event(sql, payload, self._label_of):
            self.post(sql, notification)

    def post(self, sql: Connection, notification: Notification) -> None:
        """This is part of the transaction that causes it, so one event makes one notification."""
        for destination in self._urls():
            self._deliveries.post(sql, destination, msgspec.json.encode(notification))
        self._loop.call_soon_threadsafe(self._publish, "notification", notification)

    async def keep_delivering(self) -> None:
        changed, tasks = asyncio.Event(), Tasks()
        couriers: dict[str, asyncio.Task[None]] = {}
        self._config.on_change(changed.set)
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
                            self._deliveries.serve(destination, deliver)
                        )
                if urls:
                    await persist(partial(self._database.run, partial(self._readdress, set(urls))))
                await changed.wait()
        finally:
            await tasks.close()

    def _urls(self) -> dict[str, str]:
        """A URL holds its own secret, so the database gets only its digest."""
        urls = self._config.current.document.notifications.urls
        return {_PREFIX + hashlib.sha256(url.encode()).hexdigest()[:16]: url for url in urls}

    def _readdress(self, wanted: set[str], sql: Connection) -> None:
        """What waited for a URL that was since corrected goes to the URLs that are new."""
        known = (conversations.note(sql, _CHANNEL, "destinations") or b"").decode().split()
        conversations.set_note(sql, _CHANNEL, "destinations", " ".join(wanted).encode())
        stranded: dict[bytes, None] = {}  # What waited for two of them goes on once.
        for old in outbox.destinations(sql, _PREFIX) - wanted:
            while delivery := outbox.first(sql, old):
                stranded[delivery[1]] = None
                outbox.remove(sql, delivery[0])
        for destination in wanted.difference(known):
            self._deliveries.post(sql, destination, *stranded)

    async def _deliver(self, url: str, body: bytes) -> None:
        notification = msgspec.json.decode(body, type=Notification)
        text = f"{notification.body}\n{self._page_url}{notification.path}"
        await in_daemon_thread(partial(_send, url, notification.title, text))


def _send(url: str, title: str, text: str) -> None:
    import apprise

    logging.getLogger("apprise").disabled = True  # It would quote the URL.
    sender, scheme = apprise.Apprise(), url.partition("://")[0][:20] if "://" in url else "?"
    if not sender.add(url):
        raise ChannelDownError(f"Apprise does not take the {scheme}:// URL in notifications.urls.")
    if not sender.notify(title=title, body=text, body_format=apprise.NotifyFormat.TEXT):
        raise ChannelDownError(f"The {scheme}:// URL in notifications.urls took no notification.")
