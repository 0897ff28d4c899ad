"""What an operator's connection may do."""

from collections.abc import Collection
from enum import StrEnum

from pilothouse.errors import Reason, RefusedError


class Scope(StrEnum):
    READ = "operator.read"
    WRITE = "operator.write"
    APPROVALS = "operator.approvals"
    PAIRING = "operator.pairing"
    ADMIN = "operator.admin"


def allows(granted: Collection[str], needed: Scope) -> bool:
    if needed in granted or Scope.ADMIN in granted:
        return True
    return needed is Scope.READ and Scope.WRITE in granted


def require(granted: Collection[str], needed: Scope, advice: str) -> None:
    if not allows(granted, needed):
        raise missing(needed, advice)


def missing(scope: Scope, advice: str) -> RefusedError:
    message = f"missing scope: {scope}. {advice}"
    return RefusedError(Reason.MISSING_SCOPE, message, {"missingScope": scope})
