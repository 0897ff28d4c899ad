"""What an operator's connection may do."""

from collections.abc import Collection
from enum import StrEnum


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
