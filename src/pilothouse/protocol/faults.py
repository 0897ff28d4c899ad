"""What can be wrong with a host's Codex home. The words hold no path, so anyone may see them."""

from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.catalog import Cause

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


def fault(reason: Reason) -> RefusedError:
    return RefusedError(reason, WORDS[reason])
