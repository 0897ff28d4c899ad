"""The gateway's socket, and the HTTP server on it."""

import errno
import ipaddress
import socket
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing, suppress
from functools import partial
from pathlib import Path
from typing import cast

import psutil
from websockets import CloseCode, State
from websockets.asyncio.server import ServerConnection, serve

from pilothouse.config import schema
from pilothouse.config.load import ConfigError
from pilothouse.errors import PilothouseError
from pilothouse.gateway.addresses import Addresses, inspect
from pilothouse.gateway.connection import MAX_BUFFERED_BYTES
from pilothouse.gateway.open_files import LimitedSocket
from pilothouse.gateway.origins import OwnOrigins
from pilothouse.gateway.routes import DOWNLOAD_SECONDS, route
from pilothouse.gateway.stream import FIRST_REQUEST_SECONDS, Stream
from pilothouse.protocol.frames import MAX_FRAME_BYTES
from pilothouse.tasks import wait_for

_NAMED_ADDRESSES = {"loopback": "127.0.0.1", "localhost": "127.0.0.1", "lan": "0.0.0.0"}
_SHUTDOWN_SECONDS = 1
_CLOSE_SECONDS = 5
_BACKLOG = 2048


class Listener:
    """Binding comes first and alone, so that a port in use is told before anything is started."""

    def __init__(self, settings: schema.Gateway, port: int) -> None:
        self._settings = settings
        address = ipaddress.ip_address(_NAMED_ADDRESSES.get(settings.bind.lower(), settings.bind))
        self.certificate = _path(settings.tls.cert_path)
        if not (address.is_loopback or self.certificate or settings.allow_insecure):
            raise ConfigError(
                f"gateway.bind is {settings.bind}, which would send the token in the clear. Set "
                "gateway.tls, or gateway.allowInsecure if a VPN or a proxy protects it."
            )
        self._socket = LimitedSocket(_bind(address, port))
        port, scheme = self._socket.getsockname()[1], "https" if self.certificate else "http"

        def url_of(host: object) -> str:
            return f"{scheme}://{f'[{host}]' if ':' in str(host) else host}:{port}"

        loopback = "::1" if address.version == 6 else "127.0.0.1"
        bound_url = None
        if not address.is_loopback:
            bound_url = url_of(_own_address() if address.is_unspecified else address)
        local_url = url_of(loopback if address.is_unspecified else address)
        self.addresses = Addresses(settings, local_url, bound_url, *inspect(self.certificate))

    def close(self) -> None:
        self._socket.close()

    @asynccontextmanager
    async def serving(self, converse: Callable[[Stream], Awaitable[None]]) -> AsyncIterator[None]:
        self._converse = converse
        async with self._serving(self._socket, self._tls()):
            yield

    @asynccontextmanager
    async def also_serving(self, bind: str, port: int, tls: ssl.SSLContext) -> AsyncIterator[None]:
        """While serving, do so at a further address too. Raise `OSError` if it cannot be had."""
        with closing(LimitedSocket(_listen(bind, port))) as listening:
            async with self._serving(listening, tls):
                yield

    async def _greet(self, stream: ServerConnection) -> None:
        if stream.request:
            self.addresses.note_arrival(stream.request.path)
        await self._converse(cast(Stream, stream))

    @asynccontextmanager
    async def _serving(
        self, listening: socket.socket, tls: ssl.SSLContext | None
    ) -> AsyncIterator[None]:
        streams: set[Stream] = set()
        server = await serve(
            self._greet,
            sock=listening,
            backlog=_BACKLOG,
            create_connection=cast(type[Stream], partial(Stream, open_streams=streams)),
            process_request=partial(route, OwnOrigins(self.addresses)),
            server_header=None,
            compression=None,
            open_timeout=None,
            close_timeout=_CLOSE_SECONDS,
            max_size=MAX_FRAME_BYTES,
            max_queue=1,
            # Never reached. A ping that waited for room to be sent in would never time out.
            write_limit=2 * MAX_BUFFERED_BYTES,
            ssl=tls,
            ssl_handshake_timeout=FIRST_REQUEST_SECONDS if tls else None,
            ssl_shutdown_timeout=DOWNLOAD_SECONDS if tls else None,
        )
        try:
            yield
        finally:
            server.close(code=CloseCode.SERVICE_RESTART)
            for stream in [each for each in streams if each.state is State.CONNECTING]:
                stream.transport.abort()  # A browser keeps spare ones open, and says nothing.
            with suppress(TimeoutError):
                await wait_for(server.wait_closed(), _SHUTDOWN_SECONDS)
            for stream in list(streams):
                stream.transport.abort()
            with suppress(TimeoutError):
                await wait_for(server.wait_closed(), _SHUTDOWN_SECONDS)

    def _tls(self) -> ssl.SSLContext | None:
        if not self.certificate:
            return None
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            context.load_cert_chain(self.certificate, _path(self._settings.tls.key_path))
        except OSError as error:
            raise ConfigError(
                f"The TLS certificate and key cannot be loaded ({error.strerror}). "
                "Check gateway.tls.certPath and keyPath."
            ) from error
        return context


def _bind(address: ipaddress.IPv4Address | ipaddress.IPv6Address, port: int) -> socket.socket:
    try:
        return _listen(str(address), port)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise PortInUseError(
                f"Port {port} is in use. Stop what holds it, or choose another with `--port` "
                "or gateway.port."
            ) from error
        raise PilothouseError(
            f"Cannot listen on {address}, port {port} ({error.strerror}). "
            "Check gateway.bind and gateway.port."
        ) from error


def _listen(address: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    listening = socket.create_server((address, port), family=family, backlog=_BACKLOG)
    # Accepted sockets inherit this. Without it, a small frame can wait 40 ms for the one before.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening


def _own_address() -> str:
    """Guess which of this machine's addresses others use. `gateway.publicUrl` overrides it."""
    up = {name for name, stats in psutil.net_if_stats().items() if stats.isup}
    addresses = (
        each.address
        for name, found in psutil.net_if_addrs().items()
        for each in found
        if name in up and each.family == socket.AF_INET and not each.address.startswith("127.")
    )
    return next(addresses, socket.gethostname())


class PortInUseError(PilothouseError):
    pass


def _path(text: str | None) -> str | None:
    return str(Path(text).expanduser().resolve()) if text else None
