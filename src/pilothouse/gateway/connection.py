"""One client's outgoing frames, and the set of clients that hear events."""

import asyncio
import logging
from collections.abc import Callable

import msgspec
from starlette.websockets import WebSocket, WebSocketDisconnect

from pilothouse.chat.control import Sender
from pilothouse.errors import Reason
from pilothouse.node.gateway.link import NodeLink
from pilothouse.protocol.events import EVENTS
from pilothouse.protocol.frames import MAX_FRAME_BYTES, Event
from pilothouse.protocol.scopes import Scope, allows, require
from pilothouse.store.gateway.audit import Record

log = logging.getLogger(__name__)

MAX_BUFFERED_BYTES = 2 * MAX_FRAME_BYTES
POLICY_VIOLATION = 1008


class Connection:
    """Sending never waits. A client that does not keep up is dropped, and slows nobody."""

    def __init__(self, socket: WebSocket) -> None:
        self.name = ""
        self.scopes: frozenset[str] = frozenset()
        self.device_id: str | None = None
        self.node: NodeLink | None = None
        self.dropped = asyncio.Event()
        self._socket = socket
        self._outbox: asyncio.Queue[bytes | tuple[int, str]] = asyncio.Queue()
        self._buffered = 0

    @property
    def sender(self) -> Sender:
        return Sender(self.name, self.scopes, self.device_id)

    def require(self, scope: Scope, advice: str) -> None:
        require(self.scopes, scope, advice)

    def pairing(self, detail: str, host_id: str | None = None) -> Record:
        """Give the audit log's record of a change that this client makes to who gets in."""
        return Record(self.name, "pairing", host_id, detail=detail, device_id=self.device_id)

    def send(self, frame: bytes) -> None:
        if self.dropped.is_set():
            return
        self._buffered += len(frame)
        if self._buffered > MAX_BUFFERED_BYTES:
            log.warning("Dropped a client that stopped reading.")
            self.dropped.set()
        else:
            self._outbox.put_nowait(frame)

    def tell(self, event: str, payload: object) -> None:
        self.send(msgspec.json.encode(Event(event, payload)))

    def close(self, code: int, reason: str) -> None:
        """Hang up, once all that was sent before has gone."""
        self._outbox.put_nowait((code, reason))

    async def write_until_closed(self) -> None:
        try:
            while isinstance(frame := await self._outbox.get(), bytes):
                await self._socket.send_text(frame.decode())
                self._buffered -= len(frame)
                del frame  # It may be large, and the next may be long in coming.
            await self._socket.close(*frame)
        except (WebSocketDisconnect, RuntimeError):  # Starlette's two ways to say that it is gone.
            pass
        finally:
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
                connection.close, POLICY_VIOLATION, Reason.DEVICE_REVOKED
            )

    def publish(self, event: str, payload: object) -> None:
        frame = msgspec.json.encode(Event(event, payload))
        for connection in self.logged_in:
            if allows(connection.scopes, EVENTS[event].scope):
                connection.send(frame)
        for listener in self._listeners:
            listener(event, payload)
