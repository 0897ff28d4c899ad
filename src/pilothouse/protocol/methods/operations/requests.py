"""Operations that answer approvals and questions, or bring those of terminals here."""

from pilothouse.protocol.audit import GRANT_USED, Audited
from pilothouse.protocol.methods.base import (
    OnHost,
    Operation,
    method,
    operation,
)
from pilothouse.protocol.requests import Decision, HookStatus
from pilothouse.protocol.scopes import Scope


class OnRequest(Operation[None], kw_only=True):
    request_id: str
    by: str


@operation(
    "answer",
    audit={
        "approval allow-once": "Allowed once",
        "approval allow-always": "Allowed always in this chat",
        f"approval {GRANT_USED}": 'Allowed again, by an earlier "always"',
        "approval deny": "Denied",
    },
)
class Decide(OnRequest):
    """Answer an approval."""

    decision: Decision

    def audited(self) -> Audited:
        return Audited("approval", self.decision)

    def starts_work(self) -> bool:
        return self.decision != "deny"

    def only_stops(self) -> bool:
        return self.decision == "deny"


@operation(
    "answer",
    audit={"question answered": "Answered a question", "question declined": "Declined a question"},
)
class Answer(OnRequest):
    """Answer a question or, with no answers, decline it."""

    answers: dict[str, list[str]] | None = None

    def audited(self) -> Audited:
        return Audited("question", "declined" if self.answers is None else "answered")

    def only_stops(self) -> bool:
        return self.answers is None


@operation("query")
class IsAway(OnHost[bool]):
    """Say whether the host's operator is away."""


@method("away.set", Scope.APPROVALS)
@operation(audit={"away": "Turned Away"})
class SetAway(OnHost[None]):
    """Have the approvals of a host's terminals come here, or hand those that wait back."""

    away: bool

    def audited(self) -> Audited:
        return Audited("away", "on" if self.away else "off")

    def only_stops(self) -> bool:
        return not self.away


@operation("query")
class CheckHook(OnHost[HookStatus]):
    """Say whether the approvals of the host's terminals can reach it."""
