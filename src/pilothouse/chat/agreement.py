"""Marking the messages of a chat that its model does not know, so that none passes for sent."""

from collections.abc import Iterator
from sqlite3 import Connection

from pilothouse.protocol import journal
from pilothouse.protocol.chat import Message
from pilothouse.store.gateway import messages
from pilothouse.text import one_line


def take(sql: Connection, key: str, taken: journal.PromptTaken) -> Iterator[Message]:
    """Record a prompt's turn, and give the prompt if that corrects what clients were told."""
    if prompt := messages.get(sql, key, taken.message_id):
        was_unsent = prompt.void == "unsent"
        prompt.thread_id, prompt.turn_id, prompt.void = taken.thread_id, taken.turn_id, None
        if was_unsent:
            yield prompt
        else:
            messages.put(sql, key, prompt)


def end_run(sql: Connection, key: str, run_id: str) -> Iterator[Message]:
    prompt = messages.get(sql, key, journal.prompt_id(run_id))
    if prompt and not prompt.turn_id:
        prompt.void = "unsent"
        yield prompt


def undo(sql: Connection, key: str, undone: journal.TurnsUndone) -> Iterator[Message]:
    gone = [message for message in messages.conversation(sql, key) if _is_gone(message, undone)]
    for message in gone:
        message.void = "undone"
        yield message
    if gone:
        start = one_line(gone[0].text[:80])
        words = f"The messages from “{start}” on were undone in Codex, so the model lacks them."
        yield journal.notice(words).message


def _is_gone(message: Message, undone: journal.TurnsUndone) -> bool:
    if message.void:
        return False
    if message.turn_id is None:
        is_later = undone.after_ms is not None and message.timestamp >= undone.after_ms
        return is_later and not message.mirrored
    is_later = message.thread_id == undone.thread_id and message.turn_id > undone.after
    return is_later and message.turn_id not in undone.kept
