"""What an agent tells the hook, and the card that is made of it. No I/O."""

from collections.abc import Collection
from typing import Annotated, Any, Literal, NamedTuple

import msgspec

from pilothouse.protocol.catalog import LOCAL_HOST_ID
from pilothouse.protocol.requests import ApprovalRequest, FileChange
from pilothouse.protocol.shape import JsonObject


class HookInput(msgspec.Struct):
    session_id: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f-]{36}\Z")]
    cwd: str
    tool_name: str
    tool_input: Any
    transcript_path: str | None = None
    agent_id: str | None = None
    hook_event_name: Literal["PermissionRequest"] = "PermissionRequest"


class Subject(NamedTuple):
    """All that is to be allowed."""

    kind: str
    title: str
    notes: list[str]
    command: str | None = None
    change: FileChange | None = None


def parse(raw: bytes) -> HookInput | None:
    try:
        return msgspec.json.decode(raw, type=HookInput)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None


def card(asked: HookInput, subject: Subject, origin: str, home_id: str | None) -> ApprovalRequest:
    change, notes = subject.change, [f"From {origin}.", *subject.notes]
    shown = f"{change.kind} {change.path}\n{change.diff}" if change else subject.command
    return ApprovalRequest(
        title=subject.title,
        description="\n".join(filter(None, [shown, f"In {asked.cwd}", *notes])),
        allowed_decisions=["allow-once", "deny"],
        kind=subject.kind,
        host_id=LOCAL_HOST_ID,
        source_home_id=home_id,
        thread_id=asked.session_id,
        command=subject.command,
        cwd=asked.cwd,
        changes=[change] if change else [],
        notes=notes,
    )


def notes_on(given: JsonObject, *, beside: Collection[str]) -> list[str]:
    """Give every argument that the card does not show in another way."""
    return [
        f"{'Reason' if name == 'description' else name}: "
        + (value if isinstance(value, str) else msgspec.json.encode(value).decode())
        for name, value in given.items()
        if value and name not in beside
    ]
