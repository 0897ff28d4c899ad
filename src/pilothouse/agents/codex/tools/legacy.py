"""The environment variables of OpenClaw's old supervisor plugin. Only the MCP server reads them."""

import os

import msgspec

from pilothouse.agents.codex.tools.call import Grant
from pilothouse.agents.codex.tools.endpoints import LOCAL
from pilothouse.config.schema import Endpoint
from pilothouse.config.validate import endpoint_problems
from pilothouse.errors import PilothouseError

_PREFIX = "OPENCLAW_CODEX_SUPERVISOR_"
_GRANTS = {Grant.RAW: "ALLOW_RAW_TRANSCRIPTS", Grant.WRITE: "ALLOW_WRITE_CONTROLS"}
_SCHEMES = ("ws://", "wss://", "unix://")


def grants() -> set[Grant]:
    return {grant for grant, name in _GRANTS.items() if os.environ.get(_PREFIX + name) == "1"}


def endpoints() -> list[Endpoint]:
    name = f"{_PREFIX}ENDPOINTS"
    text = os.environ.get(name, "").strip()
    try:
        if text.startswith("["):
            found = msgspec.json.decode(text, type=list[Endpoint])
        else:
            found = [_endpoint(entry.strip()) for entry in text.split(",") if entry.strip()]
    except (msgspec.DecodeError, RecursionError) as error:
        raise PilothouseError(f"{name} is not a JSON array of endpoints: {error}.") from None
    if problem := next(endpoint_problems(found, name), None):
        raise PilothouseError(f"{problem}. Correct that variable, or unset it.")
    return found


def _endpoint(entry: str) -> Endpoint:
    if entry.lower() == LOCAL.id:
        return LOCAL
    id_, _, url = ("", "", entry) if entry.lower().startswith(_SCHEMES) else entry.partition("=")
    return Endpoint(transport="websocket", id=id_.strip() if url and id_ else None, url=url.strip())
