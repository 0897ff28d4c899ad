"""Turning what was typed into the chat, the host or the folder that it names."""

import os
from contextlib import suppress
from pathlib import Path

from pilothouse.client.client import Client
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.catalog import LOCAL_HOST_ID
from pilothouse.protocol.chat import Chat


async def chat_named(client: Client, key: str) -> Chat:
    """Take part of a chat's key, or of its source thread's id."""
    try:
        return await client.get_chat(key)
    except RefusedError as error:
        if error.reason == Reason.NOT_FOUND:
            with suppress(RefusedError):
                host_id, thread_id = await client.locate_thread(key)
                row = await client.get_thread(thread_id, host_id=host_id)
                if row.session_key:
                    return await client.get_chat(row.session_key)
        raise error from None


async def host_named(client: Client, host: str | None) -> str:
    return await client.resolve_host(host) if host else LOCAL_HOST_ID


def folder_on(host_id: str, typed: str) -> str:
    """The host says whether it exists. Our own folder and home mean nothing on a node."""
    if host_id != LOCAL_HOST_ID:
        return typed
    folder = Path(typed)
    with suppress(RuntimeError):  # `~name` names no user.
        folder = folder.expanduser()
    return os.path.normpath(folder.absolute())
