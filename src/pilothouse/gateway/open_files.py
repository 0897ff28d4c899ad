"""Each connection takes an open file, and the gateway must keep some for its own work."""

import logging
import math
import socket
import sys
import time
from contextlib import suppress
from typing import Any

log = logging.getLogger(__name__)

_WANTED = 8192  # Under the 10,240 that macOS allows, whatever it gives as the hard limit.
_KEPT_FREE = 64  # For the database, Codex's pipes, Git and the page's files.
_WARN_EVERY_SECONDS = 60


class LimitedSocket(socket.socket):
    """A listening socket that hangs up on a newcomer sooner than use up the process's files.

    This is the only place that sees a connection before its TLS handshake.
    """

    def __init__(self, listening: socket.socket) -> None:
        super().__init__(fileno=listening.detach())
        self._most = _raise_limit() - _KEPT_FREE
        self._warned_at = -math.inf

    def accept(self) -> tuple[socket.socket, Any]:
        connection, address = super().accept()
        if connection.fileno() < self._most:  # It has the lowest number that was free.
            return connection, address
        connection.close()
        if time.monotonic() - self._warned_at > _WARN_EVERY_SECONDS:
            self._warned_at = time.monotonic()
            log.warning(
                "Turning new connections away, with %d files open. See what holds so many "
                "connections to the gateway's port.",
                self._most,
            )
        raise ConnectionAbortedError  # Asyncio takes this for a peer that left, and goes on.


def _raise_limit() -> float:
    """Give how many files we may open, which on macOS starts at only 256."""
    if sys.platform == "win32":
        return math.inf
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _WANTED if hard == resource.RLIM_INFINITY else min(_WANTED, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
        return resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return wanted
