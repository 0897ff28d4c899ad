"""The shapes of what waits for an operator: approvals and questions."""

from typing import Literal, TypeAlias

from pilothouse.protocol.shape import Shape

Decision: TypeAlias = Literal["allow-once", "allow-always", "deny"]
HookState: TypeAlias = Literal["notInstalled", "outdated", "untrusted", "off", "unknown", "working"]


class FileChange(Shape):
    path: str
    kind: str
    diff: str
    move_path: str | None = None


class ApprovalRequest(Shape):
    """`description` has all that the fields after it do, for clients that know only it.

    It comes from a chat, or else from a terminal session, which has `host_id` and `thread_id`.
    """

    title: str
    description: str
    allowed_decisions: list[Decision]
    kind: str
    session_key: str | None = None
    run_id: str | None = None
    host_id: str | None = None
    thread_id: str | None = None
    source_home_id: str | None = None
    command: str | None = None
    cwd: str | None = None
    changes: list[FileChange] = []
    notes: list[str] = []


class Approval(Shape, tag="approval"):
    id: str
    request: ApprovalRequest
    created_at_ms: int
    unconfirmed: bool = False
    """An answer was given, and the request's machine has not said that it arrived."""
    host_label: str | None = None


class QuestionOption(Shape):
    label: str
    description: str = ""


class QuestionField(Shape):
    """One thing asked. With options and without `free_text`, only their labels are answers."""

    id: str
    question: str
    header: str = ""
    options: list[QuestionOption] = []
    free_text: bool = False
    multiple: bool = False
    optional: bool = False
    secret: bool = False


class QuestionRequest(Shape):
    title: str
    questions: list[QuestionField]
    session_key: str
    run_id: str


class Question(Shape, tag="question"):
    id: str
    request: QuestionRequest
    created_at_ms: int
    unconfirmed: bool = False
    """As for an approval."""
    host_label: str | None = None


class Settled(Shape):
    """`decision` is an approval's, or `answered`, `declined` or `withdrawn`."""

    id: str
    decision: str
    resolved_by: str
    session_key: str | None = None


class HookStatus(Shape):
    state: HookState
    message: str


class Away(Shape):
    """`away` is the switch, which has an effect only while `hook` is `working`."""

    host_id: str
    label: str
    away: bool
    hook: HookState | None = None
    problem: str | None = None
    """What is wrong with the hook, and how to mend it."""


class TerminalWaiting(Shape):
    """A session waits for an approval in its own terminal. `place` is its name or its folder."""

    host_id: str
    thread_id: str
    place: str
    source_home_id: str | None = None
