"""Which machine acts for a chat, and whether it can."""

import asyncio
from collections.abc import AsyncIterator

from pilothouse.client.client import Client
from pilothouse.errors import Reason
from pilothouse.protocol.catalog import DEFAULT_HOME_ID, LOCAL_HOST_ID
from pilothouse.protocol.chat import Chat
from pilothouse.text import one_line

_POLL_SECONDS = 1


def is_remote(chat: Chat) -> bool:
    return chat.host_id != LOCAL_HOST_ID


def is_in_further_home(chat: Chat) -> bool:
    return chat.source_home_id not in (None, DEFAULT_HOME_ID)


def reachability_mark(chat: Chat) -> str | None:
    """Say in one word why a chat can only be read."""
    if not chat.unreachable:
        return None
    return "offline" if chat.unreachable == Reason.NODE_OFFLINE else "read-only"


def reachability_text(chat: Chat) -> str:
    machine = one_line(chat.host_label)
    if not chat.unreachable:
        return f"{machine} is back."
    if chat.unreachable == Reason.NODE_OFFLINE:
        return f"{machine} is offline. This chat can be read, and goes on when it is back."
    if chat.unreachable == Reason.CONNECTION_MISMATCH:
        add = f"homes add PATH --id {one_line(chat.source_home_id or '')}"
        return f"Its Codex home was removed from {machine}. To go on, run `pilothouse {add}` there."
    return f"{machine} no longer allows control, so this chat can only be read."


async def reachability_changes(client: Client, chat: Chat) -> AsyncIterator[Chat]:
    """Give the chat again whenever its machine leaves or comes back."""
    while is_remote(chat):
        await asyncio.sleep(_POLL_SECONDS)
        before, chat = chat, await client.get_chat(chat.key)
        if chat.unreachable != before.unreachable:
            yield chat
