"""`pilothouse codex show`: a transcript, and what is added to it."""

import asyncio
import shlex
from contextlib import suppress
from itertools import groupby
from typing import TypeAlias

import click

from pilothouse.cli.arguments.options import example, home_option, json_option
from pilothouse.cli.arguments.remote import print_json, with_client
from pilothouse.cli.codex import sub_agents
from pilothouse.cli.codex.locating import (
    TEMPORARY,
    Located,
    archived_option,
    host_option,
    locate_any,
    place_options,
    thread_argument,
)
from pilothouse.cli.terminal.conversation import (
    print_ending,
    print_heading,
    print_item,
    print_turns,
)
from pilothouse.cli.terminal.moves import print_destinations
from pilothouse.cli.terminal.style import aside, program, short_id
from pilothouse.client.client import Client
from pilothouse.errors import RefusedError
from pilothouse.protocol.catalog import CATALOG_ID, Item, Turn, catalog_of
from pilothouse.text import one_line, revealed

_ITEMS_PER_PAGE = 200
_ITEMS_PER_POLL = 20
_POLL_SECONDS = 1  # Codex announces nothing of what another process stores.

_Key: TypeAlias = tuple[str | None, str]


@click.command(
    epilog=example(
        "pilothouse codex show 5e1f09ac --limit 20",
        "pilothouse codex show 5e1f09ac --follow",
        "pilothouse codex show 5e1f09ac --match 'alembic UndefinedColumn'",
    )
)
@thread_argument
@host_option
@home_option
@click.option("--match", metavar="QUERY", help="Only what is around the best match of a search.")
@click.option("--nth", type=click.IntRange(1), metavar="N", help="That match, and not the best.")
@click.option(
    "--limit",
    type=click.IntRange(1),
    help="Only the newest so many items, or so many on each side of a match.",
)
@click.option("--full", is_flag=True, help="Do not fold long command output.")
@click.option("--item", metavar="ID", help="Only this item, whole.")
@click.option("--follow", is_flag=True, help="Then print new items as they come, until Ctrl-C.")
@archived_option
@json_option
@with_client()
async def show(
    client: Client,
    thread: str,
    host: str | None,
    home: str | None,
    match: str | None,
    nth: int | None,
    limit: int | None,
    full: bool,
    item: str | None,
    follow: bool,
    archived: bool,
    as_json: bool,
) -> None:
    """Print a session's transcript, oldest first.

    SESSION may also be a sub-agent, or a session of `codex exec`, though neither is listed.
    """
    if follow and item:
        raise click.UsageError("--follow cannot go with --item, since one item gains no more.")
    if match is not None and (follow or item):
        raise click.UsageError("--match cannot go with --follow or --item.")
    if match is None and nth:
        raise click.UsageError("--nth needs --match, since it counts that search's matches.")
    if match is None:
        found = await locate_any(client, thread, host, home)
    else:
        from pilothouse.cli.searching import opening  # It is slow to import.

        matches = await opening.matches_in(client, thread, host, home, match)
        if matches.hits:
            await opening.print_match(client, matches, nth, limit, folded=not full, as_json=as_json)
            return
        aside("No message or command has that, but the session itself matches.")
        found, archived = matches.found, True
    reader = _Reader(client, found, archived=archived)
    items, folded = await reader.newest(limit, item), not (full or item)
    if follow:
        await _follow(reader, items, folded=folded, as_json=as_json)
        return
    agents = [] if item else await sub_agents.of(client, found)
    if as_json:
        place = {"hostId": found["host_id"], "threadId": found["thread"]}
        print_json({**place, "items": items[::-1], "agents": agents})
        return
    if not items:
        aside("This session has no messages.")
    print_turns(reader.catalog_id, items, reader.turns.values(), folded)
    sub_agents.print_tree(found, reader.catalog_id, agents)
    if not item:
        with suppress(RefusedError):  # An archived thread has no row.
            await client.mark_thread(**found, unread=False)
        with suppress(RefusedError):
            await _print_ways_on(client, found)


async def _print_ways_on(client: Client, found: Located) -> None:
    row = await client.get_thread(**found)
    thread = one_line(shlex.join([short_id(row.thread_id), *place_options(found)]))
    if row.branches:
        count = "a branch" if row.branches == 1 else f"{row.branches} branches"
        aside(f"It has {count}: {program()} codex branches {thread}")
    print_destinations(row.moved_to)
    if row.can_reply:
        aside(f"It is open in another Codex: {program()} codex reply {thread} MESSAGE")
    if row.resume_command:
        aside(revealed(f"Resume it on its machine: {row.resume_command}"))
        aside(
            f"Or take it to Codex: {program()} {catalog_of(row.source_home_id)} continue {thread}"
        )
        return
    for reply in await client.list_replies(**found):
        if reply.state in ("waiting", "returned"):
            aside(one_line(f"Reply {short_id(reply.id)}, {reply.state}: {reply.message}"))


class _Reader:
    """It gives items oldest first, and keeps what it last heard of their turns."""

    def __init__(self, client: Client, found: Located, *, archived: bool) -> None:
        self._archived = archived
        self.turns: dict[str | None, Turn] = {}
        self.catalog_id = CATALOG_ID
        self._client = client
        self._found = found
        self._known: set[_Key] = set()

    async def newest(self, limit: int | None, item_id: str | None) -> list[Item]:
        items: list[Item] = []
        cursor = None
        while wanted := min(_ITEMS_PER_PAGE, limit - len(items) if limit else _ITEMS_PER_PAGE):
            page, cursor = await self._page(wanted, cursor, item_id)
            items += page
            if not cursor:
                break
        self._known.update(map(_key, items))
        return items[::-1]

    async def latest(self) -> list[Item]:
        """Give all that is new, with some overlap: items do not always end in their order."""
        items, cursor = await self._page(_ITEMS_PER_POLL, None)
        while cursor and self._known.isdisjoint(map(_key, items)):
            page, cursor = await self._page(_ITEMS_PER_PAGE, cursor)
            items += page
        items.reverse()
        start = next((at for at, each in enumerate(items) if _key(each) in self._known), 0)
        self._known.update(map(_key, items[start:]))
        return items[start:]

    async def _page(
        self, limit: int, cursor: str | None, item_id: str | None = None
    ) -> tuple[list[Item], str | None]:
        page = await self._client.read_thread(
            **self._found, limit=limit, cursor=cursor, item_id=item_id, archived=self._archived
        )
        self.catalog_id = page.catalog_id
        self.turns |= {turn.id: turn for turn in page.turns}
        return page.items, page.next_cursor


async def _follow(reader: _Reader, items: list[Item], *, folded: bool, as_json: bool) -> None:
    printed: set[_Key] = set()
    begun: set[str | None] = set()
    ended: set[str] = set()
    aside("Following. Ctrl-C stops.")
    while True:
        for turn_id, turn_items in groupby(items, key=lambda each: each.turn_id):
            if turn_id not in begun and not as_json:
                begun.add(turn_id)
                print_heading(turn_id)
            for each in turn_items:
                if _key(each) in printed or (each.view and each.view.outcome == "running"):
                    continue
                printed.add(_key(each))
                if as_json:
                    print_json(each, indent=None)
                else:
                    print_item(reader.catalog_id, each, folded)
            turn = reader.turns.get(turn_id)
            if turn and turn.completed_at and turn.id not in ended and not as_json:
                ended.add(turn.id)
                print_ending(turn)
        items = await _next_items(reader)


async def _next_items(reader: _Reader) -> list[Item]:
    """Wait for a host that is offline."""
    told = False
    while True:
        await asyncio.sleep(_POLL_SECONDS)
        try:
            return await reader.latest()
        except RefusedError as error:
            if error.reason not in TEMPORARY:
                raise
            if not told:
                aside(one_line(f"{error} Still following."))
            told = True


def _key(item: Item) -> _Key:
    return item.turn_id, item.id
