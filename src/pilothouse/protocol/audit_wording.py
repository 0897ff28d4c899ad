"""An audit entry's action and detail, in plain words."""

from pilothouse.protocol.audit import GRANT_USED

_WHOLE = {
    ("approval", "allow-once"): "Allowed once",
    ("approval", "allow-always"): "Allowed always in this chat",
    ("approval", GRANT_USED): 'Allowed again, by an earlier "always"',
    ("approval", "deny"): "Denied",
    ("question", "answered"): "Answered a question",
    ("question", "declined"): "Declined a question",
    ("pairing", "invited a node"): "Invited a machine",
    ("pairing", "joined, for reading"): "A machine joined, for reading",
    ("pairing", "approved reading"): "Approved a machine, for reading",
    ("pairing", "approved control"): "Allowed control of a machine",
    ("pairing", "declined control"): "Declined control of a machine",
    ("pairing", "revoked control"): "Ended control of a machine, which turns Away off there",
    ("pairing", "revoked"): "Revoked a machine",
    ("restore", "of a backup"): "Restored a backup",
}
_BEFORE_DETAIL = {
    "archive": "Archived a thread",
    "away": "Turned Away",
    "branch": "Continued a thread",
    "create": "Started a chat",
    "delete": "Deleted a chat",
    "discard": "Discarded a chat",
    "fork": "Forked a thread",
    "handoff": "Handed a chat back",
    "interrupt": "Stopped a turn",
    "pairing": "",
    "permissions": "Set a chat's permissions to",
    "rebind": "Moved a chat to another thread",
    "rename": "Renamed a thread",
    "reset": "Reset a chat",
    "steer": "Steered a turn",
    "takeback": "Took a chat back",
    "unarchive": "Restored an archived thread",
}


def summary_of(action: str, detail: str | None) -> str:
    if whole := _WHOLE.get((action, detail or "")):
        return whole
    words = " ".join(filter(None, [_BEFORE_DETAIL.get(action, action), detail]))
    return words[:1].upper() + words[1:]
