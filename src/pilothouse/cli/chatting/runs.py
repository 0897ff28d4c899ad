"""A chat's turns: the messages that began them, and how many files each changed."""

from contextlib import suppress

from pilothouse.cli.terminal.style import aside, program, short_id
from pilothouse.client.base import matching, only
from pilothouse.client.client import Client
from pilothouse.errors import RefusedError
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


async def files_changed(client: Client, key: str) -> dict[str, int]:
    """Count them by run. Whoever asks for a diff is told why a chat can have none."""
    with suppress(RefusedError):
        return {turn.run_id: turn.files for turn in (await client.list_changes(key)).turns}
    return {}


async def tell_what_changed(client: Client, key: str, run_id: str) -> None:
    if count := (await files_changed(client, key)).get(run_id):
        files = "1 file" if count == 1 else f"{count:,} files"
        aside(f"{files} changed. See: {program()} chats diff {short_id(key)} --turn last")
