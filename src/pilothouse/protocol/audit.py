"""The shapes of the audit log. Times are epoch milliseconds."""

from pilothouse.protocol.shape import Shape

DONE = "ok"
UNKNOWN = "unknown"


class AuditEntry(Shape, kw_only=True):
    """`outcome` is `ok`, a refusal's reason, or `unknown` if the action's end was not seen."""

    id: int
    at_ms: int
    actor: str
    action: str
    outcome: str
    host_id: str | None = None
    thread_id: str | None = None
    source_thread_id: str | None = None
    session_key: str | None = None
    detail: str | None = None


class AuditEntries(Shape):
    """Newest first. `next_before` leads to older ones."""

    entries: list[AuditEntry]
    next_before: int | None = None
