"""`pilothouse codex show --match`: a transcript at one of a search's matches."""

import shlex
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import click

from pilothouse.cli.arguments.remote import print_json
from pilothouse.cli.codex.locating import Located, locate_any, place_options
from pilothouse.cli.searching.results import quoted
from pilothouse.cli.searching.search import Result, Search, checked, merged
from pilothouse.cli.terminal.conversation import print_turns
from pilothouse.cli.terminal.style import aside, program, short_id, styled
from pilothouse.client.base import only
from pilothouse.client.client import Client
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.catalog import (
    DEFAULT_HOME_ID,
    LOCAL_HOST_ID,
    CatalogId,
    Item,
    Row,
    Transcript,
)
from pilothouse.protocol.ids import has_part
from pilothouse.protocol.search import Hit
from pilothouse.text import one_line

_AROUND, _MOST_AROUND = 2, 99
_RESULTS_TRIED = (20, 200, 2000)


class Matches(NamedTuple):
    """`best` is the number, from 1, of the hit that `find` shows first."""

    found: Located
    query: str
    hits: list[Hit]
    best: int = 1


async def matches_in(
    client: Client, thread: str, host: str | None, home: str | None, query: str
) -> Matches:
    """A result may have no hits, since a title or a filter alone can match."""
    query = checked(query)
    result = await _result_named(client, thread, host, home, query)
    found, row = result or (await locate_any(client, thread, host, home), None)
    if row and not row.hits:
        return Matches(found, query, [])
    hits = await client.list_matches(query=query, **found)
    if not (hits or row):
        raise RefusedError(
            Reason.NOT_FOUND,
            f"Nothing in that session matches. `{program()} find` tells which sessions do.",
        )
    shown = [_place(hit) for hit in row.hits] if row else []
    places = [_place(hit) for hit in hits]
    # A sub-agent's hits come with those of its whole session.
    own = [place for place in [*shown, *places] if place[0] == found["thread"]]
    best = next((place for place in own or shown if place in places), None)
    return Matches(found, query, hits, places.index(best) + 1 if best else 1)


async def print_match(
    client: Client,
    matches: Matches,
    nth: int | None,
    around: int | None,
    *,
    folded: bool,
    as_json: bool,
) -> None:
    found, _, hits, best = matches
    if (number := nth or best) > len(hits):
        raise click.UsageError(f"That session's last match is --nth {len(hits)}.")
    hit = hits[number - 1]
    holder = found | {"thread": hit.thread_id or found["thread"]}
    page = await _page_at(client, holder, hit, min(around or _AROUND, _MOST_AROUND))
    if as_json:
        place = {"hostId": holder["host_id"], "threadId": holder["thread"]}
        print_json({**place, "items": page.items, "hits": hits, "nth": number})
        return
    # A command and its output are two matches in one item.
    same = [n for n, each in enumerate(hits, 1) if _place(each)[:-1] == _place(hit)[:-1]]
    words = [word for n in same for word in hits[n - 1].words]
    which = f"Match{'es' * (len(same) > 1)} {' and '.join(map(str, same))} of {len(hits):,}"
    where = f", in the sub-agent {short_id(hit.thread_id)}" if hit.thread_id else ""
    click.echo(styled(one_line(which + where), bold=True) + "\n")
    print_turns(
        page.catalog_id,
        page.items[::-1],
        page.turns,
        folded,
        lambda item: words * _is_at(item, hit),
    )
    _print_ways_on(matches, page.catalog_id, min(same) - 1, max(same) + 1)


async def _result_named(
    client: Client, thread: str, host: str | None, home: str | None, query: str
) -> tuple[Located, Row] | None:
    """The results name threads that no list has, wherever they are and however old."""
    host_id = await client.resolve_host(host) if host else None
    for count in _RESULTS_TRIED:
        search = Search(client, query, count, host_id)
        hosts = await search.run(wait=False)
        if search.is_interrupted:
            raise click.Abort
        if result := _among(merged(hosts), thread, home):
            return result
        if not any(each.next_cursor for each in hosts):
            break
    return None


def _among(results: list[Result], thread: str, home: str | None) -> tuple[Located, Row] | None:
    """Of a thread's copies, this machine's comes first."""
    part = thread.strip().lower()
    named = [
        (Located(thread=id_, host_id=host.host_id, home_id=row.source_home_id), row)
        for host, row in sorted(results, key=lambda each: each.host.host_id != LOCAL_HOST_ID)
        for id_ in _thread_ids(row)
        if part and has_part(id_, part) and home in (None, row.source_home_id or DEFAULT_HOME_ID)
    ]
    if not named:
        return None
    only(sorted({found["thread"] for found, _ in named}), "session", thread, "")
    return named[0]


def _thread_ids(row: Row) -> list[str]:
    sub_agents = [hit.thread_id for hit in row.hits if hit.thread_id]
    return [row.thread_id, *sub_agents, *(fork.thread_id for fork in row.folded)]


async def _page_at(client: Client, holder: Located, hit: Hit, around: int) -> Transcript:
    read = partial(client.read_thread, **holder, archived=True)
    page = await read(at=hit, limit=2 * around + 1)
    if not any(_is_at(item, hit) for item in page.items):
        raise RefusedError(
            Reason.NOT_FOUND,
            f"The transcript no longer has that match, which was: {hit.snippet} Search again.",
        )
    for position, item in enumerate(page.items):
        if item.truncated and _is_at(item, hit):  # The match may be in the part that was clipped.
            with suppress(RefusedError):
                (page.items[position],) = (await read(item_id=item.id, at=hit)).items
    return page


def _print_ways_on(matches: Matches, catalog_id: CatalogId, previous: int, following: int) -> None:
    found = matches.found
    thread = one_line(shlex.join([short_id(found["thread"]), *place_options(found)]))
    show = f"{program()} {catalog_id} show {thread}"
    for label, number in (("Previous", previous), ("Next", following)):
        if 1 <= number <= len(matches.hits):
            aside(f"{label}: {show} --match {quoted(matches.query)} --nth {number}")


def _place(hit: Hit) -> tuple[str | None, ...]:
    return hit.thread_id, hit.turn_id, hit.item_id, hit.kind


def _is_at(item: Item, hit: Hit) -> bool:
    return item.id == hit.item_id and hit.turn_id in (None, item.turn_id)
