"""The shapes of the audit log. Times are epoch milliseconds."""

from pilothouse.protocol.shape import Shape

DONE = "ok"
UNKNOWN = "unknown"
GRANT_USED = "grant-used"


class AuditEntry(Shape, kw_only=True):
    """`outcome` is `ok`, a refusal's reason, or `unknown` if the action's end was not seen.

    `summary` is the action and its detail in plain words. `subject` is the command, the files or
    the question that was answered. Names and titles are as they were at the time.
    """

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
    summary: str = ""
    device_id: str | None = None
    host_label: str | None = None
    title: str | None = None
    subject: str | None = None
    cwd: str | None = None


class AuditEntries(Shape):
    """Newest first. `next_before` leads to older ones."""

    entries: list[AuditEntry]
    next_before: int | None = None
