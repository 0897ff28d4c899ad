"""Steering and stopping a turn that is not ours, on a shared App Server. Nothing is resumed."""

from contextlib import suppress

from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.appserver.errors import CodexError
from pilothouse.agents.codex.appserver.native import Thread
from pilothouse.errors import Reason, RefusedError

USE_THE_CATALOG = "To go on with it, continue it from the catalog: `pilothouse codex continue`."


async def steer(codex: Codex, thread: Thread, text: str) -> str:
    """Give the turn's id."""
    turn_id = await _running_turn(codex, thread)
    try:
        await codex.steer(thread.id, turn_id, [{"type": "text", "text": text}])
    except CodexError as error:
        raise _no_turn("That turn has just ended, or takes no steering.") from error
    return turn_id


async def interrupt(codex: Codex, thread: Thread, only_turn: str = "") -> str:
    turn_id = await _running_turn(codex, thread)
    if only_turn not in ("", turn_id):
        raise RefusedError(
            Reason.NO_ACTIVE_RUN, f"That turn is not running. The one that is, is {turn_id}."
        )
    try:
        await codex.interrupt(thread.id, turn_id)
    except CodexError as error:
        raise _no_turn("That turn has just ended.") from error
    return turn_id


async def _running_turn(codex: Codex, thread: Thread) -> str:
    if thread.status.type != "active":
        raise _no_turn("That session runs no turn on this App Server.")
    with suppress(CodexError):
        for turn in (await codex.list_turns(thread.id, limit=1, items=False)).data:
            if turn.status == "inProgress":
                return turn.id
    raise _no_turn("Codex names no running turn of that session, which may have just ended.")


def _no_turn(cause: str) -> RefusedError:
    return RefusedError(Reason.NO_ACTIVE_RUN, f"{cause} Nothing was started. {USE_THE_CATALOG}")
