"""A WebSocket from its challenge to its close."""

import asyncio
import secrets
import uuid
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import msgspec
from websockets import CloseCode, ConnectionClosed

from pilothouse.catalog.viewers import Viewers
from pilothouse.errors import Reason, RefusedError
from pilothouse.gateway.connection import MAX_BUFFERED_BYTES, Connection, Connections
from pilothouse.gateway.devices import DeviceRegistry
from pilothouse.gateway.dispatch import Dispatcher
from pilothouse.gateway.login import Admission, Authenticator
from pilothouse.gateway.methods.nodes import NODE_METHODS
from pilothouse.gateway.stream import Stream
from pilothouse.node.gateway.link import NodeLink
from pilothouse.node.gateway.pairing import Pairing
from pilothouse.protocol import frames
from pilothouse.protocol.chat import now_ms
from pilothouse.protocol.events import EVENTS
from pilothouse.protocol.frames import Challenge, Connect, Failure, Request, Response
from pilothouse.protocol.methods import METHODS
from pilothouse.protocol.shape import JsonObject
from pilothouse.tasks import Tasks, log_bug, wait_for
from pilothouse.version import __version__

_LOGIN_SECONDS = 15
_TICK_SECONDS = 30
_MOST_CALLS_AT_ONCE = 64  # Past that, we stop reading from the client until one ends.
_NO_ID = "invalid"


@dataclass
class SocketHandler:
    stream: Stream
    authenticator: Authenticator
    dispatcher: Dispatcher
    connections: Connections
    viewers: Viewers
    devices: DeviceRegistry
    pairing: Pairing
    gateway_tasks: Tasks

    def __post_init__(self) -> None:
        self._connection = Connection(self.stream)
        self._calls = asyncio.Semaphore(_MOST_CALLS_AT_ONCE)
        self._tasks = Tasks()

    async def serve(self) -> None:
        self._tasks.spawn(self._converse())
        try:
            await self._connection.dropped.wait()
        finally:
            self._connection.dropped.set()
            self.connections.logged_in.discard(self._connection)
            self.viewers.left(self._connection)
            self._note_device_seen()
            if self._connection.node:
                self.pairing.detach(self._connection.node)
            await self._tasks.close()
        await self.stream.close(*self._connection.farewell)

    async def _converse(self) -> None:
        try:
            if await self._log_in():
                self._tasks.spawn(self._tick())
                while True:
                    await self._take_request()
        except ConnectionClosed:
            pass
        finally:
            self._connection.dropped.set()

    async def _log_in(self) -> bool:
        challenge = Challenge(secrets.token_urlsafe(18), now_ms())
        self._connection.tell("connect.challenge", challenge)
        try:
            text = await wait_for(self._receive(), _LOGIN_SECONDS)
        except TimeoutError:
            self._connection.close(CloseCode.POLICY_VIOLATION, "no connect request in time")
            return False
        try:
            request = frames.decode_request(text)
            login = _connect_params(request)
            address = self.stream.remote_address[0] if self.stream.remote_address else ""
            admission = await self.authenticator.admit(login, challenge, address)
        except RefusedError as error:
            self._refuse(_id_in(text), error)
            mismatch = error.reason == Reason.PROTOCOL_MISMATCH
            code = CloseCode.PROTOCOL_ERROR if mismatch else CloseCode.POLICY_VIOLATION
            self._connection.close(code, error.reason)
            return False
        self.stream.note_login()
        self._enter(admission, login)  # Nothing is awaited in between, so the hello comes first.
        hello = _hello(admission)
        if admission.node_id and (waiting := self.pairing.request_of(admission.node_id)):
            hello["pendingRequestId"] = waiting.request_id
        self._respond(request.id, hello)
        return True

    def _enter(self, admission: Admission, login: Connect) -> None:
        connection = self._connection
        connection.name, connection.scopes = admission.name, admission.scopes
        connection.device_id = admission.device_id
        if admission.node_id:
            hang_up = partial(connection.close, CloseCode.POLICY_VIOLATION)
            connection.node = NodeLink(admission.node_id, connection.tell, hang_up)
            self.pairing.attach(connection.node, login)
        else:
            self.connections.logged_in.add(connection)
            self._note_device_seen()

    def _note_device_seen(self) -> None:
        if device_id := self._connection.device_id:
            self.gateway_tasks.spawn(self.devices.seen(device_id))

    async def _take_request(self) -> None:
        text = await self._receive()
        try:
            request = frames.decode_request(text, from_node=bool(self._connection.node))
        except RefusedError as error:
            self._refuse(_id_in(text), error)
            return
        await self._calls.acquire()
        # The gateway owns the call, so a client that leaves does not stop an action half way.
        self.gateway_tasks.spawn(self._answer(request))

    async def _receive(self) -> str:
        message = await self.stream.recv()
        return message if isinstance(message, str) else ""

    async def _answer(self, request: Request) -> None:
        try:
            answer = await self.dispatcher.answer(self._connection, request.method, request.params)
            self._respond(request.id, answer)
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
    offered = NODE_METHODS if admission.node_id else METHODS
    events = ["node.invoke.request"] if admission.node_id else EVENTS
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
