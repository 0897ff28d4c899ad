"""The refusals that several parts give. Their words hold no path, so anyone may see them."""

import re

from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.catalog import Cause, other_agent
from pilothouse.text import one_line

WHERE_TO_APPROVE = "under Machines in the page, or with `pilothouse nodes approve`"

_WHERE_TO_DELETE = "in the page or with `pilothouse chats delete`"

WORDS = {
    Reason.THREAD_ACTIVE: "This session is running a turn. Wait for it to end, then try again.",
    Reason.THREAD_ERROR: "This session is in an error state. Close it in Codex, then try again.",
    Reason.BRANCH_PENDING: (
        "This session has a branch that has not started yet. Send that chat a message, or delete "
        f"it {_WHERE_TO_DELETE}."
    ),
    Reason.BINDING_ACTIVE: (
        "A chat runs on this session, or on one that it spawned, and would stop working without "
        "it. You can archive that chat instead, which leaves this session as it is."
    ),
    Reason.OPEN_ELSEWHERE: (
        "This session is open in another Codex. Close it there, then try again. Codex's "
        "background server keeps it for about a minute after that."
    ),
    Reason.RUN_IN_PROGRESS: "This chat is in the middle of a turn. Wait, steer it, or stop it.",
    Reason.NO_ACTIVE_RUN: "This chat has no running turn to steer. Send the message instead.",
    Reason.HOME_FULL: "The disk that holds Codex's home is full. Make room there, then try again.",
    Reason.HOME_MOVED: (
        "Codex's home folder was moved or renamed, and Codex still looks for this session in the "
        "old one. Nothing is lost. Move the folder back, or leave a link to it in its old place: "
        "`pilothouse doctor` on that machine prints the command."
    ),
    Reason.CODEX_CONFIG_INVALID: (
        "Codex cannot load its config.toml. Correct that file, then try again. "
        "`codex doctor` on that machine shows the fault."
    ),
}

UNREADABLE: dict[Cause, str] = {
    "moved": WORDS[Reason.HOME_MOVED],
    "missing": (
        "Codex cannot find this session's file, or that of a session that it was forked from. Put "
        "the file back in the sessions folder of Codex's home."
    ),
    "damaged": (
        "Codex cannot read this session, as its file is damaged. Keep a copy of that file, then "
        "restore it from a backup."
    ),
    "unreadable": (
        "Codex knows this session, but does not give its turns. Try again, or open it with "
        "`codex resume` on its machine, which may say why."
    ),
}


class UnreadableError(RefusedError):
    def __init__(self, cause: Cause) -> None:
        reason = Reason.HOME_MOVED if cause == "moved" else Reason.TRANSCRIPT_UNREADABLE
        super().__init__(reason, UNREADABLE[cause])
        self.cause = cause


def refusal(reason: Reason) -> RefusedError:
    return RefusedError(reason, WORDS[reason])


def after_its_name(error: RefusedError) -> str:
    """Word a machine's refusal for a place where its name stands just before."""
    return re.sub(r"^That machine (?=\w)", "It ", str(error))


def model_locked(action: str) -> RefusedError:
    return RefusedError(
        Reason.MODEL_LOCKED,
        "This chat is stored in Codex and keeps its session and its model, so it cannot "
        f"{action}. You can branch, rename or archive it.",
    )


def unknown_model(typed: str, known: list[str]) -> RefusedError:
    return RefusedError(
        Reason.UNKNOWN_MODEL,
        f"Codex lists no model {one_line(typed)[:80]!r}. Choose one of: {', '.join(known)}.",
        {"models": known},
    )


def no_full_history(cause: str) -> RefusedError:
    return RefusedError(
        Reason.FULL_HISTORY_UNAVAILABLE,
        f"A full branch cannot be made: {cause}. A branch with only the messages can, with "
        "`--history messages`, but its model gets no tool output or images.",
        {"cause": cause},
    )


def no_longer_waiting() -> RefusedError:
    return RefusedError(
        Reason.NOT_FOUND, "That request no longer waits: it was answered, or its turn ended."
    )


def only_once() -> RefusedError:
    return RefusedError(Reason.BAD_PARAMS, "This request can only be allowed once or denied.")


def content_search_disabled() -> RefusedError:
    return RefusedError(
        Reason.CONTENT_SEARCH_DISABLED,
        "That machine has not opted in to searching inside its sessions. Run "
        "`pilothouse node share --search` there or, if it is the gateway, set "
        "sessionCatalog.contentSearch to true in its configuration.",
    )


def closed_to_agents() -> RefusedError:
    return RefusedError(
        Reason.POLICY_BLOCKED,
        "The operator has not allowed agents to read that machine's sessions. They can, by "
        "setting supervision.allowRawTranscripts to true in its configuration.",
    )


def read_only() -> RefusedError:
    return RefusedError(
        Reason.HOST_READ_ONLY,
        "That machine can only be read from here. To change that, run "
        f"`pilothouse node run --allow-control` there, and approve it {WHERE_TO_APPROVE}.",
    )


def node_outdated(label: str = "That machine") -> RefusedError:
    return RefusedError(
        Reason.NODE_OUTDATED,
        f"{label} runs an older Pilothouse, which cannot do that. Upgrade Pilothouse there, and "
        "restart it.",
    )


def node_silent() -> RefusedError:
    return RefusedError(
        Reason.NODE_INVOKE_FAILED,
        "That machine did not answer in time. It may be asleep or overloaded. Try again.",
        {"timedOut": True},
    )


def node_failed(what: str) -> RefusedError:
    advice = "Try again, and see that both ends are up to date."
    return RefusedError(Reason.NODE_INVOKE_FAILED, f"That machine {what}. {advice}")


def in_home(home_id: str, label: str, message: str) -> str:
    return f"In {other_agent(home_id) or f'the Codex home {label}'}: {message}"


def no_such_thread() -> RefusedError:
    return RefusedError(
        Reason.NOT_FOUND,
        "No such session is listed; it may be archived, or in another Codex home. See Home in the "
        "page, or `pilothouse sessions`.",
    )


def needs_confirmation() -> RefusedError:
    return RefusedError(
        Reason.CONFIRMATION_REQUIRED,
        "Pilothouse cannot see every Codex client, and one could start between its checks "
        "and the archive. Make sure that none runs this session, then add "
        "`--confirm-no-other-runner`.",
    )


def archived_already() -> RefusedError:
    return RefusedError(Reason.NOT_FOUND, "This session is archived already.")


def not_archived() -> RefusedError:
    return RefusedError(Reason.NOT_FOUND, "This session is not archived.", {"notArchived": True})


def used_since() -> RefusedError:
    return RefusedError(
        Reason.USED_SINCE, "This session was used after the preview, so it was left as it is."
    )


def no_such_turn() -> RefusedError:
    return RefusedError(
        Reason.NOT_FOUND,
        "This session has no such turn. It may have been undone. Read the session as it is now.",
        {"missing": "turn"},
    )


def in_several_homes(home_ids: list[str]) -> RefusedError:
    return RefusedError(
        Reason.AMBIGUOUS_ID,
        f"More than one Codex home has that session: {', '.join(home_ids)}. Name one.",
        {"homes": home_ids},
    )


def bad_cursor() -> RefusedError:
    return RefusedError(
        Reason.BAD_CURSOR,
        "That cursor does not continue this request. Repeat the request that gave it, "
        "with the same search, or start again without a cursor.",
    )


def binding_lost(*, supervised: bool) -> RefusedError:
    way_out = (
        f"delete the chat, with its messages, {_WHERE_TO_DELETE}"
        if supervised
        else "send `/codex detach` to go on with a model that knows nothing of it"
    )
    return RefusedError(
        Reason.BINDING_LOST,
        "This chat's Codex session was archived or deleted. Restore it with `codex unarchive` on "
        f"its machine, and the chat works again. Otherwise, {way_out}.",
    )


def already_bound() -> RefusedError:
    return RefusedError(
        Reason.BINDING_ACTIVE, "A chat runs on that session already. Use that chat."
    )


def stale_epoch() -> RefusedError:
    return RefusedError(Reason.STALE_EPOCH, "A newer link has taken over from that one. Try again.")
