"""Naming one thread, on any host."""

import shlex
from contextlib import suppress
from itertools import product
from typing import TypedDict

import click

from pilothouse.cli.arguments.naming import host_named, require_home
from pilothouse.cli.arguments.options import machine_option
from pilothouse.client.base import matching, only
from pilothouse.client.client import Client
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.catalog import AGENT_HOME_ID, LOCAL_HOST_ID, other_agent
from pilothouse.protocol.chat import Chat
from pilothouse.protocol.ids import is_whole, short_host_id

TEMPORARY = (
    Reason.APP_SERVER_STARTING,
    Reason.APP_SERVER_UNAVAILABLE,
    Reason.NODE_INVOKE_FAILED,
    Reason.NODE_OFFLINE,
)
"""The refusals that a command which follows a thread waits out."""

_ITEMS_PER_PAGE = 200

thread_argument = click.argument("thread", metavar="SESSION")
host_option = machine_option(help="The session's machine, if not any that has it.")
acting_host_option = machine_option(
    help="Act on this machine, by its name or id, not on the gateway."
)
archived_option = click.option(
    "--archived", is_flag=True, help="The session may be an archived one."
)


class Located(TypedDict):
    """A thread by its whole ids, as the client's calls take it."""

    thread: str
    host_id: str
    home_id: str | None


def own_thread(chat: Chat) -> Located | None:
    """A chat that has not started has none."""
    if chat.thread_id is None:
        return None
    home_id = chat.source_home_id if chat.model_locked else AGENT_HOME_ID
    return Located(thread=chat.thread_id, host_id=chat.host_id, home_id=home_id)


async def locate(client: Client, thread: str, host: str | None, home: str | None) -> Located:
    if host:
        return await locate_to_act(client, thread, host, home)
    host_id, thread_id = await client.locate_thread(thread, home_id=home)
    await require_home(client, host_id, home)
    return Located(thread=thread_id, host_id=host_id, home_id=home)


async def locate_any(
    client: Client, thread: str, host: str | None, home: str | None, *, to_act: bool = False
) -> Located:
    """Part of an id may also name a thread that is not listed, such as a sub-agent's.

    For reading, a chat's key names its own thread, since that key is the ID that the lists show.
    """
    try:
        return await (locate_to_act if to_act else locate)(client, thread, host, home)
    except RefusedError as error:
        if error.reason != Reason.NOT_FOUND or not thread.strip():
            raise
        host_ids = [await host_named(client, host)]
        await require_home(client, host_ids[0], home)
        if not (host or to_act):
            host_ids += [node.host_id for node in await client.list_nodes()]
        # An ordinary chat's sub-agents are in the agent's own home, which can only be read.
        home_ids = [home] if home or to_act else [None, AGENT_HOME_ID]
        for host_id, home_id in product(host_ids, home_ids):
            with suppress(RefusedError):
                why = await client.why_unlisted(thread, host_id=host_id, home_id=home_id)
                if why.cause != "unknown":
                    return Located(thread=why.thread_id, host_id=host_id, home_id=home_id)
        if not to_act:
            with suppress(RefusedError):
                own = own_thread(await client.get_chat(thread))
                if own and own["host_id"] in host_ids and home in (None, own["home_id"]):
                    return own
        raise


async def chat_or_thread(
    client: Client, name: str, host: str | None, home: str | None
) -> str | Located:
    """Give the whole key of the chat that has such a key, or else the thread."""
    try:
        return (await client.get_chat(name)).key
    except RefusedError as error:
        if error.reason != Reason.NOT_FOUND:
            raise
    return await locate_any(client, name, host, home)


async def with_other_agent(client: Client, found: Located) -> Located:
    """Name the home of a session that is another agent's, though it was found by its id alone."""
    with suppress(RefusedError):
        if other_agent(home_id := (await client.get_thread(**found)).source_home_id):
            return found | {"home_id": home_id}
    return found


def place_options(found: Located) -> list[str]:
    """Give the options with which another command finds the same host and home."""
    host_id, home_id = found["host_id"], found["home_id"]
    host = ["--machine", short_host_id(host_id)] if host_id != LOCAL_HOST_ID else []
    if not home_id or other_agent(home_id):
        return host
    return [*host, "--home", home_id]


async def turn_named(client: Client, found: Located, turn: str) -> str:
    """Give a turn's whole id. Only all of the transcript can show that a part is unique."""
    if is_whole(turn):
        return turn
    ids: dict[str, str] = {}
    cursor = None
    while True:
        page = await client.read_thread(**found, limit=_ITEMS_PER_PAGE, cursor=cursor)
        ids |= {each.id: each.id for each in page.turns}
        if not (cursor := page.next_cursor):
            return only(
                matching(ids, turn),
                "turn",
                turn,
                f"`pilothouse {page.catalog_id} show` names them.",
            )


async def locate_to_act(client: Client, thread: str, host: str | None, home: str | None) -> Located:
    """Another machine acts only when it is named."""
    host_id = await host_named(client, host)
    try:
        thread_id = await client.resolve_thread(thread, host_id=host_id)
    except RefusedError as error:
        if host or error.reason != Reason.NOT_FOUND:
            raise
        host_id, thread_id = await client.locate_thread(thread, home_id=home)
    if host or host_id == LOCAL_HOST_ID:
        await require_home(client, host_id, home)
        return Located(thread=thread_id, host_id=host_id, home_id=home)
    name = next(
        (n.display_name for n in await client.list_nodes() if n.host_id == host_id), host_id
    )
    raise RefusedError(
        Reason.NOT_FOUND,
        f"That session is on {name}. To act there, add: --machine {shlex.quote(name)}",
    )
