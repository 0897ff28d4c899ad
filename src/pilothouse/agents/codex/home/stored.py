"""One stored thread, made whole from what App Server gives and what its file has."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import msgspec

from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.appserver.errors import CodexError
from pilothouse.agents.codex.appserver.native import Page, Thread, Turn
from pilothouse.agents.codex.home import items, summaries
from pilothouse.agents.codex.home.threads import TurnReader, bytes_of, failed_read
from pilothouse.agents.codex.rollouts import injected
from pilothouse.agents.home import MOST_PAGES, TURNS_PER_PAGE, Said, SortOrder, Step, Turns
from pilothouse.agents.index import Summary
from pilothouse.agents.items import omission
from pilothouse.protocol.refusals import UnreadableError

_LARGEST_PAGE = 100  # The most that Codex gives.
_LARGE_THREAD_BYTES = 32 << 20
_PAGE_OF_LARGE_TURNS = 4  # A page takes several times its size in memory.
_NO_COMMANDS = (
    "Any commands of this turn are missing. Codex gives none for a session in its older format, "
    "and the session's file cannot be read on this machine."
)
_NO_INHERITANCE = (
    "Some earlier turns are missing. This session was copied from another Codex home, and Codex "
    "gives neither those that it shares with an archived session nor those from before an undo."
)


class _Place(NamedTuple):
    """How many turns past a cursor, or past the start of a file, and where in the next one."""

    turns_cursor: str | None = None
    turns: int = 0
    items_cursor: str | None = None
    items: int = 0


@dataclass
class CodexThread:
    codex: Codex
    native: Thread
    reader: TurnReader
    read_ahead: Page[Turn] | None = None
    """Its newest turns, until they are asked for."""

    @property
    def _is_paginated(self) -> bool:
        return self.native.history_mode == "paginated"

    @property
    def summary(self) -> Summary:
        return summaries.summarize(self.native)

    @property
    def is_source(self) -> bool:
        return summaries.is_source(self.native)

    @property
    def is_archived(self) -> bool:
        return self.native.archived

    @property
    def revision(self) -> str:
        """The time moves when a turn starts, and the file grows while one runs."""
        return f"{self.native.recency_at}:{bytes_of(self.native)}"

    @property
    def best_page_size(self) -> int:
        """Codex parses all of a legacy thread for each page, and leaves its commands out."""
        if not self._is_paginated:
            return _LARGEST_PAGE
        return (
            _PAGE_OF_LARGE_TURNS if bytes_of(self.native) > _LARGE_THREAD_BYTES else TURNS_PER_PAGE
        )

    @property
    def parent_id(self) -> str | None:
        return self.native.parent_thread_id

    async def turns(
        self, cursor: str | None, order: SortOrder, limit: int = TURNS_PER_PAGE
    ) -> Turns:
        return items.turns_of(await self.reader.page(self.codex, self.native, cursor, order, limit))

    async def whole_turns(self, cursor: str | None, order: SortOrder) -> Turns:
        page, self.read_ahead = self.read_ahead, None
        if not page or cursor or order != "desc":
            page = await self.reader.page(self.codex, self.native, cursor, order)
        await self._complete(page.data)
        return items.turns_of(page)

    async def steps(
        self, cursor: str | None, limit: int, *, with_items: bool
    ) -> tuple[list[Step], str | None]:
        place = msgspec.json.decode(cursor, type=_Place) if cursor else _Place()
        if cursor is None:
            await self.reader.require_readable(self.codex, self.native)
        read = self._paginated_steps if self._is_paginated else self._legacy_steps
        try:
            steps, onward = await read(place, limit, with_items)
        except CodexError as error:
            raise failed_read(self.codex, self.native, error) from error
        return steps, msgspec.json.encode(onward).decode() if onward else None

    async def cursor_at(self, turn_id: str) -> str | None:
        if cursor := await self._guessed_cursor(turn_id):
            return cursor
        await self.reader.require_readable(self.codex, self.native)
        try:
            return await self._sought_cursor(turn_id)
        except CodexError as error:
            raise failed_read(self.codex, self.native, error) from error

    async def injected(self) -> list[Said]:
        home, path = str(self.codex.home), self.native.path or ""
        with suppress(OSError):  # Its files may be on another machine.
            return await asyncio.to_thread(injected.messages, home, path)
        return []

    async def _complete(self, turns: list[Turn]) -> None:
        codex, thread = self.codex, self.native
        if not self._is_paginated:
            try:
                await asyncio.to_thread(self.reader.legacy.complete, codex.home, thread, turns)
            except OSError:
                for turn in turns:
                    turn.items.insert(0, omission(f"{turn.id}-commands", _NO_COMMANDS))
        elif not await self.reader.inherit(codex, thread):
            oldest = [each.id for each in (await self._outline(None, 1, "asc")).data]
            for turn in turns:
                if turn.id in oldest:
                    turn.items.insert(0, omission(f"{turn.id}-earlier", _NO_INHERITANCE))

    async def _paginated_steps(
        self, place: _Place, limit: int, with_items: bool
    ) -> tuple[list[Step], _Place | None]:
        """One turn may be huge, so it is read a few items at a time."""
        page, steps = await self._outline(place.turns_cursor, _LARGEST_PAGE, "asc"), list[Step]()
        if with_items and place == _Place():
            await self._complete(page.data[:1])
        list_items, cursor = partial(self.codex.list_items, self.native.id), place.items_cursor
        for number, turn in enumerate(page.data[place.turns :], place.turns):
            if with_items:
                if len(steps) >= limit:
                    return steps, _Place(place.turns_cursor, number)
                listed = await list_items(turn.id, limit=limit - len(steps), cursor=cursor)
                raws = [*turn.items, *(entry.item for entry in listed.data)]
                steps += [items.whole(raw, turn.id) for raw in raws]
                if cursor := listed.next_cursor:
                    return steps, _Place(place.turns_cursor, number, cursor)
            steps.append(items.turn_of(turn))
        return steps, _Place(page.next_cursor) if page.next_cursor else None

    async def _legacy_steps(
        self, place: _Place, limit: int, with_items: bool
    ) -> tuple[list[Step], _Place | None]:
        """Codex would parse the whole file for every few turns, so it is the last resort."""
        codex, thread = self.codex, self.native
        if place.turns_cursor is None:
            start = place.turns, place.items
            try:
                steps, onward = await asyncio.to_thread(
                    self.reader.legacy.steps, codex.home, thread, start, with_items
                )
            except OSError as error:
                if place != _Place():
                    raise UnreadableError("missing") from error
            else:
                return steps, _Place(turns=onward[0], items=onward[1]) if onward else None
        page, steps = await self.reader.page(codex, thread, place.turns_cursor, "asc", limit), []
        await self._complete(page.data)
        for stored in items.turns_of(page).turns:
            steps += [*stored.items, stored.turn] if with_items else [stored.turn]
        return steps, _Place(page.next_cursor) if page.next_cursor else None

    async def _guessed_cursor(self, turn_id: str) -> str | None:
        """A legacy thread is parsed whole for each page, so try the form that its cursors have."""
        if not self._is_paginated:
            guess = msgspec.json.encode({"turnId": turn_id, "includeAnchor": True}).decode()
            with suppress(CodexError):
                if [turn.id for turn in (await self._outline(guess, 1)).data] == [turn_id]:
                    return guess
        return None

    async def _sought_cursor(self, turn_id: str) -> str | None:
        cursor = None
        for _ in range(MOST_PAGES):
            page = await self._outline(cursor, _LARGEST_PAGE)
            ids = [turn.id for turn in page.data]
            if turn_id in ids:
                # Cursors are opaque, so have Codex end a page just before that turn.
                start, newer = page.backwards_cursor, ids.index(turn_id)
                return (await self._outline(start, newer)).next_cursor if newer else start
            if page.next_cursor in (None, cursor):
                break
            cursor = page.next_cursor
        return None

    async def _outline(
        self, cursor: str | None, limit: int, order: SortOrder = "desc"
    ) -> Page[Turn]:
        return await self.codex.list_turns(
            self.native.id, limit=limit, cursor=cursor, order=order, items=False
        )
