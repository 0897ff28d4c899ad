"""The refusals that several parts give. Their words hold no path, so anyone may see them."""

from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.catalog import Cause

WHERE_TO_APPROVE = "under Machines in the page, or with `pilothouse nodes approve`"

WORDS = {
    Reason.HOME_FULL: "The disk that holds Codex's home is full. Make room there, then try again.",
    Reason.HOME_MOVED: (
        "Codex's home folder was moved or renamed, and Codex still looks for this thread in the "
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
        "Codex cannot find this thread's file, or that of a thread that it was forked from. "
        "Put the file back in the sessions folder of Codex's home."
    ),
    "damaged": (
        "Codex cannot read this thread, as its file is damaged. "
        "Keep a copy of that file, then restore it from a backup."
    ),
    "unreadable": (
        "Codex knows this thread, but does not give its turns. Try again, or open it with "
        "`codex resume` on its machine, which may say why."
    ),
}


def refusal(reason: Reason) -> RefusedError:
    return RefusedError(reason, WORDS[reason])


def model_locked(action: str) -> RefusedError:
    return RefusedError(
        Reason.MODEL_LOCKED,
        f"A supervised chat is locked to its Codex thread and model, so it cannot {action}. "
        "You can rename or hide it, or make a fresh branch.",
    )


def no_longer_waiting() -> RefusedError:
    return RefusedError(
        Reason.NOT_FOUND, "That request no longer waits: it was answered, or its turn ended."
    )


def content_search_disabled() -> RefusedError:
    return RefusedError(
        Reason.CONTENT_SEARCH_DISABLED,
        "This machine has not opted in to searching inside its conversations. "
        "Set sessionCatalog.contentSearch to true in its configuration.",
    )


def read_only() -> RefusedError:
    return RefusedError(
        Reason.HOST_READ_ONLY,
        "That machine can only be read from here. To change that, run its node with "
        f"`--allow-control`, and approve it {WHERE_TO_APPROVE}.",
    )


def node_outdated(label: str = "That machine") -> RefusedError:
    return RefusedError(
        Reason.NODE_OUTDATED,
        f"{label} runs an older Pilothouse, which cannot do that. "
        "Upgrade Pilothouse there, and restart its node.",
    )


def node_silent() -> RefusedError:
    return RefusedError(
        Reason.NODE_INVOKE_FAILED,
        "This machine did not answer in time. It may be asleep or overloaded. Try again.",
        {"timedOut": True},
    )


def node_failed(what: str) -> RefusedError:
    advice = "Try again, and see that both ends are up to date."
    return RefusedError(Reason.NODE_INVOKE_FAILED, f"This machine {what}. {advice}")
