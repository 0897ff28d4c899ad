"""What a method's handler has to work with."""

from collections.abc import Callable
from dataclasses import dataclass

from pilothouse.catalog.audience import Audience
from pilothouse.catalog.fleet import Fleet
from pilothouse.channels.watcher import Watcher
from pilothouse.chat.messenger import Messenger
from pilothouse.chat.service import ChatService
from pilothouse.config.live import LiveConfig
from pilothouse.gateway.connection import Connection, Connections
from pilothouse.gateway.devices import DeviceRegistry
from pilothouse.gateway.reach import Reach
from pilothouse.host.registry import Hosts
from pilothouse.node.pairing import Pairing
from pilothouse.protocol.scopes import Scope, require
from pilothouse.tasks import Tasks


@dataclass(frozen=True)
class Gateway:
    config: LiveConfig
    hosts: Hosts
    fleet: Fleet
    audience: Audience
    chats: ChatService
    messenger: Messenger
    watcher: Watcher
    connections: Connections
    devices: DeviceRegistry
    pairing: Pairing
    tasks: Tasks
    require_catalog: Callable[[], None]
    demo: bool
    reach: Reach


@dataclass(frozen=True)
class Call:
    gateway: Gateway
    caller: Connection

    def require(self, scope: Scope, advice: str) -> None:
        require(self.caller.scopes, scope, advice)
