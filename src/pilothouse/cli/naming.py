"""Turning what was typed into the chat or the folder that it names."""

import os
from contextlib import suppress
from pathlib import Path

from pilothouse.client.client import Client
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import Chat


async def chat_named(client: Client, key: str) -> Chat:
    """Take part of a chat's key, or of its source thread's id."""
    try:
        return await client.find_chat(key)
    except RefusedError as error:
        if error.reason == Reason.NOT_FOUND:
            with suppress(RefusedError):
                row = await client.get_thread(key)
                if row.session_key:
                    return await client.find_chat(row.session_key)
        raise error from None


def absolute_folder(typed: str) -> str:
    """The gateway says whether it exists, since that may run on another machine."""
    folder = Path(typed)
    with suppress(RuntimeError):  # `~name` names no user.
        folder = folder.expanduser()
    return os.path.normpath(folder.absolute())
