"""A model's calls of our tools, and their results in the form that a model reads."""

import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol

import msgspec

from pilothouse.agents.codex.appserver.peer import Incoming, Peer
from pilothouse.agents.driver import RunListener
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


async def answer(
    tools: Tools, caller: ToolCaller, call: Incoming, peer: Peer, listener: RunListener
) -> None:
    name, arguments = str(call.params.get("tool")), call.params.get("arguments")
    audited = of_tool(name, arguments) if isinstance(arguments, dict) else None
    call_id = uuid.uuid4().hex

    def tell(ending: str | None) -> None:
        if audited:
            used = ToolUsed(call_id, audited.action, audited.detail, audited.thread_id, ending)
            listener.tell(used)

    tell(None)
    ok, result = await outcome(tools.invoke(name, arguments, caller))
    tell(DONE if ok else result["reason"])
    content = {"type": "inputText", "text": msgspec.json.encode(result).decode()}
    peer.respond(call, {"success": ok, "contentItems": [content]})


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
