"""A peer's connection, with the limits on a stranger that websockets has no setting for."""

import asyncio
import math
from typing import Any

from websockets import CloseCode, State, http11
from websockets.asyncio.server import ServerConnection

from pilothouse.protocol.frames import MAX_FRAME_BYTES_BEFORE_LOGIN

FIRST_REQUEST_SECONDS = 15

# A browser sends the cookies of every port of localhost, and they can pass the usual 8 KiB.
http11.MAX_LINE_LENGTH = MAX_FRAME_BYTES_BEFORE_LOGIN


class Stream(ServerConnection):
    """The library's `max_size` counts neither headers nor pings, and cannot tell a stranger.

    Its `open_timeout` would also cut short the page's download on a slow link.
    """

    def __init__(self, *args: Any, open_streams: set["Stream"], **options: Any) -> None:
        super().__init__(*args, **options)
        self._open_streams = open_streams
        self._allowance: float = MAX_FRAME_BYTES_BEFORE_LOGIN

    def note_login(self) -> None:
        self._allowance = math.inf

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._open_streams.add(self)
        self._deadline = self.loop.call_later(FIRST_REQUEST_SECONDS, self._close_if_silent)

    def connection_lost(self, exc: Exception | None) -> None:
        self._deadline.cancel()
        self._open_streams.discard(self)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._allowance -= len(data)
        if self._allowance < 0 and self.state is State.OPEN:
            self.protocol.fail(CloseCode.MESSAGE_TOO_BIG, "at most 64 KiB before login")
        super().data_received(data)
        if self._allowance < 0 or self.protocol.parser_exc:
            self.transport.abort()  # Or all the rest would be read, only to be thrown away.

    def eof_received(self) -> None:
        if self.transport.get_write_buffer_size():
            self.transport.abort()  # Asyncio would wait for ever for the peer to read it.
        super().eof_received()

    def _close_if_silent(self) -> None:
        if self.request is None:
            self.transport.abort()
