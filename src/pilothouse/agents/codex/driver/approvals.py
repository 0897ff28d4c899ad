"""Codex's requests for approval, as cards for the operator and as replies. No I/O."""

from collections.abc import Callable

import msgspec

from pilothouse.agents.codex.home.items import changes_in
from pilothouse.agents.requests import Permission
from pilothouse.protocol.shape import JsonObject

# Codex's own `acceptForSession` ends when the thread unloads, which here is after every turn.
_ACCEPT, _DECLINE = {"decision": "accept"}, {"decision": "decline"}


def command(params: JsonObject, item: JsonObject) -> Permission:
    text, cwd = params.get("command") or item.get("command"), params.get("cwd") or item.get("cwd")
    network, extra = params.get("networkApprovalContext"), params.get("additionalPermissions")
    is_plain = text and params.get("kind", "command") == "command"
    return Permission(
        kind="command",
        title="Let this command use the network?" if network else "Run this command?",
        allowed=_ACCEPT,
        denied=_DECLINE,
        subject=(text, cwd, network, extra) if is_plain else None,
        command=text,
        cwd=cwd,
        notes=_notes(params, ("Network", network), ("Further permissions", extra)),
    )


def file_change(params: JsonObject, item: JsonObject) -> Permission:
    """The request has no diff. That is in the item that Codex started just before."""
    changes = list(changes_in(item.get("changes", [])))
    if len(changes) != len(item.get("changes", [])):
        raise TypeError("Nobody may approve a change of which they see only a part.")
    root = params.get("grantRoot")
    moves = [f"Moves {c.path} to {c.move_path}" for c in changes if c.move_path]
    unseen = [] if changes else ["Codex did not say what would change."]
    touched = sorted((change.path, change.kind, change.move_path or "") for change in changes)
    return Permission(
        kind="fileChange",
        title="Change these files?",
        allowed=_ACCEPT,
        denied=_DECLINE,
        subject=(touched, root) if changes else None,
        changes=changes,
        notes=[*moves, *unseen, *_notes(params, ("Also asks to write under", root))],
    )


def permissions(params: JsonObject, item: JsonObject) -> Permission:
    wanted = {kind: scope for kind, scope in params["permissions"].items() if scope}
    return Permission(
        kind="permissions",
        title="Grant these permissions for this turn?",
        allowed={"permissions": wanted, "scope": "turn"},
        denied={"permissions": {}, "scope": "turn"},
        subject=(wanted, params.get("cwd")),
        cwd=params.get("cwd"),
        notes=_notes(params, ("Permissions", wanted)),
    )


def confirmation(params: JsonObject) -> Permission:
    """An MCP elicitation with nothing to fill in."""
    words = (params.get(key) for key in ("message", "title", "description", "url"))
    arguments = (params.get("_meta") or {}).get("tool_params")
    return Permission(
        kind="elicitation",
        title=f"Allow this for the MCP server {params['serverName']}?",
        allowed={"action": "accept", "content": None if "url" in params else {}},
        denied={"action": "decline"},
        notes=[*filter(None, words), *_notes({}, ("Arguments", arguments))],
    )


BY_METHOD: dict[str, Callable[[JsonObject, JsonObject], Permission]] = {
    "item/commandExecution/requestApproval": command,
    "item/fileChange/requestApproval": file_change,
    "item/permissions/requestApproval": permissions,
}


def _notes(params: JsonObject, *details: tuple[str, object]) -> list[str]:
    return [
        f"{label}: {value if isinstance(value, str) else msgspec.json.encode(value).decode()}"
        for label, value in (("Reason", params.get("reason")), *details)
        if value
    ]
