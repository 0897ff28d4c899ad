"""Loading a thread: seeding one for a branch, and resuming one that nobody else has."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

import tenacity

from pilothouse.agents.codex.appserver.api import Codex, ThreadSetup, message
from pilothouse.agents.codex.appserver.errors import CodexError
from pilothouse.agents.codex.appserver.native import ActiveProfile, Loaded
from pilothouse.agents.codex.home.holders import is_held_by_a_stranger
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import Message
from pilothouse.protocol.refusals import refusal
from pilothouse.protocol.shape import JsonObject

_LETTING_GO_SECONDS = 5  # A thread unloads, and a child whose gateway died exits, in about 0.1 s.
_TO_THE_MODEL = (
    "This conversation is a branch of an earlier one, its source. {} "
    "If you need something that is missing, say so and ask the user."
)


def injection(messages: list[Message], omissions: Sequence[str]) -> list[JsonObject]:
    items = [message(each.role, each.text) for each in messages]
    if omissions:
        items.append(message("developer", _TO_THE_MODEL.format(" ".join(omissions))))
    # Codex does not store a thread with nothing in it, and could then never resume it.
    return items or [message("developer", "This conversation starts here.")]


def retried_while(*fragments: str) -> tenacity.AsyncRetrying:
    return tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception(
            lambda error: isinstance(error, CodexError) and error.says(*fragments)
        ),
        wait=tenacity.wait_exponential(multiplier=0.01, max=0.2),
        stop=tenacity.stop_after_delay(_LETTING_GO_SECONDS),
        reraise=True,
    )


async def resume(codex: Codex, thread_id: str, setup: ThreadSetup) -> Loaded:
    """Resume a thread, unless someone else has it."""
    try:
        resumed = await _resume_once_free(codex, thread_id, setup)
    except CodexError as error:
        if error.thread_is_held:
            raise refusal(Reason.OPEN_ELSEWHERE) from error
        if error.source_is_missing:
            raise RefusedError(
                Reason.BINDING_LOST,
                "Codex keeps this chat's earlier turns in the file of the session that it was "
                "branched from, and that file is missing. Put it back in the sessions folder of "
                "Codex's home, and the chat works again.",
            ) from error
        raise
    is_as_asked = resumed.active_permission_profile == ActiveProfile(setup.policy.profile_id)
    if not (codex.managed or is_as_asked):
        raise refusal(Reason.OPEN_ELSEWHERE)  # Another client keeps it loaded, with its settings.
    return resumed


async def _resume_once_free(codex: Codex, thread_id: str, setup: ThreadSetup) -> Loaded:
    try:
        return await retried_while("is closing")(codex.resume, thread_id, setup)
    except CodexError as error:
        if not error.thread_is_held or await asyncio.to_thread(
            is_held_by_a_stranger, codex.home, thread_id
        ):
            raise
    return await retried_while("is closing", "active writer")(codex.resume, thread_id, setup)


def needed(cause: str) -> RefusedError:
    return RefusedError(
        Reason.POLICY_BLOCKED,
        f"{cause}, and Codex cannot allow for that while background work keeps the session "
        "loaded. Send `/background stop all`, and then try again.",
    )


async def runs_for_another_client(codex: Codex, thread_id: str) -> bool:
    with suppress(CodexError):  # Then the resume tells what is wrong.
        return not codex.managed and (await codex.read_thread(thread_id)).status.type == "active"
    return False
