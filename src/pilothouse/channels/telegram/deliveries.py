"""What goes to which conversation. It is posted in one transaction, and delivered later."""

from collections.abc import Iterable
from functools import partial
from sqlite3 import Connection
from typing import TYPE_CHECKING

from msgspec import json

from pilothouse.channels import news
from pilothouse.channels.context import ChannelContext
from pilothouse.channels.outbox import Outbox
from pilothouse.channels.retrying import persist
from pilothouse.channels.telegram import allowlist, cards
from pilothouse.channels.telegram.shapes import Conversation, Migrated, Say, Settle
from pilothouse.protocol.chat import RunUpdate
from pilothouse.protocol.requests import Approval, Question, Settled
from pilothouse.store.gateway import chats, conversations, inbox, outbox

if TYPE_CHECKING:
    from pilothouse.channels.telegram.api import BotApi

CHANNEL = "telegram"

_PREFIX = f"{CHANNEL}:"
_CARD = "card:"
_decode = json.Decoder(Say | Settle).decode


class Deliveries:
    def __init__(self, context: ChannelContext, outbox: Outbox) -> None:
        self._context = context
        self._outbox = outbox

    def relay(self, sql: Connection, payload: object) -> None:
        match payload:
            case RunUpdate(ends_run=True):
                for conversation in self._viewers(sql, payload.session_key):
                    self.post_ending(sql, conversation, payload)
            case Approval() | Question():
                for conversation in self._viewers(sql, payload.request.session_key):
                    self._ask(sql, conversation, payload)
            case Settled():
                settle = Settle(cards.handle_of(payload.id), cards.outcome(payload))
                for asked in conversations.notes_under(sql, CHANNEL, _card(settle.handle, "")):
                    self.post(sql, Conversation.parse(asked), [settle])

    def post(
        self, sql: Connection, conversation: Conversation, deliveries: Iterable[Say | Settle]
    ) -> None:
        self._outbox.post(sql, f"{_PREFIX}{conversation}", *map(json.encode, deliveries))

    def post_ending(self, sql: Connection, conversation: Conversation, ending: RunUpdate) -> None:
        self.post(sql, conversation, cards.of_ending(ending, self._link(ending.session_key)))

    def attach(self, sql: Connection, conversation: Conversation, user: int, key: str) -> None:
        conversations.attach(sql, CHANNEL, str(conversation), key)
        conversations.set_note(sql, CHANNEL, _attacher(conversation), b"%d" % user)
        self.post(sql, conversation, cards.plain(f"Attached to {self._place(sql, key)}."))
        self._ask_what_waits(sql, conversation, key)

    def migrate(self, group: Migrated, sql: Connection) -> None:
        """Carry all of a group over to its new id. Doing so again changes nothing."""
        old, new = group
        self._outbox.post(sql, f"{_PREFIX}{new}", *outbox.take_all(sql, f"{_PREFIX}{old}"))
        for name in conversations.notes_under(sql, CHANNEL, _CARD):
            handle, _, place = name.partition(":")
            if place == str(old):
                # A card that was sent stays behind, and is sent again if it still waits.
                if not conversations.note(sql, CHANNEL, _card(handle, old)):
                    conversations.set_note(sql, CHANNEL, _card(handle, new), b"")
                conversations.set_note(sql, CHANNEL, _card(handle, old), None)
        if (key := self.chat_of(sql, old)) and not self.chat_of(sql, new):
            conversations.attach(sql, CHANNEL, str(new), key)
            attacher = conversations.note(sql, CHANNEL, _attacher(old))
            conversations.set_note(sql, CHANNEL, _attacher(new), attacher)
            self._ask_what_waits(sql, new, key)
        conversations.detach(sql, CHANNEL, str(old))

    def chat_of(self, sql: Connection, conversation: Conversation) -> str | None:
        """An attachment counts only while the user who made it is allowed."""
        attacher = int(conversations.note(sql, CHANNEL, _attacher(conversation)) or 0)
        if attacher not in allowlist.users(self._context.config.current):
            return None
        return conversations.chat_of(sql, CHANNEL, str(conversation))

    async def keep_delivering(self, api: "BotApi") -> None:
        await self._outbox.serve_all(_PREFIX, partial(self._deliver, api))

    def _viewers(self, sql: Connection, key: str | None) -> list[Conversation]:
        """What belongs to no chat goes to each user, whose id is that of their conversation."""
        config = self._context.config.current
        if not config.document.channels.telegram.token_in_use:
            return []
        if key is None:
            return [Conversation(user) for user in sorted(allowlist.users(config))]
        attached = map(Conversation.parse, conversations.attached_to(sql, CHANNEL, key))
        return [conversation for conversation in attached if self.chat_of(sql, conversation)]

    def _ask_what_waits(self, sql: Connection, conversation: Conversation, key: str) -> None:
        for asked in inbox.waiting(sql):
            if asked.request.session_key == key:
                self._ask(sql, conversation, asked)

    def _ask(self, sql: Connection, conversation: Conversation, asked: Approval | Question) -> None:
        card = _card(cards.handle_of(asked.id), conversation)
        if conversations.note(sql, CHANNEL, card) is None:
            conversations.set_note(sql, CHANNEL, card, b"")
            key = asked.request.session_key
            messages = cards.of_request(asked, self._place(sql, key), self._link(key))
            self.post(sql, conversation, messages)

    def _link(self, key: str | None) -> str:
        return self._context.page_url().rstrip("/") + (news.chat_path(key) if key else news.INBOX)

    def _place(self, sql: Connection, key: str | None) -> str:
        titles = self._context.config.current.codex.session_catalog.prompt_titles
        chat = chats.get(sql, key, prompt_titles=titles) if key else None
        return chat.display_name if chat else "A terminal session"

    async def _deliver(self, api: "BotApi", destination: str, body: bytes) -> None:
        conversation, delivery = Conversation.parse(destination), _decode(body)
        is_group = conversation.chat_id < 0
        welcome = is_group or conversation.chat_id in allowlist.users(self._context.config.current)
        if isinstance(delivery, Settle):
            card = _card(delivery.handle, conversation)
            shown = await self._read(card)
            for message_id in shown.split() if welcome else ():
                outcome = cards.button(delivery.outcome, "settled")
                await api.replace_buttons(conversation, int(message_id), outcome)
            await self._write(card, None)
        elif welcome:
            match await api.send(conversation, delivery):
                case Migrated() as group:  # This delivery still waits, and so moves too.
                    await persist(partial(self._context.database.run, partial(self.migrate, group)))
                case int(sent) if delivery.handle:
                    card = _card(delivery.handle, conversation)
                    await self._write(card, b"%s %d" % (await self._read(card), sent))

    async def _read(self, name: str) -> bytes:
        read = partial(conversations.note, channel=CHANNEL, name=name)
        return await persist(partial(self._context.database.run, read)) or b""

    async def _write(self, name: str, body: bytes | None) -> None:
        write = partial(conversations.set_note, channel=CHANNEL, name=name, body=body)
        await persist(partial(self._context.database.run, write))


def _card(handle: str, conversation: Conversation | str) -> str:
    """Name the note that lists the messages which bear a request's buttons."""
    return f"{_CARD}{handle}:{conversation}"


def _attacher(conversation: Conversation) -> str:
    return f"attacher:{conversation}"
