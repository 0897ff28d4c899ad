"""Putting the channels together."""

import logging
from typing import NamedTuple

from pilothouse.channels import extras
from pilothouse.channels.notifier import Notifier
from pilothouse.channels.outbox import Outbox
from pilothouse.channels.surroundings import Surroundings
from pilothouse.channels.telegram.channel import TelegramChannel
from pilothouse.channels.watcher import Watcher
from pilothouse.chat.follower import Relay

log = logging.getLogger(__name__)


class Channels(NamedTuple):
    relays: list[Relay]
    watcher: Watcher


def open_channels(around: Surroundings) -> Channels:
    def report_missing_extras() -> None:
        for advice in extras.missing(around.config.current):
            log.warning("%s", advice)

    report_missing_extras()
    around.config.on_change(report_missing_extras)
    outbox = Outbox(around.database)
    notifier = Notifier(
        around.config,
        around.database,
        outbox,
        around.publish,
        around.page_url,
        lambda host_id: around.hosts.standing(host_id)[0],
    )
    watcher = Watcher(around.hosts, around.audience, notifier, around.database, around.publish)
    telegram = TelegramChannel(around, outbox)
    around.on_event(telegram.heard)
    around.tasks.spawn(telegram.keep_running())
    around.tasks.spawn(notifier.keep_delivering())
    around.tasks.spawn(watcher.keep_watching())
    return Channels([notifier.relay, telegram.relay], watcher)
