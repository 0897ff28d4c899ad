"""A loopback HTTP server for one kind of request: a POST of JSON, by someone who has a key."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from http import HTTPStatus
from typing import TypeAlias

import h11

from pilothouse.protocol.shape import KIB, MIB
from pilothouse.tasks import Tasks

Responder: TypeAlias = Callable[[bytes], Awaitable[bytes]]

_LONGEST_BODY = 10 * MIB
_REQUEST_SECONDS = 30


async def serve(admit: Callable[[bytes], Responder | None], tasks: Tasks) -> int:
    """Listen until the tasks are closed, and give the port. `admit` judges `Authorization`."""

    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        http = h11.Connection(h11.SERVER)
        with closing(writer), suppress(OSError, ValueError, h11.ProtocolError):
            status, body = await _answer(http, reader, admit)
            headers = {
                "Content-Type": "application/json",
                "Content-Length": str(len(body)),
                "Connection": "close",
            }
            response = h11.Response(status_code=status, headers=list(headers.items()))
            writer.write((http.send(response) or b"") + body)

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        tasks.spawn(converse(reader, writer))

    server = await asyncio.start_server(accept, "127.0.0.1", 0)
    tasks.spawn(asyncio.Event().wait()).add_done_callback(lambda _: server.close())
    return int(server.sockets[0].getsockname()[1])


async def _answer(
    http: h11.Connection, reader: asyncio.StreamReader, admit: Callable[[bytes], Responder | None]
) -> tuple[HTTPStatus, bytes]:
    async def next_event() -> object:
        while (event := http.next_event()) is h11.NEED_DATA:
            http.receive_data(await reader.read(64 * KIB))
        return event

    async with asyncio.timeout(_REQUEST_SECONDS):
        if not isinstance(request := await next_event(), h11.Request):
            return HTTPStatus.BAD_REQUEST, b""
        if not (respond := admit(dict(request.headers).get(b"authorization", b""))):
            return HTTPStatus.FORBIDDEN, b""
        if request.method != b"POST":
            return HTTPStatus.METHOD_NOT_ALLOWED, b""
        body = bytearray()
        while isinstance(part := await next_event(), h11.Data):
            body += part.data
            if len(body) > _LONGEST_BODY:
                return HTTPStatus.REQUEST_ENTITY_TOO_LARGE, b""
    answer = await respond(bytes(body))
    return HTTPStatus.OK if answer else HTTPStatus.ACCEPTED, answer
