"""The rules for a chat in a batch. To archive one only takes it out of the gateway's lists."""

from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import Chat
from pilothouse.protocol.refusals import archived_already, not_archived, used_since
from pilothouse.protocol.tidy import BatchAction, Step


def rehearse(action: BatchAction, step: Step, chat: Chat | None) -> None:
    if chat is None:
        step.skip(
            RefusedError(Reason.NOT_FOUND, "There is no such chat. It may have been deleted.")
        )
        return
    step.revision = str(chat.updated_at)
    if error := refusal(action, step, chat):
        step.skip(error)


def refusal(action: BatchAction, step: Step, chat: Chat) -> RefusedError | None:
    if action == "restore":
        return None if chat.hidden else not_archived()
    if chat.hidden:
        return archived_already()
    if chat.run_id or chat.background or chat.queued:
        return RefusedError(
            Reason.RUN_IN_PROGRESS,
            "This chat has a turn, a queued message or background work. Let that end, or stop it.",
        )
    return None if step.revision == str(chat.updated_at) else used_since()
