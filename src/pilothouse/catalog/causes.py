"""Why a thread is not listed, in words."""

from pilothouse.host.interfaces import Finding
from pilothouse.protocol.catalog import Cause
from pilothouse.protocol.refusals import UNREADABLE

_WORDS: dict[Cause, str] = {
    "listed": "This thread is listed. If you do not see it, clear the search and the filters.",
    "archived": "This thread is archived. Restore it with `codex unarchive {id}` on its machine.",
    "sourceKind": (
        "This thread was made by `codex exec`, a sub-agent or another program. Only those of "
        "Codex's interactive clients are listed. You can read or continue it by its whole id."
    ),
    "ours": (
        "This is a Pilothouse chat's own thread. See Chats in the page, or `pilothouse chats list`."
    ),
    "empty": "This thread has no turns: none was taken yet, or all were undone.",
    **UNREADABLE,
    "unknown": (
        "Codex knows no such thread here. It may have been deleted, or be in another Codex home "
        "or on another machine."
    ),
}


def explained(finding: Finding) -> str:
    return _WORDS[finding.cause].format(id=finding.thread_id)
