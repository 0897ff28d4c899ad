"""Uvicorn's protocols, with the limits on a connection that it has no setting for."""

import asyncio

from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from pilothouse.protocol.frames import MAX_FRAME_BYTES_BEFORE_LOGIN

_FIRST_REQUEST_SECONDS = 15
_LAST_BYTES_SECONDS = 5
_FRAME_HEADER_BYTES = 14
_MESSAGE_TOO_BIG = 1009


class HttpProtocol(H11Protocol):
    """Uvicorn waits for ever for a first request, so port scans and dead peers would pile up."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.loop.call_later(_FIRST_REQUEST_SECONDS, self._close_if_silent)

    def _close_if_silent(self) -> None:
        if self in self.connections and not self.cycle:  # An upgrade takes it out of the set.
            self.transport.abort()


class WebSocketProtocol(WebSocketsSansIOProtocol):
    """Uvicorn has one size limit for a connection, and a stranger must not get the larger one.

    It also closes a socket only once all is sent, which is never if the peer has stopped reading.
    """

    _allowance = MAX_FRAME_BYTES_BEFORE_LOGIN + _FRAME_HEADER_BYTES

    def data_received(self, data: bytes) -> None:
        if self.handshake_complete and not self.scope["state"].get("logged_in"):
            self._allowance -= len(data)
            if self._allowance < 0:
                self.conn.fail(_MESSAGE_TOO_BIG, "frames are at most 64 KiB before login")
                self.transport.write(b"".join(self.conn.data_to_send()))
                self.close_sent = True
                self.transport.close()
                return
        super().data_received(data)

    def keepalive_timeout(self) -> None:
        super().keepalive_timeout()
        self._give_up_soon()

    async def run_asgi(self) -> None:
        await super().run_asgi()
        self._give_up_soon()

    def _give_up_soon(self) -> None:
        if self in self.connections:
            self.loop.call_later(_LAST_BYTES_SECONDS, self._give_up)

    def _give_up(self) -> None:
        if self in self.connections:
            self.transport.abort()
