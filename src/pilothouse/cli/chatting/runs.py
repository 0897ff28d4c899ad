"""The messages that began a chat's turns, by which a branch is told where to end."""

from pilothouse.client.base import matching, only
from pilothouse.client.client import Client
from pilothouse.protocol.chat import Message

_MESSAGES_PER_PAGE = 1000
_SHOWN_DIGITS = 8  # Fewer digits are a number, even if some id starts with them.


async def prompts_of(client: Client, key: str) -> list[Message]:
    """Give them oldest first. A steer begins no turn, and a mirrored message is the source's."""
    messages: list[Message] = []
    offset: int | None = 0
    while offset is not None:
        page = await client.history(key, limit=_MESSAGES_PER_PAGE, offset=offset)
        messages[:0] = (m for m in page.messages if m.id == f"{m.run_id}:prompt")
        offset = page.next_offset if page.has_more else None
    return messages


async def run_named(client: Client, key: str, typed: str) -> str:
    """Take a turn's number, `last`, or part of its run's id."""
    runs = [prompt.run_id or "" for prompt in await prompts_of(client, key)]
    by_number = {str(number): run for number, run in enumerate(runs, start=1)}
    if runs:
        by_number["last"] = runs[-1]
    typed = typed.strip().lower()
    if typed in by_number:
        return by_number[typed]
    is_number = typed.isdecimal() and len(typed) < _SHOWN_DIGITS
    found = [] if is_number else matching({run.lower(): run for run in runs}, typed)
    return only(found, "turn", typed, "`pilothouse chats turns KEY` lists them.")
