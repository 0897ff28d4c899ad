"""The gateway's end of one connected node's link."""

import asyncio
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta

from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol import refusals
from pilothouse.protocol.nodes import Invocation, InvocationResult, is_control
from pilothouse.protocol.refusals import (
    content_search_disabled,
    node_failed,
    node_outdated,
    node_silent,
)
from pilothouse.protocol.shape import MIB, Shape
from pilothouse.protocol.structure import MAX_NODE_VALUES, has_too_many_values, is_too_deep, mended
from pilothouse.tasks import wait_for

T = TypeVar("T")

_MAX_REPLY_BYTES = 20 * MIB
_REPLY_SECONDS = 25

# A node's own words may hold anything, so only its code is heard, and these are said instead.
_REFUSALS: dict[str, str] = {
    Reason.APP_SERVER_STARTING: "Codex is indexing that machine's sessions. Try again shortly.",
    Reason.APP_SERVER_UNAVAILABLE: (
        "Codex does not work on that machine. See Pilothouse's log there."
    ),
    Reason.CODEX_REFUSED: "Codex refused that on its machine. See Pilothouse's log there.",
    Reason.AMBIGUOUS_ID: "More than one of its sessions matches. Give more of the id.",
    Reason.CONTENT_SEARCH_DISABLED: str(content_search_disabled()),
    Reason.POLICY_BLOCKED: str(refusals.closed_to_agents()),
    Reason.BAD_CURSOR: "That cursor does not continue this request. Start again without it.",
    Reason.NOT_FOUND: "That machine lists no such session; it may be archived.",
    Reason.PAGE_TOO_LARGE: "That is over 20 MiB, too large to send. Read it on that machine.",
    Reason.TRANSCRIPT_UNREADABLE: (
        "Codex on that machine cannot read this session. `pilothouse codex why` names the cause."
    ),
    **{reason.value: words for reason, words in refusals.WORDS.items()},
}


class _Homes(Shape):
    homes: Annotated[list[Annotated[str, Meta(pattern=r"^[\w-]{1,64}\Z")]], Meta(max_length=100)]


def offline() -> RefusedError:
    return RefusedError(
        Reason.NODE_OFFLINE,
        "That machine is offline. It comes back when Pilothouse runs there again.",
    )


class NodeLink:
    def __init__(
        self, node_id: str, tell: Callable[[str, object], None], hang_up: Callable[[Reason], None]
    ) -> None:
        self.node_id = node_id
        self.hang_up = hang_up
        self._tell = tell
        self._waiting: dict[str, asyncio.Future[InvocationResult | None]] = {}

    async def invoke(self, command: str, params: object, shape: type[T]) -> T:
        try:
            result = await wait_for(self.exchange(command, params), _REPLY_SECONDS)
        except TimeoutError:
            raise node_silent() from None
        if not result.ok:
            code = result.error.code if result.error else None
            if code == Reason.BAD_PARAMS and is_control(command):
                raise node_outdated()  # Our orders are well formed, so it lacks one of the fields.
            if code == Reason.AMBIGUOUS_ID:
                with suppress(msgspec.ValidationError):
                    raise refusals.in_several_homes(msgspec.convert(result.payload, _Homes).homes)
            if code == Reason.NOT_FOUND and result.payload == refusals.no_such_turn().details:
                raise refusals.no_such_turn()
            raise _refusal(code) if code in _REFUSALS else node_failed("could not do that")
        try:
            text = (result.payload_json or "").encode() or msgspec.json.encode(result.payload)
            if len(text) > _MAX_REPLY_BYTES:
                raise _refusal(Reason.PAGE_TOO_LARGE)
            if has_too_many_values(text, MAX_NODE_VALUES):
                raise node_failed(f"sent an answer of over {MAX_NODE_VALUES:,} values")
            if is_too_deep(text):
                raise node_failed("sent an answer that is nested too deeply")
            with suppress(msgspec.DecodeError):
                return msgspec.json.decode(text, type=shape)
            return msgspec.json.decode(mended(text), type=shape)
        except (msgspec.DecodeError, RecursionError):
            raise node_failed("sent an answer that is malformed") from None

    async def exchange(self, command: str, params: object) -> InvocationResult:
        key, text = uuid.uuid4().hex, msgspec.json.encode(params).decode()
        self._waiting[key] = asyncio.get_running_loop().create_future()
        try:
            invocation = Invocation(key, self.node_id, command, _REPLY_SECONDS * 1000, key, text)
            self._tell("node.invoke.request", invocation)
            result = await self._waiting[key]
        finally:
            del self._waiting[key]
        if result is None:
            raise offline()
        return result

    def answered(self, result: InvocationResult) -> bool:
        """Say whether anyone waited for it. Only this link's own requests are looked at."""
        if result.node_id != self.node_id:
            raise RefusedError(Reason.BAD_PARAMS, "A machine answers only its own requests.")
        waiting = self._waiting.get(result.id)
        if waiting is None or waiting.done():
            return False
        waiting.set_result(result)
        return True

    def closed(self) -> None:
        for waiting in self._waiting.values():
            if not waiting.done():
                waiting.set_result(None)


def _refusal(code: str) -> RefusedError:
    return RefusedError(code, _REFUSALS[code])
