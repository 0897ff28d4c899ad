"""Putting the channels together."""

import logging
from typing import NamedTuple

from pilothouse.channels import extras
from pilothouse.channels.context import ChannelContext
from pilothouse.channels.notifier import Notifier
from pilothouse.channels.outbox import Outbox
from pilothouse.channels.push.channel import PushChannel
from pilothouse.channels.telegram.channel import TelegramChannel
from pilothouse.channels.unheard import Unheard
from pilothouse.channels.watcher import Watcher
from pilothouse.chat.follower import Relay
from pilothouse.store.gateway import subscriptions

log = logging.getLogger(__name__)


class Channels(NamedTuple):
    relays: list[Relay]
    watcher: Watcher
    push: PushChannel
    unheard: Unheard


async def open_channels(context: ChannelContext) -> Channels:
    def report_missing_extras() -> None:
        for advice in extras.missing(context.config.current):
            log.warning("%s", advice)

    report_missing_extras()
    context.config.on_change(report_missing_extras)
    outbox = Outbox(context.database)
    unheard = Unheard(context.database, context.publish)
    push = PushChannel(context, outbox, unheard, await context.database.run(subscriptions.seed))
    notifier = Notifier(
        context.config,
        context.database,
        outbox,
        context.publish,
        context.page_url,
        context.hosts.label,
        push.post,
    )
    watcher = Watcher(context.hosts, context.viewers, notifier, context.database, context.publish)
    telegram = TelegramChannel(context, outbox)
    context.on_event(telegram.heard)
    context.tasks.spawn(telegram.keep_running())
    context.tasks.spawn(notifier.keep_delivering())
    context.tasks.spawn(push.keep_delivering())
    context.tasks.spawn(watcher.keep_watching())
    return Channels([notifier.relay, telegram.relay], watcher, push, unheard)
