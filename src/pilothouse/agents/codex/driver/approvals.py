"""Codex's requests for approval, as cards for the operator and as replies. No I/O."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field

import msgspec

from pilothouse.agents.codex.home.items import as_diff
from pilothouse.protocol.requests import ApprovalRequest, Decision, FileChange
from pilothouse.protocol.shape import JsonObject


@dataclass(frozen=True)
class Permission:
    """Something that Codex wants allowed. Only one with a `subject` can be allowed for good."""

    kind: str
    title: str
    allowed: JsonObject
    denied: JsonObject
    subject: object = None
    command: str | None = None
    cwd: str | None = None
    changes: list[FileChange] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def fingerprint(self) -> str | None:
        if self.subject is None:
            return None
        text = msgspec.json.encode((self.kind, self.subject), order="sorted")
        return hashlib.sha256(text).hexdigest()

    def card(self, chat_key: str, run_id: str) -> ApprovalRequest:
        always: list[Decision] = ["allow-always"] if self.fingerprint else []
        parts = [
            self.command,
            f"In {self.cwd}" if self.cwd else None,
            *(f"{change.kind} {change.path}\n{change.diff}" for change in self.changes),
            *self.notes,
        ]
        return ApprovalRequest(
            title=self.title,
            description="\n".join(filter(None, parts)),
            allowed_decisions=["allow-once", *always, "deny"],
            session_key=chat_key,
            run_id=run_id,
            kind=self.kind,
            command=self.command,
            cwd=self.cwd,
            changes=self.changes,
            notes=self.notes,
        )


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
    changes = [
        FileChange(
            path=change["path"],
            kind=change["kind"]["type"],
            diff=as_diff(change["kind"]["type"], change["diff"]),
            move_path=change["kind"].get("move_path"),
        )
        for change in item.get("changes", ())
    ]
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
