"""What a method's handler has to work with."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import TypeVar

from pilothouse.catalog.fleet import Fleet
from pilothouse.catalog.registry import Hosts
from pilothouse.catalog.viewers import Viewers
from pilothouse.channels.watcher import Watcher
from pilothouse.chat.control import Control, Sender
from pilothouse.chat.messenger import Messenger
from pilothouse.chat.service import ChatService
from pilothouse.config.live import LiveConfig
from pilothouse.gateway.addresses import Addresses
from pilothouse.gateway.connection import Connection, Connections
from pilothouse.gateway.devices import DeviceRegistry
from pilothouse.node.gateway.pairing import Pairing
from pilothouse.protocol.operations import Operation
from pilothouse.protocol.scopes import Scope, require
from pilothouse.store.gateway.audit import AuditLog, Record
from pilothouse.tasks import Tasks

T = TypeVar("T")


@dataclass(frozen=True)
class Gateway:
    config: LiveConfig
    hosts: Hosts
    fleet: Fleet
    viewers: Viewers
    chats: ChatService
    control: Control
    audit: AuditLog
    messenger: Messenger
    watcher: Watcher
    connections: Connections
    devices: DeviceRegistry
    pairing: Pairing
    tasks: Tasks
    require_catalog: Callable[[], None]
    storage_problems: Callable[[], Awaitable[list[str]]]
    demo: bool
    addresses: Addresses


@dataclass(frozen=True)
class Call:
    gateway: Gateway
    caller: Connection

    def require(self, scope: Scope, advice: str) -> None:
        require(self.caller.scopes, scope, advice)

    @property
    def sender(self) -> Sender:
        return Sender(self.caller.name, self.caller.scopes, self.caller.device_id)

    async def on_host(self, host_id: str, operation: Operation[T]) -> T:
        return await self.gateway.control.on_host(self.sender, host_id, operation)

    async def in_chat(self, key: str, operation: Operation[T]) -> T:
        return await self.gateway.control.in_chat(self.sender, key, operation)

    def recording(
        self, action: str, detail: str, host_id: str | None = None, *, essential: bool = False
    ) -> AbstractAsyncContextManager[Record]:
        caller = self.caller
        record = Record(caller.name, action, host_id, detail=detail, device_id=caller.device_id)
        return self.gateway.audit.recording(record, essential=essential)
