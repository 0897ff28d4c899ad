"""Turning what was typed into the chat, the host or the folder that it names."""

import os
import re
from contextlib import suppress
from pathlib import Path

from pilothouse.cli.terminal.listing import folder_name
from pilothouse.cli.terminal.style import program, short_id
from pilothouse.client.client import Client
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.catalog import (
    AGENT_HOME_ID,
    DEFAULT_HOME_ID,
    LOCAL_HOST_ID,
    catalog_of,
    other_agent,
)
from pilothouse.protocol.chat import Chat
from pilothouse.protocol.ids import has_part
from pilothouse.text import fold, one_line

_MOST_CHATS = 1000
_LIKE_A_PATH = re.compile(r"[/~]|\.\.?(/|$)")


async def chat_named(client: Client, key: str, home: str | None) -> Chat:
    """Take part of a chat's key, or of the id of its source thread, which may be in `home`."""
    try:
        return await client.get_chat(key)
    except RefusedError as error:
        if error.reason == Reason.NOT_FOUND and (found := await _branch_of(client, key, home)):
            return await client.get_chat(found)
        raise


async def _branch_of(client: Client, thread: str, home: str | None) -> str | None:
    row = refusal = None
    try:
        host_id, thread_id = await client.locate_thread(thread, home_id=home)
        await require_home(client, host_id, home)
        row = await client.get_thread(thread_id, host_id=host_id, home_id=home)
    except RefusedError as error:
        refusal = error
    if row and row.session_key:
        return row.session_key
    place = f" --home {home}" if home else ""
    if row and row.branches and row.can_continue:
        command, thread = f"{program()} codex", short_id(row.thread_id) + place
        raise RefusedError(
            Reason.NOT_FOUND,
            "Each branch of that session ends at an earlier turn or has lost its worktree. Choose "
            f"one from `{command} branches {thread}`, or make one: {command} continue {thread}",
        )
    # Its machine may be offline or read-only, or its home removed, and its chats are still here.
    chats = (await client.list_chats(limit=_MOST_CHATS, include_hidden=True)).sessions
    part = row.thread_id if row else thread.strip().lower()
    branches = [c for c in chats if c.original_id and has_part(c.original_id, part)]
    branches = [chat for chat in branches if home in (None, _home_of(chat))]
    if part and len({chat.original_id for chat in branches}) == 1:
        if len(homes := sorted(set(map(_home_of, branches)))) > 1:
            words = "That session has chats in more than one Codex home."
            raise RefusedError(Reason.AMBIGUOUS_ID, words, {"homes": homes})
        return branches[0].key
    if row:
        agent = catalog_of(row.source_home_id)
        command = f"{program()} {agent} continue {short_id(row.thread_id)}{place}"
        raise RefusedError(Reason.NOT_FOUND, f"That session has no chat yet. Make one: {command}")
    if refusal and "homes" in refusal.details:
        raise refusal
    return None


async def branches_of(client: Client, host_id: str, thread_id: str, home: str | None) -> list[Chat]:
    branches = await client.list_branches(thread_id, host_id=host_id)
    return [chat for chat in branches if home in (None, _home_of(chat))]


def _home_of(chat: Chat) -> str:
    return (chat.moved_from or chat).source_home_id or DEFAULT_HOME_ID


async def host_named(client: Client, host: str | None) -> str:
    return await client.resolve_host(host) if host else LOCAL_HOST_ID


async def project_named(client: Client, name: str, *, to_tidy: bool = False) -> str:
    """Give the id of the project with a name, a folder or an id.

    Part of one will do, unless it is to be tidied: the wrong project would be archived.
    """
    if not (typed := name.strip()):
        raise RefusedError(Reason.BAD_PARAMS, "--project needs a name or a folder.")
    if _LIKE_A_PATH.match(typed):
        typed = folder_on(LOCAL_HOST_ID, typed)
    found, whole = (await client.list_projects(typed)).projects, fold(typed)
    exact = [each for each in found if whole in (each.id, fold(each.label), fold(each.folder))]
    if to_tidy and not exact:  # Only the disk knows one whose sessions are all archived.
        stored = (await client.measure_disk(limit=1)).projects
        if len(ids := [each.id for each in stored if whole in (each.id, fold(each.label))]) == 1:
            return ids[0]
    exact = exact or [each for each in found if whole == fold(folder_name(each.folder))]
    found = exact or found
    if len(found) == 1 and (exact or not to_tidy):
        return found[0].id
    if not found:
        words = f"No project matches {name!r}. `{program()} sessions` shows each session's project."
        raise RefusedError(Reason.NOT_FOUND, words)
    some = ", ".join(f"{each.label} in {each.folder} ({each.id})" for each in found[:5])
    words = f"{name!r} may mean {some}. Give the project's whole folder or its id."
    raise RefusedError(Reason.AMBIGUOUS_ID, one_line(words))


async def require_home(client: Client, host_id: str, home: str | None) -> None:
    """A host with one home takes any id for that one, and would act under the wrong login."""
    if home in (None, DEFAULT_HOME_ID, AGENT_HOME_ID) or other_agent(home):
        return
    for host in await client.list_threads(host_id=host_id, limit=1):
        if not (host.homes or host.error):
            words = (
                f"{host.label} has no Codex home {home!r}. Add it there with "
                "`pilothouse homes add`."
            )
            raise RefusedError(Reason.NOT_FOUND, words)


def folder_on(host_id: str, typed: str) -> str:
    """The host says whether it exists. Our own folder and home mean nothing on a node."""
    if host_id != LOCAL_HOST_ID:
        return typed
    folder = Path(typed)
    with suppress(RuntimeError):  # `~name` names no user.
        folder = folder.expanduser()
    return os.path.normpath(folder.absolute())
