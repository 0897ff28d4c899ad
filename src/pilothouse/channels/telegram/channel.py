"""The Telegram channel, which runs while the configuration names a bot."""

import asyncio
import logging
from functools import partial
from sqlite3 import Connection
from typing import TYPE_CHECKING

from pilothouse.channels import extras
from pilothouse.channels.context import ChannelContext
from pilothouse.channels.outbox import Outbox
from pilothouse.channels.retrying import persist
from pilothouse.channels.telegram import allowlist
from pilothouse.channels.telegram.answers import Answers
from pilothouse.channels.telegram.deliveries import Deliveries
from pilothouse.channels.telegram.listener import Listener, conversation_in
from pilothouse.channels.telegram.shapes import Conversation
from pilothouse.protocol.chat import RunUpdate
from pilothouse.protocol.requests import Settled
from pilothouse.tasks import Tasks, in_daemon_thread

if TYPE_CHECKING:
    from pilothouse.channels.telegram.api import BotApi

log = logging.getLogger(__name__)


class TelegramChannel:
    def __init__(self, context: ChannelContext, outbox: Outbox) -> None:
        self._context = context
        self._deliveries = Deliveries(context, outbox)
        self._answers = Answers(context.chats, context.control)

    def relay(self, sql: Connection, payload: object) -> None:
        self._deliveries.relay(sql, payload)

    def heard(self, event: str, payload: object) -> None:
        """A command's answer is in no journal, and is only for whoever gave the command."""
        match payload:
            case RunUpdate(command=str()) if conversation := conversation_in(payload.run_id):
                self._context.tasks.spawn(self._post_answer(conversation, payload))
            case Settled():
                self._answers.forget(payload.id)

    async def keep_running(self) -> None:
        changed, running = asyncio.Event(), Tasks()
        self._context.config.on_change(changed.set)
        in_use = None
        try:
            while True:
                changed.clear()
                config = self._context.config.current
                if warning := allowlist.warning(config):
                    log.warning("%s", warning)
                settings = config.document.channels.telegram
                if in_use != (wanted := (settings.token_in_use, settings.api_root)):
                    in_use = wanted
                    await running.close()
                    if settings.token_in_use and extras.is_installed("telegram"):
                        running.spawn(self._run(settings.token_in_use, settings.api_root))
                await changed.wait()
        finally:
            await running.close()

    async def _run(self, token: str, root: str | None) -> None:
        api, delivering = await in_daemon_thread(partial(_load_api, token, root)), Tasks()
        try:
            me = await persist(api.identity)
            log.info("Connected to Telegram as @%s", me.username)
            delivering.spawn(self._deliveries.keep_delivering(api))
            await Listener(self._context, self._deliveries, self._answers, api, me).keep_listening()
        finally:
            await delivering.close()
            await api.close()

    async def _post_answer(self, conversation: Conversation, ending: RunUpdate) -> None:
        await self._context.database.run(
            lambda sql: self._deliveries.post_ending(sql, conversation, ending)
        )


def _load_api(token: str, root: str | None) -> "BotApi":
    """The import is slow enough to hold up a turn, if it were done on the event loop."""
    from pilothouse.channels.telegram.api import BotApi

    return BotApi(token, root)
