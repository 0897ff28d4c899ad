"""JSON-RPC as App Server speaks it, over any channel."""

import asyncio
import itertools
import logging
import re
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
import tenacity

from pilothouse.agents.codex.appserver.channel import Channel, OversizedError
from pilothouse.agents.codex.appserver.errors import (
    CodexError,
    ReplyTooLargeError,
    UnavailableError,
)
from pilothouse.errors import RefusedError
from pilothouse.protocol.shape import JsonObject
from pilothouse.protocol.structure import is_too_deep
from pilothouse.tasks import Tasks, log_bug

log = logging.getLogger(__name__)
T = TypeVar("T")

_MOST_IN_FLIGHT = 32  # Under a flood, Codex leaves some requests with no reply at all.
_METHOD_NOT_FOUND = -32601
_REPLY_ID = re.compile(rb'\{"id":(\d{1,18}),"(?:result|error)"')


class _Error(msgspec.Struct):
    code: int = 0
    message: str = ""


class _Address(msgspec.Struct):
    id: int | str | None = None
    method: str | None = None


class _Envelope(_Address):
    params: JsonObject | None = None
    result: msgspec.Raw = msgspec.Raw(b"null")
    error: _Error | None = None


_decode = msgspec.json.Decoder(_Envelope).decode
_MALFORMED = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


class Incoming(msgspec.Struct, frozen=True):
    """A notification from Codex or, if it has an id, a request that it waits on."""

    method: str
    params: JsonObject
    id: int | str | None = None


class Peer:
    def __init__(
        self, channel: Channel, timeout: float, received: Callable[[Incoming], None]
    ) -> None:
        self.closed = asyncio.Event()
        self.went_unanswered = asyncio.Event()
        self._channel = channel
        self._timeout = timeout
        self._received = received
        self._ids = itertools.count(1)
        self._waiting: dict[int | str | None, asyncio.Future[_Envelope]] = {}
        self._slots = asyncio.Semaphore(_MOST_IN_FLIGHT)
        self._outbox: asyncio.Queue[bytes] = asyncio.Queue()
        self._calls = Tasks()  # Never cancelled: each fails by itself when the peer closes.
        self._tasks = Tasks()
        self._tasks.spawn(self._read())
        self._tasks.spawn(self._write())

    async def call(
        self, method: str, params: JsonObject, result: type[T], more_seconds: float = 0
    ) -> T:
        # The clock runs on when a caller gives up sooner, or a hung Codex would go unnoticed.
        timed = self._timed_call(method, params, result, self._timeout + more_seconds)
        return await asyncio.shield(self._calls.spawn(timed))

    async def _timed_call(
        self, method: str, params: JsonObject, result: type[T], seconds: float
    ) -> T:
        try:
            async with asyncio.timeout(seconds), self._slots:
                return await self.call_patiently(method, params, result)
        except TimeoutError:
            self.went_unanswered.set()
            raise UnavailableError(
                f"Codex did not answer within {seconds:g} s. Try again; "
                "if it stays silent, it is restarted."
            ) from None

    async def call_patiently(self, method: str, params: JsonObject, result: type[T]) -> T:
        reply = await self._exchange(method, params)
        try:
            return msgspec.json.decode(reply, type=result)
        except _MALFORMED as error:
            raise CodexError(method, f"its reply was malformed: {error}") from error

    @tenacity.retry(
        # An overloaded server has done nothing with the request, so any may be repeated.
        retry=tenacity.retry_if_exception(lambda e: isinstance(e, CodexError) and e.overloaded),
        wait=tenacity.wait_random_exponential(multiplier=0.05, max=2),
        reraise=True,
    )
    async def _exchange(self, method: str, params: JsonObject) -> msgspec.Raw:
        if self.closed.is_set():
            raise lost()
        request_id = next(self._ids)
        self._waiting[request_id] = asyncio.get_running_loop().create_future()
        try:
            given = {name: value for name, value in params.items() if value is not None}
            self._send({"id": request_id, "method": method, "params": given})
            reply = await self._waiting[request_id]
        finally:
            del self._waiting[request_id]
        if reply.error:
            raise CodexError(method, reply.error.message, reply.error.code)
        return reply.result

    def notify(self, method: str) -> None:
        self._send({"method": method})

    def respond(self, request: Incoming, result: JsonObject) -> None:
        self._send({"id": request.id, "result": result})

    def reject(self, request: Incoming) -> None:
        error = {"code": _METHOD_NOT_FOUND, "message": f"Pilothouse cannot do {request.method}"}
        self._send({"id": request.id, "error": error})

    async def close(self) -> None:
        self._fail_callers()
        await self._tasks.close()

    def _send(self, message: dict[str, Any]) -> None:
        self._outbox.put_nowait(msgspec.json.encode(message))

    async def _write(self) -> None:
        try:
            while True:
                await self._channel.send(await self._outbox.get())
        except EOFError:
            self._fail_callers()

    async def _read(self) -> None:
        try:
            while True:
                await self._read_one()
        except (EOFError, OSError):
            pass
        finally:
            self._fail_callers()

    async def _read_one(self) -> None:
        try:
            line = await self._channel.receive()
            message = _decode(line)
        except OversizedError as skipped:
            if match := _REPLY_ID.match(skipped.start):
                self._resolve(int(match[1]), ReplyTooLargeError())
        except _MALFORMED:
            self._skip(line)
        else:
            if message.method is None:
                self._resolve(message.id, message)
            elif is_too_deep(line):
                self._skip(line)
            else:
                self._deliver(Incoming(message.method, message.params or {}, message.id))

    def _skip(self, line: bytes) -> None:
        """Whichever side waits on a line that we cannot read is told so, and does not hang."""
        log.warning("Skipped a line from Codex that is not JSON-RPC, or is nested too deeply.")
        try:
            address = msgspec.json.decode(line, type=_Address)
        except _MALFORMED:
            address = _Address(int(match[1]) if (match := _REPLY_ID.match(line)) else None)
        if address.method is None:
            self._resolve(address.id, _Envelope(error=_Error(message="its reply was malformed")))
        elif address.id is not None:
            self.reject(Incoming(address.method, {}, address.id))

    def _deliver(self, incoming: Incoming) -> None:
        try:
            self._received(incoming)
        except Exception as error:  # One message that we mishandle must not end every turn.
            log_bug(error)

    def _resolve(self, request_id: int | str | None, outcome: _Envelope | RefusedError) -> None:
        waiting = self._waiting.get(request_id)
        if waiting is None or waiting.done():
            return
        if isinstance(outcome, RefusedError):
            waiting.set_exception(outcome)
        else:
            waiting.set_result(outcome)

    def _fail_callers(self) -> None:
        self.closed.set()
        for request_id in self._waiting:
            self._resolve(request_id, lost())


def lost() -> UnavailableError:
    return UnavailableError("The connection to Codex was lost. It is being restored; try again.")
