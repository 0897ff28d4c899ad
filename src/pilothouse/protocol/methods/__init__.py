"""Every method of the wire and every operation of a host, each declared once.

The gateway's table, its scope checks, a node's commands, the audit log's wording, the page's types
and the reference tables in the docs all come from these declarations.
"""

from pilothouse.protocol.methods import (
    catalog,
    changes,
    chats,
    gateway,
    moves,
    notifications,
    operations,
    overview,
    phone,
    publishing,
    tidy,
    tries,
    worktrees,
)
from pilothouse.protocol.methods.base import AUDIT_WORDING, METHODS, OPERATIONS

__all__ = [
    "AUDIT_WORDING",
    "METHODS",
    "OPERATIONS",
    "catalog",
    "changes",
    "chats",
    "gateway",
    "moves",
    "notifications",
    "operations",
    "overview",
    "phone",
    "publishing",
    "tidy",
    "tries",
    "worktrees",
]
