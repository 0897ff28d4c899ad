"""A model's calls of our tools, and their results in the form that a model reads."""

import uuid
from collections.abc import Awaitable

import msgspec

from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.audit import DONE, of_tool
from pilothouse.protocol.journal import ToolUsed
from pilothouse.protocol.shape import JsonObject
from pilothouse.runner.context import Harness, ToolCaller
from pilothouse.runner.requests import Origin
from pilothouse.tasks import log_bug

METHOD = "item/tool/call"


async def answer(harness: Harness, caller: ToolCaller, origin: Origin) -> None:
    name, arguments = str(origin.request.params.get("tool")), origin.request.params.get("arguments")
    audited = of_tool(name, arguments) if isinstance(arguments, dict) else None
    call_id = uuid.uuid4().hex

    def tell(ending: str | None) -> None:
        if audited:
            used = ToolUsed(call_id, audited.action, audited.detail, audited.thread_id, ending)
            harness.journal.append(origin.chat_key, used)

    tell(None)
    ok, result = await outcome(harness.tools.invoke(name, arguments, caller))
    tell(DONE if ok else result["reason"])
    content = {"type": "inputText", "text": msgspec.json.encode(result).decode()}
    origin.codex.peer.respond(origin.request, {"success": ok, "contentItems": [content]})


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
