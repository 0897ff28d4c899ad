"""Transcripts in pages of items, cut from an agent's batches of whole turns."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from pilothouse.agents.home import TURNS_PER_PAGE, Fetch, SortOrder, StoredTurn, newest_first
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
_CLIPS_KEPT = 1000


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


class _Room(NamedTuple):
    items: int
    turns: int = TURNS_PER_PAGE
    size: int = _USUAL_PAGE_BYTES


class _Cut(NamedTuple):
    """Items, newest first, with their turns, and the places on either side of them."""

    items: list[Item]
    turns: dict[str, Turn]
    older: Place | None
    newer: Place | None


class Transcripts:
    def __init__(self, cursors: Cursors) -> None:
        self._cursors = cursors
        self._unfinished: dict[tuple[ThreadRef, Place], _Batch] = {}
        self._clipped: dict[tuple[ThreadRef, str], Place] = {}
        """The batch of each item that was lately given clipped, and may be asked for whole."""

    async def read(self, fetch: Fetch, query: ReadQuery, start: str | None = None) -> Page:
        """`start` is the agent's cursor for the turn that the query names, if it names one."""
        place = Place(start)
        if query.cursor:
            place = self._cursors.open(query.cursor, query.thread, Place)
        if query.item_id:
            # It is used once, since an undo may have made it useless.
            known = self._clipped.pop((query.thread, query.item_id), Place())
            return await _whole_item(fetch, [place, known], query.item_id)
        found = None if query.cursor else await _find(fetch, query, start)
        if found and query.at_item_id:
            cut = await self._around(fetch, query, *found)
        else:
            begin = _place_at(*found) if found else place
            cut = await self._cut(fetch, query, begin, _Room(query.limit), found and found[0])
            if query.through_turn_id and not (query.cursor or found):
                cut = cut._replace(newer=None)
        return Page(
            items=cut.items,
            turns=[cut.turns[id_] for id_ in dict.fromkeys(i.turn_id or "" for i in cut.items)],
            next_cursor=self._cursors.make(cut.older, query.thread) if cut.older else None,
            backwards_cursor=self._cursors.make(cut.newer, query.thread) if cut.newer else None,
            match_id=found[1].item.id if found else None,
        )

    async def _around(self, fetch: Fetch, query: ReadQuery, batch: _Batch, slot: _Slot) -> _Cut:
        """Join half a page that ends with an item to half a page of what came next."""
        half = _Room(query.limit // 2, TURNS_PER_PAGE // 2, _USUAL_PAGE_BYTES // 2)
        room = half._replace(items=query.limit - half.items)
        before = await self._cut(fetch, query, _place_at(batch, slot), room, batch)
        if not (half.items and before.newer):
            return before
        after = await self._cut(fetch, query, before.newer, half)
        turns, newer = before.turns | after.turns, after.newer if after.items else before.newer
        return _Cut(after.items + before.items, turns, before.older, newer)

    async def _cut(
        self, fetch: Fetch, query: ReadQuery, place: Place, room: _Room, first: _Batch | None = None
    ) -> _Cut:
        for _ in range(_MOST_EMPTY_BATCHES):
            kept, first = first or self._unfinished.pop((query.thread, place), None), None
            batch = kept or await _batch(fetch, place)
            ahead, onward = _ahead(batch, place), _next_batch(batch, place)
            if ahead or onward is None:
                break
            place = onward
        taken = _fitting(ahead, room)
        if len(taken) < len(ahead):
            onward = Place(batch.anchor, place.fetch, place.heading, taken[-1][:2])
            self._keep(query.thread, onward, batch)
        for slot in taken:
            if slot.item.truncated:
                self._clipped[query.thread, slot.item.id] = Place(batch.anchor, place.fetch)
        while len(self._clipped) > _CLIPS_KEPT:
            del self._clipped[next(iter(self._clipped))]
        back = _turning_back(batch, place, taken[0]) if taken else None
        items, turns = [slot.item for slot in taken], {turn.id: turn for turn, _ in batch.turns}
        if place.heading == "desc":
            return _Cut(items, turns, onward, back)
        return _Cut(items[::-1], turns, back, onward)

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


async def _find(fetch: Fetch, query: ReadQuery, start: str | None) -> tuple[_Batch, _Slot] | None:
    """Find the item at which a query opens the thread: by its id, or the newest with a text."""
    needle = fold(query.match or "")

    def is_wanted(item: Item) -> bool:
        if query.at_item_id:
            return item.id == query.at_item_id
        return item.type.endswith("Message") and needle in fold(item.text or "")

    if not (query.at_item_id or needle):
        return None
    place = Place(start)
    with suppress(TimeoutError):
        async with asyncio.timeout(_MATCH_SECONDS):
            while True:
                batch = await _batch(fetch, place)
                for slot in _ahead(batch, place):
                    if is_wanted(slot.item):
                        return batch, slot
                if batch.following is None:
                    break
                place = Place(batch.following)
    return None


def _place_at(batch: _Batch, slot: _Slot) -> Place:
    """Give the place of the page whose newest item is this one."""
    keys = [each[:2] for each in _ahead(batch, Place())]
    position = keys.index(slot[:2])
    return Place(batch.anchor, after=keys[position - 1] if position else None)


async def _whole_item(fetch: Fetch, likely: list[Place], item_id: str) -> Page:
    """Look in the likely batches, and only then all through the thread."""

    def page_in(stored: StoredTurn) -> Page | None:
        item = next((each for each in stored.items if each.id == item_id), None)
        return Page([_sendable(item)], [stored.turn]) if item else None

    for place in likely:
        for stored in (await fetch(place.anchor, place.fetch)).turns if place.anchor else ():
            if page := page_in(stored):
                return page
    async for stored in newest_first(fetch):
        if page := page_in(stored):
            return page
    raise RefusedError(Reason.NOT_FOUND, "This session has no such item. Read its pages again.")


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


def _fitting(slots: list[_Slot], room: _Room) -> list[_Slot]:
    size, turn_ids = 0, set[str]()
    for count, slot in enumerate(slots[: room.items]):
        size += len(msgspec.json.encode(slot.item))
        turn_ids.add(slot.turn_id)
        if count and (size > room.size or len(turn_ids) > room.turns):
            return slots[:count]
    return slots[: room.items]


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
