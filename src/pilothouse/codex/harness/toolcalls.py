"""A model's calls of our tools, and their results in the form that a model reads."""

from collections.abc import Awaitable

import msgspec

from pilothouse.codex.harness.context import ToolCaller, Tools
from pilothouse.codex.harness.desk import Origin
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.shape import JsonObject
from pilothouse.tasks import log_bug

METHOD = "item/tool/call"


async def answer(tools: Tools, caller: ToolCaller, origin: Origin) -> None:
    params = origin.request.params
    ok, result = await outcome(
        tools.invoke(str(params.get("tool")), params.get("arguments"), caller)
    )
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
