"""What Codex tells the hook, and the card that is made of it. No I/O."""

from typing import Annotated, Any, Literal

import msgspec

from pilothouse.protocol.catalog import LOCAL_HOST_ID
from pilothouse.protocol.requests import ApprovalRequest
from pilothouse.protocol.shape import JsonObject

_KINDS = {"Bash": ("command", "Run this command?"), "apply_patch": ("patch", "Apply this patch?")}


class HookInput(msgspec.Struct):
    session_id: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f-]{36}\Z")]
    cwd: str
    tool_name: str
    tool_input: Any
    hook_event_name: Literal["PermissionRequest"] = "PermissionRequest"


def parse(raw: bytes) -> HookInput | None:
    try:
        return msgspec.json.decode(raw, type=HookInput)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None


def card(asked: HookInput, host_label: str, home_id: str | None) -> ApprovalRequest | None:
    """Give None for a request that we cannot show whole, which only its terminal should answer."""
    given = asked.tool_input if isinstance(asked.tool_input, dict) else {}
    command = given.get("command")
    if asked.tool_name not in _KINDS or not (command and isinstance(command, str)):
        return None
    kind, title = _KINDS[asked.tool_name]
    notes = [f"From a terminal on {host_label}.", *_further(given)]
    return ApprovalRequest(
        title=title,
        description="\n".join([command, f"In {asked.cwd}", *notes]),
        allowed_decisions=["allow-once", "deny"],
        kind=kind,
        host_id=LOCAL_HOST_ID,
        source_home_id=home_id,
        thread_id=asked.session_id,
        command=command,
        cwd=asked.cwd,
        notes=notes,
    )


def _further(given: JsonObject) -> list[str]:
    return [
        f"{'Reason' if name == 'description' else name}: "
        + (value if isinstance(value, str) else msgspec.json.encode(value).decode())
        for name, value in given.items()
        if value and name != "command"
    ]
