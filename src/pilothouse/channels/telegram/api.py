"""The Bot API, through python-telegram-bot. Its errors and its log quote the token; ours do not."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

import telegram
from telegram import error as errors
from telegram.request import HTTPXRequest

from pilothouse.channels.retrying import ChannelDownError
from pilothouse.channels.telegram import limits
from pilothouse.channels.telegram.shapes import (
    Button,
    Conversation,
    Identity,
    Migrated,
    Pressed,
    Said,
    Say,
    Update,
)
from pilothouse.errors import Reason, RefusedError
from pilothouse.text import one_line

log = logging.getLogger(__name__)

_ROOT = "https://api.telegram.org"
_POLL_SECONDS = 30
_ANSWER_SECONDS = 20  # To give up on a message that did arrive would send it twice.
# Telegram calls these bad requests, but a user or a group's admin can put each right.
_KEPT_OUT = re.compile("chat not found|topic_closed|not enough rights|no rights", re.IGNORECASE)


class BotApi:
    def __init__(self, token: str, root: str | None) -> None:
        logging.getLogger("telegram").setLevel(logging.CRITICAL + 1)
        logging.getLogger("httpx").setLevel(logging.WARNING)
        root, self._token = (root or _ROOT).rstrip("/"), token.strip() or token
        self._http = HTTPXRequest(read_timeout=_ANSWER_SECONDS)
        self._bot = telegram.Bot(
            self._token,
            base_url=f"{root}/bot",
            base_file_url=f"{root}/file/bot",
            request=self._http,
            get_updates_request=self._http,
        )

    async def close(self) -> None:
        await self._http.shutdown()

    async def identity(self) -> Identity:
        with _translated():
            me = await self._bot.get_me()
        return Identity(me.id, me.username or "")

    async def updates(self, me: Identity, offset: int | None) -> list[Update]:
        with _translated():
            updates = await self._bot.get_updates(
                offset, timeout=_POLL_SECONDS, allowed_updates=["message", "callback_query"]
            )
        return [Update(update.update_id, _event_in(update, me)) for update in updates]

    async def send(self, conversation: Conversation, say: Say) -> int | Migrated | None:
        """Give the message's id, or where it must go instead, or None if it can go nowhere."""
        with _translated():
            try:
                sent = await self._bot.send_message(
                    conversation.chat_id,
                    say.text,
                    message_thread_id=conversation.topic_id,
                    reply_markup=_keyboard(say.buttons),
                    link_preview_options=telegram.LinkPreviewOptions(is_disabled=True),
                )
            except errors.ChatMigrated as error:
                return Migrated(conversation, Conversation(error.new_chat_id))
            except errors.BadRequest as error:
                if _KEPT_OUT.search(error.message):
                    raise errors.Forbidden(error.message) from None
                why = one_line(error.message.replace(self._token, "…"))[:200]
                log.warning("Telegram refused a message for good (%s). Read it in the page.", why)
                return None
        return sent.message_id

    async def replace_buttons(
        self, conversation: Conversation, message_id: int, button: Button
    ) -> None:
        # The message may have been deleted, or changed already before a crash.
        with _translated(), suppress(errors.BadRequest, errors.ChatMigrated):
            await self._bot.edit_message_reply_markup(
                conversation.chat_id, message_id, reply_markup=_keyboard([button])
            )

    async def toast(self, press_id: str, text: str) -> None:
        """It is of use only at once, so it is not tried again."""
        with suppress(errors.TelegramError):
            await self._bot.answer_callback_query(press_id, limits.shortened(text, limits.TOAST))

    async def download(self, file_id: str) -> bytes:
        try:
            return bytes(await (await self._bot.get_file(file_id)).download_as_bytearray())
        except errors.TelegramError:
            message = "Telegram did not hand over the photo. Send it again."
            raise RefusedError(Reason.NOT_FOUND, message) from None


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except errors.RetryAfter as error:
        wait = error.retry_after
        seconds = wait.total_seconds() if isinstance(wait, timedelta) else wait
        raise ChannelDownError("Telegram asks for a pause.", seconds) from None
    except Exception as error:  # Whatever is at `apiRoot` may answer in any shape.
        raise ChannelDownError(_advice(error)) from None


def _advice(error: Exception) -> str:
    match error:
        case errors.InvalidToken():
            return "Telegram does not take the token. Check channels.telegram.botToken."
        case errors.Forbidden():
            return (
                "Telegram keeps the bot out of a conversation. "
                "Start or unblock the bot there, or let it write."
            )
        case errors.Conflict():
            return "A webhook or another program takes this Telegram bot's updates. Stop it."
    return "Telegram cannot be reached. Check the network, and channels.telegram.apiRoot if set."


def _keyboard(buttons: list[Button]) -> telegram.InlineKeyboardMarkup | None:
    column = [telegram.InlineKeyboardButton(b.label, callback_data=b.data) for b in buttons]
    return telegram.InlineKeyboardMarkup.from_column(column) if column else None


def _event_in(update: telegram.Update, me: Identity) -> Said | Pressed | Migrated | None:
    if (press := update.callback_query) and press.message and press.data:
        return Pressed(_conversation_of(press.message), press.from_user.id, press.data, press.id)
    if (message := update.message) is None:
        return None
    here = _conversation_of(message)
    if message.migrate_to_chat_id:
        return Migrated(here, Conversation(message.migrate_to_chat_id))
    if message.migrate_from_chat_id:  # Either of the two may come first.
        return Migrated(Conversation(message.migrate_from_chat_id), here)
    if not (message.from_user and (message.text or message.effective_attachment)):
        return None
    return Said(
        here,
        message.from_user.id,
        text=message.text or message.caption or "",
        photo_ids=tuple(size.file_id for size in message.photo[-1:]),  # The last is the largest.
        has_other_media=not (message.text or message.photo),
        replied_data=_last_button_data(message.reply_to_message, me),
        album=message.media_group_id,
        sent_at=message.date.timestamp(),
    )


def _conversation_of(message: telegram.MaybeInaccessibleMessage) -> Conversation:
    # A chain of replies has a thread id too, but nothing can be sent to that.
    if isinstance(message, telegram.Message) and message.is_topic_message:
        return Conversation(message.chat.id, message.message_thread_id)
    return Conversation(message.chat.id)


def _last_button_data(message: telegram.Message | None, me: Identity) -> str | None:
    if not (message and message.from_user and message.from_user.id == me.id):
        return None
    rows = message.reply_markup.inline_keyboard if message.reply_markup else ()
    return str(rows[-1][-1].callback_data) if rows else None
