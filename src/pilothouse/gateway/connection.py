"""One client's outgoing frames, and the set of clients that hear events."""

import asyncio
import logging
from collections.abc import Callable

import msgspec
from websockets import CloseCode
from websockets.asyncio.server import ServerConnection, broadcast

from pilothouse.chat.control import Sender
from pilothouse.errors import Reason
from pilothouse.node.gateway.link import NodeLink
from pilothouse.protocol.events import EVENTS
from pilothouse.protocol.frames import MAX_FRAME_BYTES, Event
from pilothouse.protocol.scopes import Scope, allows, require
from pilothouse.store.gateway.audit import Record

log = logging.getLogger(__name__)

MAX_BUFFERED_BYTES = 2 * MAX_FRAME_BYTES


class Connection:
    """Sending never waits. A client that does not keep up is dropped, and slows nobody."""

    def __init__(self, stream: ServerConnection) -> None:
        self.name = ""
        self.scopes: frozenset[str] = frozenset()
        self.device_id: str | None = None
        self.node: NodeLink | None = None
        self.dropped = asyncio.Event()
        self.farewell: tuple[int, str] = (CloseCode.NORMAL_CLOSURE, "")
        self._stream = stream

    @property
    def sender(self) -> Sender:
        return Sender(self.name, self.scopes, self.device_id)

    def require(self, scope: Scope, advice: str) -> None:
        require(self.scopes, scope, advice)

    def pairing(self, detail: str, host_id: str | None = None) -> Record:
        """Give the audit log's record of a change that this client makes to who gets in."""
        return Record(self.name, "pairing", host_id, detail=detail, device_id=self.device_id)

    def send(self, frame: bytes) -> None:
        transport = self._stream.transport
        if self.dropped.is_set() or transport.is_closing():
            return
        if transport.get_write_buffer_size() + len(frame) > MAX_BUFFERED_BYTES:
            log.warning("Dropped a client that stopped reading.")
            self.dropped.set()
            transport.abort()
        else:
            broadcast([self._stream], frame, text=True)  # The library's one way not to wait.

    def tell(self, event: str, payload: object) -> None:
        self.send(msgspec.json.encode(Event(event, payload)))

    def close(self, code: int, reason: str) -> None:
        """Hang up, once all that was sent before has gone."""
        if not self.dropped.is_set():
            self.farewell = (code, reason)
            self.dropped.set()


class Connections:
    def __init__(self) -> None:
        self.logged_in: set[Connection] = set()
        self._listeners: list[Callable[[str, object], None]] = []

    def on_event(self, listener: Callable[[str, object], None]) -> None:
        """Let a part of the gateway hear what the clients do."""
        self._listeners.append(listener)

    def of_device(self, device_id: str) -> list[Connection]:
        return [each for each in self.logged_in if each.device_id == device_id]

    def cut_off(self, device_id: str) -> None:
        for connection in self.of_device(device_id):
            connection.scopes = frozenset()  # The close waits its turn, and this does not.
            asyncio.get_running_loop().call_soon(
                connection.close, CloseCode.POLICY_VIOLATION, Reason.DEVICE_REVOKED
            )

    def publish(self, event: str, payload: object) -> None:
        frame = msgspec.json.encode(Event(event, payload))
        for connection in self.logged_in:
            if allows(connection.scopes, EVENTS[event].scope):
                connection.send(frame)
        for listener in self._listeners:
            listener(event, payload)
