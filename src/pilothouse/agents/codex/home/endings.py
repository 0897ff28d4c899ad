"""How one of Codex's turns ended, and when."""

from contextlib import suppress
from uuid import UUID

from pilothouse.agents.codex.appserver.native import Turn
from pilothouse.agents.titles import reply_start
from pilothouse.protocol.catalog import Ending


def ending_of(turn: Turn, *, with_reply: bool) -> Ending:
    """A turn that never ended counts as stopped when it began, for all that Codex tells."""
    at_ms = _ended_ms(turn)
    if turn.status == "failed":
        return Ending("failed", at_ms, reply_start(turn.error.message if turn.error else ""))
    replies = [item.get("text") for item in turn.items if item.get("type") == "agentMessage"]
    reply = reply_start(str(replies[-1] or "") if replies else "") if with_reply else None
    return Ending("finished" if turn.status == "completed" else "stopped", at_ms, reply)


def _ended_ms(turn: Turn) -> int:
    """Codex gives seconds, and two turns can end in one. A turn's id says when it began."""
    second = 1000 * (turn.completed_at or turn.started_at or 0)
    with suppress(ValueError):
        if (turn_id := UUID(turn.id)).version == 7:
            exact = (turn_id.int >> 80) + (turn.duration_ms or 0)
            return min(max(second, exact), second + 999)
    return second
