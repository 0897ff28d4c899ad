"""What a command is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from pilothouse.chat.control import Control, Sender
from pilothouse.chat.service import ChatService
from pilothouse.host.registry import Hosts
from pilothouse.protocol.chat import Chat, Image
from pilothouse.protocol.methods.base import Operation

T = TypeVar("T")


class Arguments(NamedTuple):
    words: list[str]
    options: dict[str, str]

    @property
    def first(self) -> str | None:
        return self.words[0] if self.words else None


class Answer(NamedTuple):
    text: str
    opened_key: str | None = None


@dataclass(frozen=True)
class Call:
    chat: Chat
    run_id: str
    images: list[Image]
    sender: Sender
    control: Control
    chats: ChatService
    hosts: Hosts
    require_catalog: Callable[[], None]

    @property
    def key(self) -> str:
        return self.chat.key

    async def perform(self, operation: Operation[T]) -> T:
        return await self.control.perform(self.sender, operation)

    async def chat_now(self) -> Chat:
        return await self.chats.get(self.chat.key)
