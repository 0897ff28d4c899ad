"""Polling for what the allowed users say and press, and acting on it."""

import asyncio
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from sqlite3 import Connection
from typing import TYPE_CHECKING, TypeAlias

from pilothouse.channels.context import ChannelContext
from pilothouse.channels.retrying import persist
from pilothouse.channels.telegram import allowlist, cards, parts
from pilothouse.channels.telegram.answers import Answers, sender
from pilothouse.channels.telegram.deliveries import CHANNEL, Deliveries
from pilothouse.channels.telegram.shapes import (
    COMMAND,
    Conversation,
    Identity,
    Migrated,
    Pressed,
    Said,
    Say,
    Update,
)
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import Image, Prompt
from pilothouse.store.gateway import chats, conversations
from pilothouse.tasks import log_bug

if TYPE_CHECKING:
    from pilothouse.channels.telegram.api import BotApi

log = logging.getLogger(__name__)

Effect: TypeAlias = Callable[[Connection], None] | list[Say]
"""A change, or a reply. It is committed with the offset past its update, and so happens once."""

_RUN_ID = re.compile(rf"{CHANNEL}:(-?[0-9]{{1,19}}(?:/[0-9]{{1,19}})?):[0-9]+:[0-9]+")
_MOST_CHATS = 20
_NEXT_PART_SECONDS = 1.5
_HELP = """\
/chats: choose a chat to attach to this conversation
/attach KEY: attach a chat by its key, or by the end of it
/detach: leave the chat
/codex help: list the attached chat's own commands

Any other text, and any photo, goes to the attached chat."""
_BUSY = (
    "A turn is running, so that was not sent. Add to the turn with /codex steer TEXT, "
    "or end it with /codex stop. To answer a question, reply to its message."
)


def conversation_in(run_id: str) -> Conversation | None:
    """Give the conversation that a run was started from, if any."""
    found = _RUN_ID.fullmatch(run_id)
    return Conversation.parse(found[1]) if found else None


class Listener:
    def __init__(
        self,
        context: ChannelContext,
        deliveries: Deliveries,
        answers: Answers,
        api: "BotApi",
        me: Identity,
    ) -> None:
        self._context = context
        self._deliveries = deliveries
        self._answers = answers
        self._api = api
        self._me = me
        self._offset_note = f"offset:{me.id}"
        self._offset: int | None = None

    async def keep_listening(self) -> None:
        read = partial(conversations.note, channel=CHANNEL, name=self._offset_note)
        stored = await persist(partial(self._context.database.run, read))
        self._offset = int(stored) if stored else None
        while True:
            await persist(self._poll)

    async def _poll(self) -> None:
        run = self._context.database.run
        updates = await self._whole_updates(self._offset)
        for update in updates:
            effect = await self._hear(update)
            try:
                await run(partial(self._commit, update, effect))
            except RefusedError as error:  # A Stop or a Deny may be next, so it must go on.
                if effect and isinstance(update.event, Said | Pressed):
                    for say in effect if isinstance(effect, list) else cards.plain(str(error)):
                        await self._api.send(update.event.conversation, say)
            self._offset = update.id + 1
        if self._offset and not updates:
            # Telegram has it now. After a quiet week its ids start afresh, and perhaps lower.
            self._offset = None
            with suppress(RefusedError):
                await run(lambda sql: conversations.set_note(sql, CHANNEL, self._offset_note, None))

    async def _whole_updates(self, offset: int | None) -> list[Update]:
        """Wait for all parts of a message. Telegram keeps them meanwhile, as the offset stays."""
        awaited: list[Update] = []
        while True:
            updates = await self._api.updates(self._me, offset)
            unended = [u for u in updates if parts.may_go_on(u) and self._is_allowed(u.event)]
            if len(unended) <= len(awaited):
                return parts.joined(updates)
            awaited = unended
            await asyncio.sleep(_NEXT_PART_SECONDS)

    def _is_allowed(self, event: object) -> bool:
        allowed = allowlist.users(self._context.config.current)
        return isinstance(event, Said | Pressed) and event.user in allowed

    def _commit(self, update: Update, effect: Effect | None, sql: Connection) -> None:
        conversations.set_note(sql, CHANNEL, self._offset_note, b"%d" % (update.id + 1))
        if callable(effect):
            effect(sql)
        elif effect and isinstance(update.event, Said | Pressed):
            self._deliveries.post(sql, update.event.conversation, effect)

    async def _hear(self, update: Update) -> Effect | None:
        if (event := update.event) is None:
            return None
        if isinstance(event, Migrated):  # It is Telegram's own word, whoever caused it.
            return partial(self._deliveries.migrate, event)
        if not self._is_allowed(event):
            log.info("Ignored Telegram user %d, who is not in allowFrom.", event.user)
            return None
        try:
            if isinstance(event, Pressed):
                return await self._pressed(event)
            return await self._said(event, update.id)
        except RefusedError as error:
            return cards.plain(_BUSY if error.reason == Reason.RUN_IN_PROGRESS else str(error))
        except Exception as error:  # To try this one for ever would hold up all the others.
            log_bug(error)
            return cards.plain("Pilothouse failed at that. Its log says where.")

    async def _pressed(self, press: Pressed) -> Effect | None:
        action, _, rest = press.data.partition(" ")
        effect, words = None, ""
        try:
            if action == "attach":
                effect = await self._attach(press, rest)
            else:
                words = await self._answers.press(press.data, _name(press))
        except RefusedError as error:
            words = str(error)
        await self._api.toast(press.press_id, words)
        return effect

    async def _said(self, said: Said, update_id: int) -> Effect | None:
        if said.has_other_media:
            return cards.plain("Only text and photos can go to a chat, so that was not sent.")
        # A late answer is refused here too, or it would start a turn.
        if said.replied_data and said.replied_data.startswith(("decline", "settled")):
            if said.photo_ids:
                return cards.plain("An answer cannot hold a photo. Reply with text alone.")
            words = await self._answers.reply(said.replied_data, said.text, _name(said))
            return cards.plain(words)
        if command := COMMAND.fullmatch(said.text.strip()):
            name, addressee, rest = command.groups("")
            if addressee.lower() not in ("", self._me.username.lower()):
                return None
            if effect := await self._obey(said, name.lower(), rest.strip()):
                return effect
            said = said._replace(text=name + rest)
        return await self._pass_on(said, update_id)

    async def _obey(self, said: Said, command: str, rest: str) -> Effect | None:
        match command:
            case "/start" | "/help":
                return cards.plain(_HELP)
            case "/attach" if rest:
                return await self._attach(said, rest)
            case "/chats" | "/attach":
                query = chats.Query(_MOST_CHATS, 0, rest, False, self._prompt_titles)
                found = (await self._context.chats.page(query)).sessions
                buttons = [cards.attach_button(chat.display_name, chat.key) for chat in found]
                none = "There is no such chat. Start one in the page, or with `pilothouse chat`."
                return cards.plain("Attach which chat?" if found else none, *buttons)
            case "/detach":
                return partial(self._detach, said)
        return None

    async def _attach(self, event: Said | Pressed, fragment: str) -> Effect:
        chat = await self._context.chats.find(fragment, prompt_titles=False)
        return lambda sql: self._deliveries.attach(sql, event.conversation, event.user, chat.key)

    def _detach(self, said: Said, sql: Connection) -> None:
        was_attached = conversations.detach(sql, CHANNEL, str(said.conversation))
        words = "Detached." if was_attached else "No chat is attached."
        self._deliveries.post(sql, said.conversation, cards.plain(words))

    async def _pass_on(self, said: Said, update_id: int) -> Effect | None:
        key = await self._context.database.run(
            lambda sql: self._deliveries.chat_of(sql, said.conversation)
        )
        if key is None:
            return cards.plain("No chat is attached. Choose one with /chats.")
        photos = [await self._api.download(photo_id) for photo_id in said.photo_ids]
        await self._context.messenger.send(
            key,
            f"{CHANNEL}:{said.conversation}:{self._me.id}:{update_id}",
            Prompt(said.text, [Image("image/jpeg", photo) for photo in photos]),
            sender(_name(said)),
        )
        return None

    @property
    def _prompt_titles(self) -> bool:
        return self._context.config.current.codex.session_catalog.prompt_titles


def _name(event: Said | Pressed) -> str:
    return f"Telegram user {event.user}"
