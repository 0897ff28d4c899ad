"""What the JSON-RPC peer needs of a transport."""

from typing import Protocol

from pilothouse.protocol.shape import MIB

# Codex puts no cap on a page of turns, and images come whole.
MAX_MESSAGE_BYTES = 128 * MIB


class OversizedError(Exception):
    """A message was skipped for its size. The channel is still good."""

    def __init__(self, start: bytes) -> None:
        self.start = start


class Channel(Protocol):
    pid: int | None

    async def receive(self) -> bytes:
        """Give the next message, or raise `EOFError`."""

    async def send(self, message: bytes) -> None:
        """Send a message, or raise `EOFError`."""

    def answered(self) -> None:
        """Learn that the server has answered `initialize`."""

    async def explain_failed_start(self) -> str: ...

    async def close(self) -> None: ...
