"""What a command is given, and what it gives back."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple

from pilothouse.chat.service import ChatService
from pilothouse.host.interfaces import RunnerHost
from pilothouse.host.registry import Hosts
from pilothouse.protocol.chat import Chat


class Sender(NamedTuple):
    name: str
    scopes: Collection[str]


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
    sender: Sender
    chats: ChatService
    hosts: Hosts
    require_catalog: Callable[[], None]

    @property
    def runner(self) -> RunnerHost:
        return self.hosts.runner(self.chat.host_id)

    async def chat_now(self) -> Chat:
        return await self.chats.get(self.chat.key)
