"""Transcripts in pages of items, cut from an agent's batches of whole turns."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from pilothouse.agents.home import Fetch, SortOrder, newest_first
from pilothouse.agents.items import clipped
from pilothouse.errors import Reason, RefusedError
from pilothouse.host.cursors import Cursors
from pilothouse.host.interfaces import ReadQuery
from pilothouse.protocol.catalog import Item, ThreadRef, Turn
from pilothouse.protocol.refusals import bad_cursor
from pilothouse.protocol.shape import KIB, MIB
from pilothouse.text import fold

_USUAL_PAGE_BYTES = MIB - 32 * KIB  # The rest is for the turns and the cursors.
MAX_PAGE_BYTES = 20 * MIB - 32 * KIB
_MOST_EMPTY_BATCHES = 50  # Then the page is empty, and its cursor goes on.
_MATCH_SECONDS = 15  # Then the newest page is given, with no match.
_BATCHES_KEPT = 4
_BATCH_KEPT_SECONDS = 20


class Place(msgspec.Struct, frozen=True, array_like=True):
    """Which batch to fetch, which way to go in it, and the last item that the reader has."""

    anchor: str | None = None
    fetch: SortOrder = "desc"
    heading: SortOrder = "desc"
    after: tuple[str, int] | None = None


class Page(NamedTuple):
    items: list[Item]
    turns: list[Turn]
    next_cursor: str | None = None
    backwards_cursor: str | None = None
    match_id: str | None = None


class _Slot(NamedTuple):
    turn_id: str
    number: int
    item: Item


@dataclass(frozen=True)
class _Batch:
    """Turns in the order of the fetch. `anchor` fetches them again, starting with the first."""

    turns: list[tuple[Turn, list[Item]]]
    anchor: str | None
    following: str | None


class Transcripts:
    def __init__(self, cursors: Cursors) -> None:
        self._cursors = cursors
        self._unfinished: dict[tuple[ThreadRef, Place], _Batch] = {}

    async def read(
        self, fetch: Fetch, query: ReadQuery, near: str | None = None, newest: str | None = None
    ) -> Page:
        """`near` and `newest` are the agent's cursors for the query's match and last turn."""
        place, match_id = Place(newest), None
        if query.cursor:
            place = self._cursors.open(query.cursor, query.thread, Place)
        elif query.match:
            place, match_id = await _place_of(fetch, query.match, newest or near) or (place, None)
        is_newest = newest is not None and place == Place(newest)
        if query.item_id:
            return await _whole_item(fetch, place, query.item_id)
        for _ in range(_MOST_EMPTY_BATCHES):
            kept = self._unfinished.pop((query.thread, place), None)
            batch = kept or await _batch(fetch, place)
            ahead, onward = _ahead(batch, place), _next_batch(batch, place)
            if ahead or onward is None:
                break
            place = onward
        taken = _fitting(ahead, query.limit)
        if len(taken) < len(ahead):
            onward = Place(batch.anchor, place.fetch, place.heading, taken[-1][:2])
            self._keep(query.thread, onward, batch)
        back = _turning_back(batch, place, taken[0]) if taken and not is_newest else None
        older, newer = (onward, back) if place.heading == "desc" else (back, onward)
        shown = [slot.item for slot in (taken if place.heading == "desc" else reversed(taken))]
        turns = {turn.id: turn for turn, _ in batch.turns}
        return Page(
            items=shown,
            turns=[turns[id_] for id_ in dict.fromkeys(item.turn_id or "" for item in shown)],
            next_cursor=self._cursors.make(older, query.thread) if older else None,
            backwards_cursor=self._cursors.make(newer, query.thread) if newer else None,
            match_id=match_id,
        )

    def _keep(self, thread: ThreadRef, place: Place, batch: _Batch) -> None:
        """Spare the next page from fetching a giant turn again. Older items never change."""
        if place.heading != "desc":
            return
        key = (thread, place)
        self._unfinished[key] = batch
        if len(self._unfinished) > _BATCHES_KEPT:
            del self._unfinished[next(iter(self._unfinished))]
        asyncio.get_running_loop().call_later(_BATCH_KEPT_SECONDS, self._unfinished.pop, key, None)


async def _batch(fetch: Fetch, place: Place) -> _Batch:
    page = await fetch(place.anchor, place.fetch)
    turns = [(each.turn, list(map(clipped, each.items))) for each in page.turns]
    return _Batch(turns, page.backwards_cursor or place.anchor, page.next_cursor)


async def _place_of(fetch: Fetch, text: str, near: str | None) -> tuple[Place, str] | None:
    """Find a message that has a text, and the page whose newest item it is."""
    place, needle = Place(near), fold(text)
    with suppress(TimeoutError):
        async with asyncio.timeout(_MATCH_SECONDS):
            while True:
                batch = await _batch(fetch, place)
                slots = _ahead(batch, place)
                for position, (_, _, item) in enumerate(slots):
                    if item.type.endswith("Message") and needle in fold(item.text or ""):
                        after = slots[position - 1][:2] if position else None
                        return Place(batch.anchor, after=after), item.id
                if batch.following is None:
                    break
                place = Place(batch.following)
    return None


async def _whole_item(fetch: Fetch, place: Place, item_id: str) -> Page:
    start = place.anchor if place.heading == place.fetch == "desc" else None
    async for stored in newest_first(fetch, start):
        for item in stored.items:
            if item.id == item_id:
                return Page([_sendable(item)], [stored.turn])
    raise RefusedError(Reason.NOT_FOUND, "This thread has no such item. Read its pages again.")


def _ahead(batch: _Batch, place: Place) -> list[_Slot]:
    """Give what the reader has yet to see of a batch, in the order of travel."""
    # Against the order of the fetch, the anchor turn is left to the next batch, which repeats it.
    turns = batch.turns if place.heading == place.fetch else batch.turns[:0:-1]
    slots: list[_Slot] = []
    for turn, turn_items in turns:
        numbered = [_Slot(turn.id, number, item) for number, item in enumerate(turn_items)]
        slots += numbered if place.heading == "asc" else reversed(numbered)
    if place.after is None:
        return slots
    for position, slot in enumerate(slots):
        if slot[:2] == place.after:
            return slots[position + 1 :]
    raise bad_cursor()  # The thread was rolled back.


def _fitting(slots: list[_Slot], limit: int) -> list[_Slot]:
    size = 0
    for count, slot in enumerate(slots[:limit]):
        size += len(msgspec.json.encode(slot.item))
        if count and size > _USUAL_PAGE_BYTES:
            return slots[:count]
    return slots[:limit]


def _next_batch(batch: _Batch, place: Place) -> Place | None:
    anchor = batch.following if place.heading == place.fetch else batch.anchor
    return Place(anchor, place.heading, place.heading) if anchor else None


def _turning_back(batch: _Batch, place: Place, edge: _Slot) -> Place:
    heading: SortOrder = "asc" if place.heading == "desc" else "desc"
    in_anchor_turn = edge.turn_id == batch.turns[0][0].id
    return Place(batch.anchor, heading if in_anchor_turn else place.fetch, heading, edge[:2])


def _sendable(item: Item) -> Item:
    if len(msgspec.json.encode(item)) > MAX_PAGE_BYTES:
        raise RefusedError(
            Reason.PAGE_TOO_LARGE, "This item is over 20 MiB, too large to send. Read it in Codex."
        )
    return item
