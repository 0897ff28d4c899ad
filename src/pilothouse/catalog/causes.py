"""Why a thread is not listed, in words."""

from pilothouse.host.interfaces import Finding
from pilothouse.protocol.catalog import Cause
from pilothouse.protocol.ids import is_copy
from pilothouse.protocol.refusals import UNREADABLE

_WORDS: dict[Cause, str] = {
    "listed": "This session is listed. If you do not see it, clear the search and the filters.",
    "archived": "This session is archived. Restore it with `codex unarchive {id}` on its machine.",
    "sourceKind": (
        "This session was made by `codex exec`, a sub-agent or another program. Only those of "
        "Codex's interactive clients are listed. You can read or continue it by its whole id."
    ),
    "ours": (
        "This session is a chat, and is listed under the chat's key. See Home in the page, or "
        "`pilothouse sessions`."
    ),
    "empty": "This session has no turns: none was taken yet, or all were undone.",
    **UNREADABLE,
    "unknown": (
        "Codex knows no such session here. It may have been deleted, or be in another Codex home "
        "or on another machine."
    ),
}
_COPY = "This is a copy of another machine's session, which a branch here was made from."


def explained(finding: Finding) -> str:
    if finding.cause == "sourceKind" and is_copy(finding.thread_id):
        return _COPY
    return _WORDS[finding.cause].format(id=finding.thread_id)
