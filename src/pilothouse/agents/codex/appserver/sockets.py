"""An App Server that someone else runs. Both socket transports speak WebSocket."""

from functools import partial

from websockets.asyncio.client import ClientConnection, connect, unix_connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from pilothouse.agents.codex.appserver.channel import MAX_MESSAGE_BYTES
from pilothouse.agents.codex.appserver.endpoint import Endpoint
from pilothouse.agents.codex.appserver.errors import UnavailableError

_CLOSE_SECONDS = 2


class Socket:
    def __init__(self, connection: ClientConnection, section: str) -> None:
        self.pid: int | None = None
        self._section = section
        self._connection = connection

    @classmethod
    async def open(cls, endpoint: Endpoint) -> "Socket":
        settings = endpoint.settings
        headers = dict(settings.headers)
        if settings.auth_token:
            headers["Authorization"] = f"Bearer {settings.auth_token}"
        if settings.transport == "unix":
            dial = partial(unix_connect, str(endpoint.socket_path))
        else:
            dial = partial(connect, settings.url or "", proxy=None)
        try:
            connection = await dial(
                additional_headers=headers,
                compression=None,
                max_size=MAX_MESSAGE_BYTES,
                close_timeout=_CLOSE_SECONDS,
            )
        except InvalidStatus as error:
            raise UnavailableError(
                f"The App Server turned us away (HTTP {error.response.status_code}). "
                f"Check its authToken or authTokenEnv, and its headers, in {endpoint.section}."
            ) from error
        except (OSError, ValueError, WebSocketException) as error:
            raise UnavailableError(
                "The App Server cannot be reached. Start it with `codex app-server --listen`, "
                f"or check {endpoint.section}.url."
            ) from error
        return cls(connection, endpoint.section)

    async def receive(self) -> bytes:
        try:
            return await self._connection.recv(decode=False)
        except ConnectionClosed as error:
            raise EOFError from error

    async def send(self, message: bytes) -> None:
        try:
            await self._connection.send(message, text=True)
        except ConnectionClosed as error:
            raise EOFError from error

    def answered(self) -> None:
        pass

    async def explain_failed_start(self) -> str:
        return f"The App Server hung up as we connected. Check {self._section}.url."

    async def close(self) -> None:
        await self._connection.close()
