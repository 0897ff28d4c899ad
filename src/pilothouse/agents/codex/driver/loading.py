"""Loading a thread: starting one for a branch, and resuming one that nobody else has."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import tenacity

from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.appserver.errors import CodexError
from pilothouse.agents.codex.appserver.native import ActiveProfile, Loaded
from pilothouse.agents.codex.appserver.policy import ThreadPolicy
from pilothouse.agents.codex.driver import providers
from pilothouse.agents.codex.driver.leases import ThreadLease
from pilothouse.agents.codex.home import threads
from pilothouse.agents.driver import Route
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import Message
from pilothouse.protocol.refusals import refusal
from pilothouse.protocol.shape import JsonObject
from pilothouse.store.host.binding import Source

_LETTING_GO_SECONDS = 5  # A thread unloads, and a child whose gateway died exits, in about 0.1 s.
_PART_TYPES = {"user": "input_text", "assistant": "output_text", "developer": "input_text"}
_TO_THE_MODEL = (
    "This conversation is a branch of an earlier one, its source. {} "
    "If you need something that is missing, say so and ask the user."
)


def injection(messages: list[Message], omissions: Sequence[str]) -> list[JsonObject]:
    said: list[tuple[str, str]] = [(message.role, message.text) for message in messages]
    if omissions:
        said.append(("developer", _TO_THE_MODEL.format(" ".join(omissions))))
    # Codex does not store a thread with nothing in it, and could then never resume it.
    said = said or [("developer", "This conversation starts here.")]
    return [
        {"type": "message", "role": role, "content": [{"type": _PART_TYPES[role], "text": text}]}
        for role, text in said
    ]


def retried_while(*fragments: str) -> tenacity.AsyncRetrying:
    return tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception(
            lambda error: isinstance(error, CodexError) and error.says(*fragments)
        ),
        wait=tenacity.wait_exponential(multiplier=0.01, max=0.2),
        stop=tenacity.stop_after_delay(_LETTING_GO_SECONDS),
        reraise=True,
    )


async def resume(
    codex: Codex,
    thread_id: str,
    cwd: str,
    policy: ThreadPolicy,
    reviewer: str | None = None,
    *,
    was_ours: bool = False,
) -> Loaded:
    """Resume a thread, unless someone else has it."""
    try:
        resumed: Loaded = await retried_while("is closing")(
            codex.resume, thread_id, cwd, policy, reviewer
        )
    except CodexError as error:
        if error.thread_is_held:
            raise refusal(Reason.OPEN_ELSEWHERE) from error
        raise
    is_as_asked = resumed.active_permission_profile == ActiveProfile(policy.profile_id)
    if not (codex.managed or was_ours or is_as_asked):
        raise refusal(Reason.OPEN_ELSEWHERE)  # Another client keeps it loaded, with its settings.
    return resumed


async def runs_for_another_client(codex: Codex, thread_id: str) -> bool:
    with suppress(CodexError):  # Then the resume tells what is wrong.
        return not codex.managed and (await codex.read_thread(thread_id)).status.type == "active"
    return False


async def fork(lease: ThreadLease, source: Source, cwd: str) -> tuple[Loaded, bool]:
    """Learn which model a branch gets from its provider, and whether its source was rewound."""
    codex, is_rewound = lease.codex, False
    usual = await providers.default(codex, cwd)
    try:
        if source.provider:
            route = Route(source.provider, source.model)
        else:
            route = providers.own(await codex.read_thread(source.id), usual)
        provider, model = (None, None) if route.provider == usual.provider else route
        fork_at = partial(codex.fork, source.id, cwd=cwd, provider=provider, model=model)
        try:
            forked = await fork_at(last_turn_id=source.cut_turn_id or source.last_turn_id)
        except CodexError as error:
            if not error.says("turn not found"):
                raise
            # The branch has its own copy of the turns that were undone, so it can go on.
            forked, is_rewound = await fork_at(), True
    except CodexError as error:
        await threads.require_in_place(codex, source.id)
        if error.thread_is_gone:
            raise RefusedError(
                Reason.NOT_FOUND,
                "This branch's source was archived or deleted before its first turn. Restore it "
                "with `codex unarchive`, or discard the branch.",
            ) from error
        raise
    lease.hold(forked.thread.id)  # It goes when the run does.
    if forked.model_provider != route.provider:
        raise providers.differs(route.provider, forked.model_provider)
    return forked, is_rewound
