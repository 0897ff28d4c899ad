"""One session, read from its file. A cursor is a turn's id and the number of a segment of it."""

import asyncio
import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from pilothouse.agents.claude.items import items_in
from pilothouse.agents.claude.outline import Outline, Segment, outlined
from pilothouse.agents.claude.summaries import Stored
from pilothouse.agents.home import TURNS_PER_PAGE, Said, SortOrder, Step, StoredTurn, Turns
from pilothouse.agents.index import Summary
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.catalog import Item, Turn
from pilothouse.protocol.refusals import bad_cursor

T = TypeVar("T")

_BATCH_BYTES = 512 * 1024
_SPEECH = ("prompt", "reply", "plan")


@dataclass(frozen=True)
class ClaudeThread:
    stored: Stored
    is_at_work: bool
    is_archived = False
    best_page_size = TURNS_PER_PAGE

    @property
    def summary(self) -> Summary:
        return self.stored.summary

    @property
    def is_source(self) -> bool:
        return self.stored.is_listed

    @property
    def revision(self) -> str:
        return str(self.stored.ended_ms)

    @property
    def parent_id(self) -> str | None:
        return self.stored.parent_id

    async def turns(
        self,
        cursor: str | None,
        order: SortOrder,
        limit: int = TURNS_PER_PAGE,
        *,
        with_speech: bool = True,
    ) -> Turns:
        """Each has only what was said in it, so that even the longest can be given whole."""

        def read(outline: Outline, file: io.BufferedIOBase) -> Turns:
            ahead = [each for each in _ahead(outline, cursor, order) if not each.number]
            turns = [self._turn(outline, each, []) for each in ahead[:limit]]
            for stored, first in zip(turns, ahead if with_speech else (), strict=False):
                for number in range(len(first.turn.segments)):
                    items = items_in(file, first._replace(number=number), may_run=False)
                    stored.items.extend(i for i in items if i.view and i.view.kind in _SPEECH)
            return _page(turns, ahead[: limit + 1])

        return await self._read(read)

    async def whole_turns(self, cursor: str | None, order: SortOrder) -> Turns:
        """A long turn is spread over several pages."""

        def read(outline: Outline, file: io.BufferedIOBase) -> Turns:
            ahead, turns, size = _ahead(outline, cursor, order), list[StoredTurn](), 0
            for segment in ahead[:TURNS_PER_PAGE]:
                if size > _BATCH_BYTES or (turns and turns[-1].turn.id == segment.turn.id):
                    break
                turns.append(self._turn(outline, segment, self._items(outline, file, segment)))
                size += segment.turn.newest_bytes if segment.is_last else _BATCH_BYTES
            return _page(turns, ahead[: len(turns) + 1])

        return await self._read(read)

    async def steps(
        self, cursor: str | None, limit: int, *, with_items: bool
    ) -> tuple[list[Step], str | None]:
        def read(outline: Outline, file: io.BufferedIOBase) -> tuple[list[Step], str | None]:
            steps = list[Step]()
            for segment in _ahead(outline, cursor, "asc"):
                if len(steps) >= limit:
                    return steps, _cursor(segment)
                steps += self._items(outline, file, segment) if with_items else []
                steps += [self._turn(outline, segment, []).turn] if segment.is_last else []
            return steps, None

        return await self._read(read)

    async def cursor_at(self, turn_id: str) -> str | None:
        def find(outline: Outline, _: io.BufferedIOBase) -> str | None:
            if (at := outline.positions.get(turn_id)) is None:
                return None
            return f"{len(outline.live[at].turn.segments) - 1} {turn_id}"

        return await self._read(find)

    def _items(self, outline: Outline, file: io.BufferedIOBase, segment: Segment) -> list[Item]:
        return items_in(file, segment, may_run=self.is_at_work and segment == outline.live[-1])

    def _turn(self, outline: Outline, segment: Segment, items: list[Item]) -> StoredTurn:
        own, is_newest = segment.turn, segment.turn is outline.live[-1].turn
        turn = Turn(own.id, own.status, own.started_ms // 1000 or None, error=own.error)
        if is_newest and self.is_at_work:
            turn.status = "inProgress"
        elif own.status == "inProgress":
            turn.status = "interrupted"
        if turn.status != "inProgress":
            turn.completed_at = own.ended_ms // 1000 or None
        return StoredTurn(turn, turn.status != "inProgress", items)

    async def injected(self) -> list[Said]:
        return []

    async def _read(self, read: Callable[[Outline, io.BufferedIOBase], T]) -> T:
        def in_file() -> T:
            with outlined(self.stored.file.path) as (outline, file):
                return read(outline, file)

        try:
            return await asyncio.to_thread(in_file)
        except OSError as error:
            raise unreadable(error) from error


def unreadable(error: OSError) -> RefusedError:
    words = (
        f"Claude Code's file of this session cannot be read: {error.strerror}. Check its rights."
    )
    return RefusedError(Reason.TRANSCRIPT_UNREADABLE, words)


def _ahead(outline: Outline, cursor: str | None, order: SortOrder) -> list[Segment]:
    if cursor is None:
        return outline.live if order == "asc" else outline.live[::-1]
    number, _, turn_id = cursor.partition(" ")
    if turn_id not in outline.positions:  # The session was rewound.
        raise bad_cursor()
    at = outline.positions[turn_id] + int(number)
    return outline.live[at:] if order == "asc" else outline.live[at::-1]


def _page(turns: list[StoredTurn], segments: list[Segment]) -> Turns:
    """`segments` are those of the turns and, if there is one, the next."""
    following = _cursor(segments[-1]) if len(segments) > len(turns) else None
    return Turns(turns, following, _cursor(segments[0]) if segments else None)


def _cursor(segment: Segment) -> str:
    return f"{segment.number} {segment.turn.id}"
