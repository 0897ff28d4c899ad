"""A WebSocket from its challenge to its close."""

import asyncio
import secrets
import uuid
from contextlib import suppress
from functools import partial

import msgspec
from starlette.websockets import WebSocket, WebSocketDisconnect

from pilothouse.errors import Reason, RefusedError
from pilothouse.gateway import methods
from pilothouse.gateway.connection import (
    EVENT_SCOPES,
    MAX_BUFFERED_BYTES,
    POLICY_VIOLATION,
    Connection,
)
from pilothouse.gateway.context import Call, Gateway
from pilothouse.gateway.login import Admission, Authenticator
from pilothouse.node.gateway.link import NodeLink
from pilothouse.protocol import frames
from pilothouse.protocol.chat import now_ms
from pilothouse.protocol.frames import Challenge, Connect, Failure, Request, Response
from pilothouse.protocol.shape import JsonObject
from pilothouse.tasks import Tasks, log_bug, wait_for
from pilothouse.version import __version__

_LOGIN_SECONDS = 15
_TICK_SECONDS = 30
_MOST_CALLS_AT_ONCE = 64  # Past that, we stop reading from the client until one ends.
_PROTOCOL_ERROR = 1002
_NO_ID = "invalid"


class SocketHandler:
    def __init__(self, gateway: Gateway, authenticator: Authenticator, socket: WebSocket) -> None:
        self._gateway = gateway
        self._authenticator = authenticator
        self._socket = socket
        self._connection = Connection(socket)
        self._calls = asyncio.Semaphore(_MOST_CALLS_AT_ONCE)
        self._tasks = Tasks()

    async def serve(self) -> None:
        await self._socket.accept()
        self._tasks.spawn(self._connection.write_until_closed())
        self._tasks.spawn(self._converse())
        try:
            await self._connection.dropped.wait()
        finally:
            self._connection.dropped.set()
            self._gateway.connections.logged_in.discard(self._connection)
            self._gateway.viewers.left(self._connection)
            self._note_device_seen()
            if self._connection.node:
                self._gateway.pairing.detach(self._connection.node)
            await self._tasks.close()

    async def _converse(self) -> None:
        try:
            if await self._log_in():
                self._tasks.spawn(self._tick())
                while True:
                    await self._take_request()
        except WebSocketDisconnect:
            self._connection.dropped.set()
        except Exception:
            self._connection.dropped.set()
            raise

    async def _log_in(self) -> bool:
        challenge = Challenge(secrets.token_urlsafe(18), now_ms())
        self._connection.tell("connect.challenge", challenge)
        try:
            text = await wait_for(self._receive(), _LOGIN_SECONDS)
        except TimeoutError:
            self._connection.close(POLICY_VIOLATION, "no connect request in time")
            return False
        try:
            request = frames.decode_request(text)
            login = _connect_params(request)
            address = self._socket.client.host if self._socket.client else ""
            admission = await self._authenticator.admit(login, challenge, address)
        except RefusedError as error:
            self._refuse(_id_in(text), error)
            mismatch = error.reason == Reason.PROTOCOL_MISMATCH
            self._connection.close(_PROTOCOL_ERROR if mismatch else POLICY_VIOLATION, error.reason)
            return False
        self._socket.state.logged_in = True
        self._enter(admission, login)  # Nothing is awaited in between, so the hello comes first.
        hello = _hello(admission)
        if admission.node_id and (waiting := self._gateway.pairing.request_of(admission.node_id)):
            hello["pendingRequestId"] = waiting.request_id
        self._respond(request.id, hello)
        return True

    def _enter(self, admission: Admission, login: Connect) -> None:
        connection = self._connection
        connection.name, connection.scopes = admission.name, admission.scopes
        connection.device_id = admission.device_id
        if admission.node_id:
            hang_up = partial(connection.close, POLICY_VIOLATION)
            connection.node = NodeLink(admission.node_id, connection.tell, hang_up)
            self._gateway.pairing.attach(connection.node, login)
        else:
            self._gateway.connections.logged_in.add(connection)
            self._note_device_seen()

    def _note_device_seen(self) -> None:
        if device_id := self._connection.device_id:
            self._gateway.tasks.spawn(self._gateway.devices.seen(device_id))

    async def _take_request(self) -> None:
        text = await self._receive()
        try:
            request = frames.decode_request(text, from_node=bool(self._connection.node))
        except RefusedError as error:
            self._refuse(_id_in(text), error)
            return
        await self._calls.acquire()
        # The gateway owns the call, so a client that leaves does not stop an action half way.
        self._gateway.tasks.spawn(self._answer(request))

    async def _receive(self) -> str:
        message = await self._socket.receive()
        if message["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        return message.get("text") or ""

    async def _answer(self, request: Request) -> None:
        try:
            call = Call(self._gateway, self._connection)
            self._respond(request.id, await methods.dispatch(call, request.method, request.params))
        except RefusedError as error:
            self._refuse(request.id, error)
        except Exception as error:
            log_bug(error)
            failure = RefusedError(Reason.INTERNAL_ERROR, "The gateway failed. See its log.")
            self._refuse(request.id, failure)
        finally:
            self._calls.release()

    async def _tick(self) -> None:
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            self._connection.tell("tick", {"ts": now_ms()})

    def _respond(self, request_id: str | int, payload: object) -> None:
        frame = msgspec.json.encode(Response(request_id, True, payload))
        if len(frame) > frames.MAX_FRAME_BYTES:
            raise RefusedError(Reason.PAGE_TOO_LARGE, "The answer is over 25 MiB. Ask for less.")
        self._connection.send(frame)

    def _refuse(self, request_id: str | int, error: RefusedError) -> None:
        response = Response(request_id, False, error=Failure.of(error))
        self._connection.send(msgspec.json.encode(response))


def _connect_params(request: Request) -> Connect:
    if request.method != "connect":
        raise RefusedError(Reason.LOGIN_FIRST, "The first request must be `connect`.")
    try:
        return msgspec.convert(request.params, Connect)
    except msgspec.ValidationError as error:
        raise RefusedError(Reason.BAD_PARAMS, f"Bad parameters for connect: {error}") from None


def _id_in(text: str) -> str | int:
    """Salvage a frame's id, so that its sender is not left waiting."""
    with suppress(msgspec.DecodeError, RecursionError):
        found = msgspec.json.decode(text, type=frames.Identified).id
        return found[:256] if isinstance(found, str) else found
    return _NO_ID


def _hello(admission: Admission) -> JsonObject:
    role, token = "node" if admission.node_id else "operator", admission.device_token
    offered = methods.NODE_METHODS if admission.node_id else methods.METHODS
    events = ["node.invoke.request"] if admission.node_id else EVENT_SCOPES
    auth = {"role": role, "scopes": sorted(admission.scopes)}
    return {
        "type": "hello-ok",
        "protocol": frames.PROTOCOL_VERSION,
        "server": {"version": __version__, "connId": uuid.uuid4().hex},
        "features": {"methods": list(offered), "events": ["tick", *events]},
        "auth": auth | ({"deviceToken": token} if token else {}),
        "policy": {
            "maxPayload": frames.MAX_FRAME_BYTES,
            "maxBufferedBytes": MAX_BUFFERED_BYTES,
            "tickIntervalMs": _TICK_SECONDS * 1000,
        },
    }
