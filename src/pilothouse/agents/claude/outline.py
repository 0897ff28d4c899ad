"""Where each turn of a session is in its file, and which turns are on its live path.

A rewind, or a second resume, leaves the old records in place and starts another branch of the tree.
"""

import io
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from pilothouse.agents import jsonl
from pilothouse.agents.claude import files
from pilothouse.agents.claude.shapes import Record, record_in
from pilothouse.agents.claude.speech import Speech, Status, reply_in, speech_in, status_after
from pilothouse.agents.records import Tokens

_SEGMENT_BYTES = 256 * 1024
_LONGEST_ERROR = 1024
_OUTLINES_KEPT = 8


@dataclass(eq=False, slots=True)
class OutlinedTurn:
    id: str
    parent: "OutlinedTurn | None"
    follows: float
    """Where the record is that its prompt came after, or infinity if that is not known."""
    started_ms: int
    ended_ms: int = 0
    status: Status = "completed"
    error: str | None = None
    has_reply: bool = False
    is_inherited: bool = False
    segments: list[list[int]] = field(default_factory=lambda: [[]])
    """Where its lines start. A long turn has several, so that no page needs all of it."""
    newest_bytes: int = 0


class Segment(NamedTuple):
    turn: OutlinedTurn
    number: int
    cut_after: float
    """A rewind may go back to the middle of a turn."""

    @property
    def is_last(self) -> bool:
        return self.number == len(self.turn.segments) - 1


class Outline:
    def __init__(self, path: str) -> None:
        self.path = path
        self.lock = threading.Lock()
        self._own_id, self._is_sub_agents = Path(path).stem, files.is_sub_agents(path)
        self._start_anew()

    def _start_anew(self) -> None:
        self.first: Record | None = None
        self.name = ""
        self.forked_from: str | None = None
        self.spent: dict[str, Tokens] = {}
        """By the id of the reply. What a rewind undid was paid for all the same."""
        self.live: list[Segment] = []
        self.positions: dict[str, int] = {}
        """Where in `live` each turn begins."""
        self.mark: jsonl.Mark | None = None
        self._is_named_by_user = False
        self._begun_ms = 0
        self._places: dict[str, tuple[OutlinedTurn | None, float]] = {}
        self._newest: OutlinedTurn | None = None

    def catch_up(self, file: io.BufferedIOBase) -> None:
        if self.mark and not self.mark.is_in(file):
            self._start_anew()
        line = None
        for line in jsonl.lines(file, self.mark.end if self.mark else 0):
            start, end, raw = line
            if not raw.endswith(b"\n"):
                if self._newest and b'"parentUuid"' in raw:
                    self._newest.segments[-1].append(start)
            elif record := record_in(raw):
                self._take(record, start, end - start)
        if line:
            self.mark = jsonl.Mark.at(*line)
            self._follow_live_path()

    def _take(self, record: Record, start: int, size: int) -> None:
        if record.custom_title or (record.ai_title and not self._is_named_by_user):
            self.name = record.custom_title or record.ai_title
            self._is_named_by_user = bool(record.custom_title)
        # A file's first own prompt is queued, or has a snapshot made, before any copy is written.
        if (not start and record.type == "queue-operation") or (record.snapshot and not self.first):
            self._begun_ms = record.at_ms
        if not record.uuid or record.uuid in self._places:
            return
        self.first = self.first or record
        origin = self._origin_of(record)
        self.forked_from = self.forked_from or origin
        # In older versions' forks, only its age tells that a reply was copied.
        is_copy = bool(origin) or (record.type == "assistant" and 0 < record.at_ms < self._begun_ms)
        is_new_reply = self._count(record, is_copy=is_copy)
        if record.is_sidechain and not self._is_sub_agents:
            return  # The first versions kept a sub-agent's records among its parent's.
        speech = speech_in(record)
        turn = self._turn_of(record, speech)
        self._places[record.uuid] = turn, start
        if turn and (speech or _is_shown(record)):
            self._newest, turn.is_inherited = turn, turn.is_inherited or is_copy
            if is_new_reply and turn.newest_bytes > _SEGMENT_BYTES:  # No call is open here.
                turn.segments.append([])
                turn.newest_bytes = 0
            turn.segments[-1].append(start)
            turn.newest_bytes += size
            _note_ending(turn, record, speech)

    def _turn_of(self, record: Record, speech: Speech | None) -> OutlinedTurn | None:
        """A parent may be unknown, as its line was torn or too long. That undoes nothing."""
        parent, follows = self._places.get(record.follows, (self._newest, math.inf))
        is_prompt = speech and speech.begins_turn and not record.attachment
        if is_prompt and record.parent_uuid is None:
            parent = None
        if is_prompt or (parent is None and (speech or _is_shown(record))):
            return OutlinedTurn(record.uuid, parent, follows, record.at_ms)
        return parent

    def _origin_of(self, record: Record) -> str | None:
        """Give the session that a fork has copied this record from."""
        if self._is_sub_agents:
            return None
        named = record.forked_from and record.forked_from.session_id
        ids = (named, record.request_session_id, record.session_id)
        return next((each for each in ids if each and each != self._own_id), None)

    def _count(self, record: Record, *, is_copy: bool) -> bool:
        """Say whether this is the first record of a reply. Only its last has the whole count."""
        if not (record.type == "assistant" and (message := record.message)):
            return False
        is_first = (key := message.id or record.uuid) not in self.spent
        nothing = Tokens(record.at_ms // 1000, message.model, 0, 0, 0, key, is_copy)
        spent = self.spent.setdefault(key, nothing)
        if usage := message.usage:
            cached = usage.cache_read_input_tokens or 0
            fresh = (usage.input_tokens or 0) + (usage.cache_creation_input_tokens or 0)
            spent.input = max(spent.input, fresh + cached)
            spent.cached_input = max(spent.cached_input, cached)
            spent.output = max(spent.output, usage.output_tokens or 0)
        return is_first

    def _follow_live_path(self) -> None:
        path, cut_after, turn = list[Segment](), math.inf, self._newest
        while turn:
            path += [Segment(turn, n, cut_after) for n in reversed(range(len(turn.segments)))]
            cut_after, turn = turn.follows, turn.parent
        self.live = path[::-1]
        self.positions = {each.turn.id: at for at, each in enumerate(self.live) if not each.number}


@contextmanager
def outlined(path: str) -> Iterator[tuple[Outline, io.BufferedIOBase]]:
    """Give a file with its outline, which is kept, and has only the new lines added to it."""
    outline = _outline_of(path)
    with outline.lock, Path(path).open("rb") as file:
        try:
            outline.catch_up(file)
        except OSError:
            _outline_of.cache_clear()
            raise
        yield outline, file


@lru_cache(maxsize=_OUTLINES_KEPT)
def _outline_of(path: str) -> Outline:
    return Outline(path)


def _is_shown(record: Record) -> bool:
    if record.type == "user":
        return any(block.type == "tool_result" for block in record.blocks)
    return record.type == "assistant" or record.subtype == "compact_boundary"


def _note_ending(turn: OutlinedTurn, record: Record, speech: Speech | None) -> None:
    turn.ended_ms = record.at_ms or turn.ended_ms
    if status := status_after(record, speech):
        turn.status, turn.has_reply = status, turn.has_reply or not speech
        turn.error = reply_in(record)[:_LONGEST_ERROR] if status == "failed" else None
