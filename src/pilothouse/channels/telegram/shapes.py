"""What comes from Telegram, and what waits to go there."""

import re
from typing import NamedTuple, Self

from msgspec import Struct

COMMAND = re.compile(r"(/\w+)(?:@(\w+))?(\s.*)?", re.DOTALL)


class Conversation(NamedTuple):
    """One of Telegram's chats, or a topic in one. It is stored as its text."""

    chat_id: int
    topic_id: int | None = None

    def __str__(self) -> str:
        return f"{self.chat_id}/{self.topic_id}" if self.topic_id else str(self.chat_id)

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(*map(int, text.split("/")))


class Button(Struct):
    label: str
    data: str


class Say(Struct, tag="say"):
    """With a `handle`, its buttons belong to a request, and change when that is settled."""

    text: str
    buttons: list[Button] = []
    handle: str | None = None


class Settle(Struct, tag="settle"):
    handle: str
    outcome: str


class Said(NamedTuple):
    """`replied_data` is that of the last button under the message of ours that it replies to."""

    conversation: Conversation
    user: int
    text: str
    photo_ids: tuple[str, ...]
    has_other_media: bool
    replied_data: str | None
    album: str | None
    sent_at: float


class Pressed(NamedTuple):
    conversation: Conversation
    user: int
    data: str
    press_id: str


class Migrated(NamedTuple):
    """A group has become a supergroup, which has another id."""

    old: Conversation
    new: Conversation


class Update(NamedTuple):
    id: int
    event: Said | Pressed | Migrated | None


class Identity(NamedTuple):
    id: int
    username: str
