"""Asking a node that does not know an operation's newer fields for the same in its own terms."""

from collections.abc import Awaitable, Callable
from typing import Any

from msgspec.structs import replace

from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol import operations as op


async def equivalent(
    operation: op.Operation[Any], order: Callable[[op.Operation[Any]], Awaitable[Any]]
) -> op.Operation[Any] | None:
    """Give None where leaving a field out would have the node do something else."""
    match operation:
        case op.Archive(descendants=list(agreed), thread_id=thread_id):
            found = [
                each.thread_id for each in await order(op.ListDescendants(thread_id=thread_id))
            ]
            if not set(found) <= set(agreed):
                raise RefusedError(
                    Reason.HAS_DESCENDANTS,
                    "This thread has spawned threads that you were not shown. Archive it again.",
                    {"descendants": found},
                )
            return replace(operation, descendants=None)
    return None
