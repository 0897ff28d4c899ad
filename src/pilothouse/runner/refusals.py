"""The words for refusals that more than one part of the harness gives."""

from pilothouse.agents.codex.appserver import binary
from pilothouse.agents.codex.appserver.endpoint import Endpoint
from pilothouse.errors import Reason, RefusedError

_WHERE_TO_DISCARD = "in the page or with `pilothouse codex discard`"
_WORDS = {
    Reason.THREAD_ACTIVE: "This thread is running a turn. Wait for it to end, then try again.",
    Reason.THREAD_ERROR: "This thread is in an error state. Close it in Codex, then try again.",
    Reason.BRANCH_PENDING: (
        "This thread has a branch that has not started yet. Send that chat a message, "
        f"or discard it {_WHERE_TO_DISCARD}."
    ),
    Reason.BINDING_ACTIVE: (
        "A Pilothouse chat runs on this thread, or on one that it spawned, and would stop working "
        "without it. To get that chat out of sight, hide it."
    ),
    Reason.OPEN_ELSEWHERE: (
        "This thread is open in another Codex. Close it there, then try again. "
        "Codex's background server keeps it for about a minute after that."
    ),
    Reason.RUN_IN_PROGRESS: "This chat is in the middle of a turn. Wait, steer it, or stop it.",
    Reason.NO_ACTIVE_RUN: "This chat has no running turn to steer. Send the message instead.",
}


def refusal(reason: Reason) -> RefusedError:
    return RefusedError(reason, _WORDS[reason])


async def login_required(endpoint: Endpoint) -> RefusedError:
    command = await binary.command_line(endpoint, "login")
    where = " on the App Server's machine" if endpoint.settings.transport == "websocket" else ""
    return RefusedError(
        Reason.LOGIN_REQUIRED,
        f"Codex is not logged in. Run `{command}`{where}, then try again.",
        {"command": command},
    )


def binding_lost(*, supervised: bool) -> RefusedError:
    way_out = (
        f"discard the chat, with its messages, {_WHERE_TO_DISCARD}"
        if supervised
        else "send `/codex detach` to go on with a model that knows nothing of it"
    )
    return RefusedError(
        Reason.BINDING_LOST,
        "This chat's Codex thread was archived or deleted. Restore it with `codex unarchive` on "
        f"its machine, and the chat works again. Otherwise, {way_out}.",
    )
