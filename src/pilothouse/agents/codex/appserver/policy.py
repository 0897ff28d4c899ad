"""What a turn may do, in the terms of Codex's permission profiles. No I/O.

Only a profile can deny reads, and only a profile keeps config.toml's writable roots out.
"""

import glob
from collections.abc import Collection
from dataclasses import dataclass, field

from pilothouse.protocol.shape import JsonObject

READ_ONLY, WORKSPACE = ":read-only", ":workspace"
FULL_ACCESS = ":danger-full-access"
FOLDER, TEMPORARY = ":workspace_roots", (":slash_tmp", ":tmpdir")
WORKSPACE_RULES: JsonObject = {FOLDER: {".": "write"}} | dict.fromkeys(TEMPORARY, "write")

_OUR_READING, _OUR_WRITING = "pilothouse-read-only", "pilothouse-workspace-write"
_PROFILES = {
    "read-only": _OUR_READING,
    "workspace-write": _OUR_WRITING,
    "danger-full-access": FULL_ACCESS,
}
_OLDER_POLICIES = {
    "read-only": "readOnly",
    "workspace-write": "workspaceWrite",
    "danger-full-access": "dangerFullAccess",
}

# Codex never lifts a sandbox that denies reads: an approved escalation may write anywhere, but has
# no network. With these features a command can ask for the network, and the model is told so.
_ASKING_FEATURES = {
    "features.exec_permission_approvals": True,
    "features.request_permissions_tool": True,
    "suppress_unstable_features_warning": True,
}
_HOW_TO_ASK = (
    "In this session an escalated command may write outside the workspace, but has no network. "
    "For a command that needs the network, request additional permissions instead."
)


@dataclass(frozen=True)
class Profile:
    """A permission profile's rules for files, and the built-in profile that they rest on."""

    extends: str | None = WORKSPACE
    filesystem: JsonObject = field(default_factory=WORKSPACE_RULES.copy)
    is_users: bool = False


@dataclass(frozen=True)
class ThreadPolicy:
    sandbox: str
    approval: str | JsonObject
    profile: Profile = field(default_factory=Profile)
    """What holds if the sandbox is `workspace-write`. A read-only one has the same reads."""
    hidden: Collection[str] = ()
    """Paths that no sandboxed command may read."""

    @property
    def profile_id(self) -> str:
        return _PROFILES[self.sandbox]

    def definitions(self) -> JsonObject:
        """Give the part of a thread's `config` that defines both of our profiles."""
        extends, rules = self.profile.extends, self.profile.filesystem
        denied = {glob.escape(path): "deny" for path in self.hidden}
        profiles = {
            _OUR_WRITING: (extends, rules),
            _OUR_READING: (extends and READ_ONLY, without_writes(rules)),
        }
        return _ASKING_FEATURES | {
            f"permissions.{name}": {"filesystem": files | denied}
            | ({"extends": base} if base else {})
            for name, (base, files) in profiles.items()
        }

    def selection(self) -> JsonObject:
        return {"permissions": self.profile_id} | self._approvals()

    def for_turn(self) -> JsonObject:
        advice = {"pilothouse_sandbox": {"kind": "application", "value": _HOW_TO_ASK}}
        can_ask = self.sandbox != "danger-full-access" and self.approval != "never"
        return self.selection() | {"additionalContext": advice if can_ask else {}}

    def for_leaving(self) -> JsonObject:
        """Give what to save with the thread, since no other Codex knows our profiles.

        A built-in profile is restored at the next resume. The older kind of policy is not, so the
        user's own configuration then applies.
        """
        if self.sandbox == "read-only" and not self.profile.is_users:
            return {"permissions": READ_ONLY} | self._approvals()
        return {"sandboxPolicy": {"type": _OLDER_POLICIES[self.sandbox]}} | self._approvals()

    def _approvals(self) -> JsonObject:
        return {"approvalPolicy": self.approval, "approvalsReviewer": "user"}


def without_writes(rules: JsonObject) -> JsonObject:
    def narrowed(rule: object) -> object:
        if isinstance(rule, dict):
            return without_writes(rule)
        return "read" if rule == "write" else rule

    return {path: narrowed(rule) for path, rule in rules.items()}
