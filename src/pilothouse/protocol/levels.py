"""The named sets of scopes that an invitation offers."""

from collections.abc import Collection
from typing import Literal, TypeAlias

from pilothouse.protocol.scopes import Scope, allows
from pilothouse.protocol.shape import Shape

LevelId: TypeAlias = Literal["full", "work", "approve", "view"]


class Level(Shape):
    id: str
    label: str
    description: str
    scopes: list[Scope]


LEVELS = {
    level.id: level
    for level in (
        Level(
            "full",
            "Full access",
            "It can do everything, on every machine, and invite and revoke others.",
            [Scope.ADMIN],
        ),
        Level(
            "work",
            "Work and approve",
            "It can read every session, run chats on the gateway's machine, and approve on any.",
            [Scope.WRITE, Scope.APPROVALS],
        ),
        Level(
            "approve",
            "Approve only",
            "It can answer approvals and questions, and switch Away. It can read no session.",
            [Scope.READ, Scope.APPROVALS],
        ),
        Level(
            "view",
            "Status only",
            "It can see the lists of chats and machines. It can read no session, and cannot act.",
            [Scope.READ],
        ),
    )
}


def level_of(scopes: Collection[str]) -> Level | None:
    """Give the level that allows exactly what these scopes do."""
    for level in LEVELS.values():
        if all(allows(scopes, scope) == allows(level.scopes, scope) for scope in Scope):
            return level
    return None


def access_of(scopes: Collection[str]) -> str:
    if level := level_of(scopes):
        return level.label
    return "Only " + ", ".join(scope.removeprefix("operator.") for scope in sorted(scopes))
