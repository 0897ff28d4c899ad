"""Where in a legacy rollout each turn's items are, so that any few can be read at once."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

import msgspec

from pilothouse.agents import jsonl
from pilothouse.agents.codex.rollouts import calls, native, shapes
from pilothouse.agents.codex.rollouts.history import Entry, History
from pilothouse.agents.records import Undone
from pilothouse.protocol.catalog import Turn
from pilothouse.protocol.shape import JsonObject


class _Lines(msgspec.Struct, gc=False):
    starts: list[int]
    is_dropped: bool = False
    """App Server does not give this item."""


@dataclass
class _Turn:
    turn: Turn
    items: dict[str, _Lines] = field(default_factory=dict)


class Outline:
    """It holds ids and offsets, and no text."""

    def __init__(self, thread_id: str) -> None:
        self._history = History(thread_id)
        self._mark: jsonl.Mark | None = None
        self._turns: dict[str, _Turn] = {}
        self._turn_ids: dict[str, str] = {}
        """That of the turn which each item begins."""

    def fits(self, file: io.BufferedIOBase) -> bool:
        return self._mark is None or self._mark.is_in(file)

    def extend(self, file: io.BufferedIOBase) -> None:
        line = None
        for line in jsonl.lines(file, self._mark.end if self._mark else 0):
            match self._history.take(line[2]):
                case Entry() as entry:
                    self._add(entry, line[0])
                case Undone(turn_ids):
                    for turn_id in turn_ids:
                        self._turns.pop(turn_id, None)
        if line:
            self._mark = jsonl.Mark.at(*line)

    def turns(self, start: int) -> Iterator[Turn]:
        return (each.turn for each in islice(self._turns.values(), start, None))

    def items(self, file: io.BufferedIOBase, turn_id: str, start: int) -> Iterator[JsonObject]:
        turn = self._turns[turn_id]
        for item_id, lines in islice(turn.items.items(), start, None):
            yield self._read(file, turn, item_id, lines)

    def completed(
        self, file: io.BufferedIOBase, turn_id: str, given: list[JsonObject]
    ) -> list[JsonObject]:
        """Put what App Server dropped from a turn among the items that it gave."""
        ids = [str(item.get("id")) for item in given]
        if turn_id not in self._turns and ids:  # Versions may number the turns of old files apart.
            turn_id = self._turn_ids.get(ids[0], turn_id)
        if (turn := self._turns.get(turn_id)) is None:
            return given
        positions = {item_id: position for position, item_id in enumerate(ids, 1)}
        placed, position = list(enumerate(given, 1)), 0
        for item_id, lines in turn.items.items():
            if item_id in positions:
                position = positions[item_id]
            elif lines.is_dropped:
                placed.append((position, self._read(file, turn, item_id, lines)))
        return [item for _, item in sorted(placed, key=lambda each: each[0])]

    def _read(
        self, file: io.BufferedIOBase, turn: _Turn, item_id: str, lines: _Lines
    ) -> JsonObject:
        is_last = turn.turn.id == next(reversed(self._turns))
        may_run = is_last and turn.turn.status == "interrupted" and not turn.turn.completed_at
        return native.item(item_id, [jsonl.line_at(file, at) for at in lines.starts], may_run)

    def _add(self, entry: Entry, start: int) -> None:
        item_id, payload = entry.item_id, entry.payload
        if (turn := self._turns.get(entry.turn_id)) is None:
            turn = self._turns[entry.turn_id] = _Turn(Turn(entry.turn_id, "completed"))
        if item_id and not turn.items:
            self._turn_ids[item_id] = entry.turn_id
        known = turn.items.get(item_id)
        match payload:
            case None:
                turn.items[item_id or f"line-{start}"] = _Lines([], is_dropped=not item_id)
            case _ if not item_id:
                _advance(turn.turn, payload)
            case shapes.Response() if payload.type in calls.OUTPUTS:
                if known and known.is_dropped:
                    known.starts.append(start)
            case shapes.Response() if payload.type in calls.CALLS:
                turn.items.setdefault(item_id, _Lines([start], is_dropped=True))
            case shapes.Thought() if known:
                known.starts.append(start)
            case _:
                turn.items[item_id] = _Lines([start])


def _advance(turn: Turn, event: shapes.Payload) -> None:
    match event:
        case shapes.Started():  # So App Server too gives a turn that has yet to end.
            turn.status, turn.started_at = "interrupted", event.started_at
        case shapes.Aborted():
            turn.status, turn.completed_at = "interrupted", event.completed_at
        case shapes.Completed():
            turn.error = event.error.message if event.error else None
            turn.status = "completed" if turn.error is None else "failed"
            turn.completed_at = event.completed_at
