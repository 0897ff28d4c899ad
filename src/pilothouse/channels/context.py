"""What a channel has to work with."""

from collections.abc import Callable
from dataclasses import dataclass

from pilothouse.catalog.viewers import Viewers
from pilothouse.chat.control import Control
from pilothouse.chat.messenger import Messenger
from pilothouse.chat.service import ChatService
from pilothouse.config.live import LiveConfig
from pilothouse.host.registry import Hosts
from pilothouse.store.database import Database
from pilothouse.tasks import Tasks


@dataclass(frozen=True)
class ChannelContext:
    config: LiveConfig
    database: Database
    hosts: Hosts
    viewers: Viewers
    chats: ChatService
    control: Control
    messenger: Messenger
    publish: Callable[[str, object], None]
    on_event: Callable[[Callable[[str, object], None]], None]
    page_url: Callable[[], str]
    tasks: Tasks
    token: str
    is_revoked: Callable[[str], bool]
    """Whether a device is, which the database may not know yet."""
