"""Asking a node that does not know an operation's newer fields for the same in its own terms."""

from collections.abc import Awaitable, Callable
from typing import Any

from msgspec.structs import replace

from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import Branched
from pilothouse.protocol.methods import operations as op
from pilothouse.protocol.methods.base import OnThread, Operation

_ONLY_MESSAGES = (
    "That machine runs an older Pilothouse, so this branch has only the original session's newest "
    "messages, and no tool output or images. Upgrade Pilothouse there to make full branches."
)


async def equivalent(
    operation: Operation[Any], order: Callable[[Operation[Any]], Awaitable[Any]]
) -> Operation[Any] | None:
    """Give None where leaving a field out would have the node do something else."""
    if isinstance(operation, OnThread):  # Such a node has one home.
        operation = replace(operation, source_home_id=None)
    match operation:
        case op.Branch(history="messages"):
            return replace(operation, history=None)
        case op.Archive(descendants=list(agreed), thread_id=thread_id):
            asking = op.ListDescendants(host_id=operation.host_id, thread_id=thread_id)
            found = [each.thread_id for each in await order(asking)]
            if not set(found) <= set(agreed):
                raise RefusedError(
                    Reason.HAS_DESCENDANTS,
                    "This session has sub-agents that you were not shown. Archive it again.",
                    {"descendants": found},
                )
            return replace(operation, descendants=None)
    return operation if isinstance(operation, OnThread) else None


def result_type(operation: Operation[Any]) -> Any:
    return Branched | str if isinstance(operation, op.Branch) else operation.result_type()


def todays_result(operation: Operation[Any], result: object) -> object:
    if isinstance(operation, op.Branch) and isinstance(result, str):
        return Branched(result, "", [_ONLY_MESSAGES])
    return result
