"""What a method's handler has to work with."""

from collections.abc import Callable
from dataclasses import dataclass

from pilothouse.catalog.audience import Audience
from pilothouse.catalog.fleet import Fleet
from pilothouse.chat.service import ChatService
from pilothouse.config.live import LiveConfig
from pilothouse.gateway.connection import Connection, Connections
from pilothouse.gateway.devices import DeviceRegistry
from pilothouse.host.registry import Hosts
from pilothouse.tasks import Tasks


@dataclass(frozen=True)
class Gateway:
    config: LiveConfig
    hosts: Hosts
    fleet: Fleet
    audience: Audience
    chats: ChatService
    connections: Connections
    devices: DeviceRegistry
    tasks: Tasks
    require_catalog: Callable[[], None]
    demo: bool
    url: str
    outside_url: str | None
    """Where other machines reach the gateway, if they can."""


@dataclass(frozen=True)
class Call:
    gateway: Gateway
    caller: Connection
