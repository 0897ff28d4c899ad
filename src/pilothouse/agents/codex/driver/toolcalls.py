"""A model's calls of our tools, and their results in the form that a model reads."""

import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import msgspec

from pilothouse.agents.codex.appserver.peer import Incoming
from pilothouse.agents.codex.driver.lease import ThreadLease
from pilothouse.agents.requests import Permission
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.audit import DONE, of_tool
from pilothouse.protocol.journal import ToolUsed
from pilothouse.protocol.shape import JsonObject
from pilothouse.tasks import log_bug

METHOD = "item/tool/call"


@dataclass(frozen=True)
class ToolCaller:
    """A model in a chat has `confirm`, with which to ask what only the operator can say."""

    chat_key: str | None = None
    confirm: Callable[[Permission], Awaitable[bool]] | None = None


class Tools(Protocol):
    def specifications(self) -> list[JsonObject]: ...

    async def invoke(self, name: str, arguments: object, caller: ToolCaller) -> JsonObject: ...


class ToolCall(NamedTuple):
    name: str
    arguments: object
    thread_id: str
    turn_id: str | None


async def respond(tools: Tools, request: Incoming, lease: ThreadLease) -> None:
    """A thread may have another client's tools too. A call of one of those fails at once."""
    params = request.params
    call = ToolCall(
        str(params.get("tool")), params.get("arguments"), params["threadId"], params.get("turnId")
    )
    ok, text = await answer(tools, call, lease)
    content = {"type": "inputText", "text": text}
    lease.codex.peer.respond(request, {"success": ok, "contentItems": [content]})


async def answer(tools: Tools, call: ToolCall, lease: ThreadLease) -> tuple[bool, str]:
    name, arguments, thread_id, turn_id = call
    audited = of_tool(name, arguments) if isinstance(arguments, dict) else None
    call_id, listener = uuid.uuid4().hex, lease.holder.listener

    def tell(ending: str | None) -> None:
        if audited:
            used = ToolUsed(call_id, audited.action, audited.detail, audited.thread_id, ending)
            listener.tell(used)

    async def confirm(asked: Permission) -> bool:
        """The turn may have ended while the tool made its checks."""
        is_current = turn_id is not None and lease.turns.get(thread_id) == turn_id
        return is_current and await lease.requests.confirm(thread_id, asked, listener)

    tell(None)
    ok, result = await outcome(tools.invoke(name, arguments, ToolCaller(lease.chat_key, confirm)))
    tell(DONE if ok else result["reason"])
    return ok, msgspec.json.encode(result).decode()


async def outcome(call: Awaitable[JsonObject]) -> tuple[bool, JsonObject]:
    """Say whether a call worked. A refusal becomes a result too, that a model can act on."""
    try:
        return True, await call
    except RefusedError as error:
        return False, {"summary": str(error), "reason": error.reason, **error.details}
    except Exception as error:
        log_bug(error)
        return False, {
            "summary": "Pilothouse failed. See its log.",
            "reason": Reason.INTERNAL_ERROR,
        }
