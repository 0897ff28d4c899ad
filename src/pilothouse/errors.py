"""The one error hierarchy. Every message is safe to show, and says what to do next."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any


class Reason(StrEnum):
    """Why something was refused. Later releases may add reasons."""

    # The request itself.
    BAD_FRAME = "BAD_FRAME"
    BAD_PARAMS = "BAD_PARAMS"
    BAD_CURSOR = "BAD_CURSOR"
    UNKNOWN_METHOD = "UNKNOWN_METHOD"
    NOT_FOUND = "NOT_FOUND"
    AMBIGUOUS_ID = "AMBIGUOUS_ID"
    # Getting in.
    LOGIN_FIRST = "LOGIN_FIRST"
    AUTH_TOKEN_MISMATCH = "AUTH_TOKEN_MISMATCH"
    PROTOCOL_MISMATCH = "PROTOCOL_MISMATCH"
    DEVICE_IDENTITY_REQUIRED = "DEVICE_IDENTITY_REQUIRED"
    DEVICE_SIGNATURE_INVALID = "DEVICE_SIGNATURE_INVALID"
    DEVICE_REVOKED = "DEVICE_REVOKED"
    INVITATION_SPENT = "INVITATION_SPENT"
    PAIRING_REQUIRED = "PAIRING_REQUIRED"
    MISSING_SCOPE = "MISSING_SCOPE"
    RATE_LIMITED = "RATE_LIMITED"
    # The configuration.
    PLUGIN_DISABLED = "PLUGIN_DISABLED"
    CATALOG_DISABLED = "CATALOG_DISABLED"
    SUPERVISION_DISABLED = "SUPERVISION_DISABLED"
    CONTENT_SEARCH_DISABLED = "CONTENT_SEARCH_DISABLED"
    POLICY_BLOCKED = "POLICY_BLOCKED"
    # Codex.
    APP_SERVER_STARTING = "APP_SERVER_STARTING"
    APP_SERVER_UNAVAILABLE = "APP_SERVER_UNAVAILABLE"
    CODEX_REFUSED = "CODEX_REFUSED"
    CODEX_CONFIG_INVALID = "CODEX_CONFIG_INVALID"
    HOME_FULL = "HOME_FULL"
    HOME_MOVED = "HOME_MOVED"
    LOGIN_REQUIRED = "LOGIN_REQUIRED"
    # Threads.
    THREAD_ACTIVE = "THREAD_ACTIVE"
    THREAD_ERROR = "THREAD_ERROR"
    OPEN_ELSEWHERE = "OPEN_ELSEWHERE"
    TRANSCRIPT_UNREADABLE = "TRANSCRIPT_UNREADABLE"
    PAGE_TOO_LARGE = "PAGE_TOO_LARGE"
    TURN_UNFINISHED = "TURN_UNFINISHED"
    WORKTREE_FAILED = "WORKTREE_FAILED"
    CWD_MISSING = "CWD_MISSING"
    PROVIDER_DIFFERS = "PROVIDER_DIFFERS"
    PROVIDER_UNKNOWN = "PROVIDER_UNKNOWN"
    FULL_HISTORY_UNAVAILABLE = "FULL_HISTORY_UNAVAILABLE"
    NOT_OPEN = "NOT_OPEN"
    ALREADY_TAKEN = "ALREADY_TAKEN"
    # Chats.
    RUN_IN_PROGRESS = "RUN_IN_PROGRESS"
    NO_ACTIVE_RUN = "NO_ACTIVE_RUN"
    TURN_FAILED = "TURN_FAILED"
    MODEL_LOCKED = "MODEL_LOCKED"
    CONNECTION_MISMATCH = "CONNECTION_MISMATCH"
    BINDING_CONFLICT = "BINDING_CONFLICT"
    BINDING_LOST = "BINDING_LOST"
    UNKNOWN_MODEL = "UNKNOWN_MODEL"
    UNKNOWN_EFFORT = "UNKNOWN_EFFORT"
    QUEUE_FULL = "QUEUE_FULL"
    TOO_MANY_LOADED = "TOO_MANY_LOADED"
    UNKNOWN_COMMAND = "UNKNOWN_COMMAND"
    # Git.
    NOT_A_REPOSITORY = "NOT_A_REPOSITORY"
    GIT_FAILED = "GIT_FAILED"
    NO_SNAPSHOT = "NO_SNAPSHOT"
    CHANGED_SINCE = "CHANGED_SINCE"
    MERGE_CONFLICT = "MERGE_CONFLICT"
    WORKTREE_HAS_WORK = "WORKTREE_HAS_WORK"
    # Archive.
    CONFIRMATION_REQUIRED = "CONFIRMATION_REQUIRED"
    BRANCH_PENDING = "BRANCH_PENDING"
    BINDING_ACTIVE = "BINDING_ACTIVE"
    HAS_DESCENDANTS = "HAS_DESCENDANTS"
    DESCENDANTS_UNVERIFIED = "DESCENDANTS_UNVERIFIED"
    PINNED = "PINNED"
    USED_SINCE = "USED_SINCE"
    UNDO_EXPIRED = "UNDO_EXPIRED"
    # Other machines.
    NODE_OFFLINE = "NODE_OFFLINE"
    NODE_INVOKE_FAILED = "NODE_INVOKE_FAILED"
    NODE_ALREADY_CONNECTED = "NODE_ALREADY_CONNECTED"
    NODE_OUTDATED = "NODE_OUTDATED"
    STALE_EPOCH = "STALE_EPOCH"
    HOST_READ_ONLY = "HOST_READ_ONLY"
    # An address for phones.
    TAILSCALE_UNAVAILABLE = "TAILSCALE_UNAVAILABLE"
    ADDRESS_UNREACHABLE = "ADDRESS_UNREACHABLE"
    # The gateway.
    PUSH_FAILED = "PUSH_FAILED"
    STORAGE_FAILED = "STORAGE_FAILED"
    INTERNAL_ERROR = "INTERNAL_ERROR"


class PilothouseError(Exception):
    """The base of every error that Pilothouse raises on purpose."""


class ConnectionFailedError(PilothouseError):
    """The gateway could not be reached, went away, or did not answer in time."""


class RefusedError(PilothouseError):
    """A request was refused. Compare `reason` with `Reason`; do not parse the message."""

    def __init__(self, reason: str, message: str, details: Mapping[str, Any] | None = None) -> None:
        super().__init__(message)
        self.reason = reason
        self.details = dict(details or {})

    def __reduce__(self) -> tuple[type["RefusedError"], tuple[object, ...]]:
        """Let it cross to another process, as from a pool's worker."""
        return RefusedError, (self.reason, str(self), self.details)
