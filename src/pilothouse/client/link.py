"""A client's end of the wire: logging in, matching responses to requests, and events."""

import asyncio
import hashlib
import itertools
import ssl
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import msgspec
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from pilothouse.client.discovery import Target
from pilothouse.errors import ConnectionFailedError, Reason, RefusedError
from pilothouse.protocol.frames import MAX_FRAME_BYTES, PROTOCOL_VERSION, Event, Request, Response
from pilothouse.version import __version__

_PING_SECONDS = 10  # A link that died without a close is noticed within this and 20 s more.
_UNREADABLE = (msgspec.DecodeError, RecursionError, UnicodeDecodeError)


class _Reply(Response, tag="res"):
    """Its payload is decoded once, by the call that knows its shape."""

    payload: msgspec.Raw = msgspec.Raw(b"null")


_decode = msgspec.json.Decoder(_Reply | Event).decode


class Link:
    def __init__(self, socket: ClientConnection) -> None:
        self._socket = socket
        self._ids = map(str, itertools.count(1))
        self._waiting: dict[str | int, asyncio.Future[_Reply | None]] = {}
        self._listeners: set[asyncio.Queue[Event | None]] = set()
        self._reading = asyncio.create_task(self._read())

    @classmethod
    async def dial(cls, target: Target, timeout: float) -> "Link":
        """Connect without logging in. Listen at once to hear the challenge."""
        return cls(await _dial(target, timeout))

    @classmethod
    async def open(cls, target: Target, scopes: Sequence[str], timeout: float) -> "Link":
        link = await cls.dial(target, timeout)
        client = {"id": "cli", "version": __version__, "platform": sys.platform, "mode": "cli"}
        login = {
            "minProtocol": PROTOCOL_VERSION,
            "maxProtocol": PROTOCOL_VERSION,
            "client": client,
            "role": "operator",
            "scopes": list(scopes),
            "auth": {"token": target.token},
        }
        try:
            await link.call("connect", login, timeout)
        except BaseException:
            await link.close()
            raise
        return link

    async def call(
        self, method: str, params: object, timeout: float | None, shape: Any = Any
    ) -> Any:
        request_id = next(self._ids)
        frame = _frame(Request(request_id, method, params))
        self._waiting[request_id] = asyncio.get_running_loop().create_future()
        try:
            async with asyncio.timeout(timeout):
                await self._socket.send(frame, text=True)
                response = await self._waiting[request_id]
        except ConnectionClosed:
            response = None
        except TimeoutError:
            raise ConnectionFailedError(
                f"The gateway did not answer {method} within {timeout:g} s. "
                "It may still do it, so check before you try again."
            ) from None
        finally:
            del self._waiting[request_id]
        if response is None:
            raise gone()
        if response.error:
            raise response.error.refusal()
        try:
            return msgspec.json.decode(response.payload, type=shape)
        except _UNREADABLE as error:
            raise ConnectionFailedError(
                f"The answer to {method} was not understood ({error}). "
                "If you have upgraded Pilothouse, upgrade and restart the gateway too."
            ) from error

    @contextmanager
    def listening(self) -> Iterator[asyncio.Queue[Event | None]]:
        """Collect events from now on. None marks the end of the connection."""
        queue = asyncio.Queue[Event | None]()
        if self._reading.done():
            queue.put_nowait(None)
        self._listeners.add(queue)
        try:
            yield queue
        finally:
            self._listeners.remove(queue)

    async def close(self) -> None:
        await self._socket.close()
        await self._reading

    async def _read(self) -> None:
        try:
            while True:
                frame = _decode(await self._socket.recv(decode=False))
                if isinstance(frame, Event):
                    for queue in self._listeners:
                        queue.put_nowait(frame)
                elif (waiting := self._waiting.get(frame.id)) and not waiting.done():
                    waiting.set_result(frame)
        except (ConnectionClosed, *_UNREADABLE):
            for waiting in self._waiting.values():
                if not waiting.done():
                    waiting.set_result(None)
            for queue in self._listeners:
                queue.put_nowait(None)
            await self._socket.close()


class Events:
    """Not a generator, so that a wait for the next event can be cancelled and tried again."""

    def __init__(self, queue: asyncio.Queue[Event | None]) -> None:
        self._queue = queue

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> tuple[str, Any]:
        if event := await self._queue.get():
            return event.event, event.payload or {}
        self._queue.put_nowait(None)
        raise gone()


def gone() -> ConnectionFailedError:
    return ConnectionFailedError("The gateway closed the connection. Check that it still runs.")


def _frame(request: Request) -> bytes:
    try:
        frame = msgspec.json.encode(request)
    except UnicodeEncodeError:
        raise RefusedError(Reason.BAD_PARAMS, "That text is not valid UTF-8. Convert it.") from None
    if len(frame) > MAX_FRAME_BYTES:
        raise RefusedError(Reason.BAD_PARAMS, "A request may be 25 MiB at most. Send less.")
    return frame


async def _dial(target: Target, timeout: float) -> ClientConnection:
    tls: dict[str, Any] = {}
    if target.pin:
        tls["ssl"] = context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    try:
        socket = await connect(
            target.url,
            proxy=None,
            compression=None,
            max_size=MAX_FRAME_BYTES,
            open_timeout=timeout,
            close_timeout=1,
            ping_interval=_PING_SECONDS,
            **tls,
        )
    except InvalidStatus as error:
        raise ConnectionFailedError(
            f"{target.url} answered HTTP {error.response.status_code}. If it is the gateway, "
            "set its gateway.publicUrl to this address."
        ) from error
    except ssl.SSLCertVerificationError as error:
        raise ConnectionFailedError(
            f"The certificate of {target.url} is not trusted ({error.verify_message}). Pair with "
            "an invitation, which pins a self-signed one, or name its authority in SSL_CERT_FILE."
        ) from error
    except (OSError, ValueError, WebSocketException) as error:
        raise ConnectionFailedError(
            f"Cannot reach a gateway at {target.url} ({str(error) or 'timed out'}). "
            "Start one with `pilothouse`, or check the URL."
        ) from error
    if target.pin and _fingerprint(socket) != target.pin:  # Nothing secret has been sent yet.
        await socket.close()
        raise ConnectionFailedError(
            f"{target.url} has another certificate than the one that was pinned. If you replaced "
            "it, restart the gateway and give each other machine a new invitation."
        )
    return socket


def _fingerprint(socket: ClientConnection) -> str:
    certificate = socket.transport.get_extra_info("ssl_object").getpeercert(binary_form=True)
    return hashlib.sha256(certificate).hexdigest()
