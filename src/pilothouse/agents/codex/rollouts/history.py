"""Which turn and item each line of a rollout belongs to, under the ids that App Server gives."""

import re

import msgspec

from pilothouse.agents.codex.rollouts import calls, shapes
from pilothouse.agents.codex.rollouts.shapes import Line, Meta, Payload, Response, Usage
from pilothouse.agents.records import Tokens, Undone
from pilothouse.protocol.ids import is_copy

_COPY_SECONDS = 2  # A fork stamps the lines that it copies with the time of the copy.
_TIME_IN_ID = slice(13)
_HOOK_PROMPT = re.compile(rb'"text": ?"<hook_prompt ')
_NEVER_SHOWN = re.compile(rb'"type": ?"(message|compacted|task_complete)"')
_MESSAGE = re.compile(rb'"payload": ?\{"type": ?"(user|agent)_message"')


class Entry(msgspec.Struct, gc=False):
    """A line of an item or, with no `item_id`, about a turn. With no `payload`, it is too long."""

    turn_id: str
    item_id: str
    payload: Payload | None
    timestamp: str = ""


class _Turn(msgspec.Struct, array_like=True):
    id: str
    is_explicit: bool
    """The first versions recorded no turns, so there each prompt begins one."""
    items: int = 0


class History(msgspec.Struct):
    """It takes lines in order, and can be stored between any two."""

    thread_id: str
    is_paginated: bool = False
    first_ordinal: int = 0
    is_copying: bool = False
    """The lines so far are those that a fork copied from its source."""
    is_of_copy: bool = False
    """That source came from another machine, which has those lines too."""
    created_at: int = 0
    records: int = 0
    turns: list[_Turn] = []
    is_in_turn: bool = False
    numbered: int = 0
    thought_id: str | None = None
    model: str = ""
    total: Usage | None = None
    has_usage_records: bool = False

    def take(self, raw: bytes) -> Entry | Tokens | Undone | None:
        try:
            line = (shapes.PAGINATED if self.is_paginated else shapes.LEGACY).decode(raw)
        except shapes.MALFORMED:
            return None if raw.endswith(b"\n") else self._too_long(raw)
        self.records += 1
        payload = line.payload
        if isinstance(payload, Response):
            return self._response(payload, line, raw)
        if isinstance(payload, shapes.ItemDone):
            is_shown = line.ordinal >= self.first_ordinal
            return self._item(line, payload.item.id, payload.turn_id) if is_shown else None
        if isinstance(payload, (shapes.TokenCount, shapes.UsageRecord)):
            return self._tokens(line, payload)
        if isinstance(payload, (shapes.Prompt, shapes.Reply, shapes.Thought, shapes.Work)):
            return self._legacy_item(line)
        return self._frame(line)

    def _response(self, response: Response, line: Line, raw: bytes) -> Entry | None:
        """App Server shows none of these but a hook's prompt, so they take no number."""
        if response.type in calls.CALLS or response.type in calls.OUTPUTS:
            if self.turns and (call_id := response.call_id or response.id):
                return Entry(self.turns[-1].id, call_id, response, line.timestamp)
        elif response.type == "ghost_snapshot":
            self.records -= 1  # Codex drops these as it loads a file.
        elif response.role == "user" and _HOOK_PROMPT.search(raw):
            return self._item(line, response.id or f"hook-{self.records}")
        return None

    def _legacy_item(self, line: Line) -> Entry | None:
        match payload := line.payload:
            case shapes.Reply() if payload.message:
                return self._item(line)
            case shapes.Prompt():
                if self.is_in_turn and not self.turns[-1].is_explicit and self.turns[-1].items:
                    self.is_in_turn = False
                return self._item(line)
            case shapes.Thought() if payload.text:
                if self.is_in_turn and self.thought_id:
                    return Entry(self.turns[-1].id, self.thought_id, payload)
                entry = self._item(line)
                self.thought_id = entry.item_id
                return entry
            case shapes.Work():
                item_id = payload.call_id or payload.event_id or payload.item_id
                return self._item(line, item_id, payload.turn_id)
        return None

    def _frame(self, line: Line) -> Entry | Undone | None:
        """Take a line that is about a turn or the thread."""
        match payload := line.payload:
            case shapes.Context():
                self.model = payload.model
            case shapes.Started(turn_id=str(turn_id)):
                return Entry(self._begin(line, turn_id).id, "", payload)
            case shapes.Completed() | shapes.Aborted() if self.turns:
                return self._end(payload)
            case shapes.Compaction() if not self.is_in_turn:
                return Entry(self._begin(line).id, "", payload)
            case shapes.RolledBack():
                return self._roll_back(payload.num_turns)
            case Meta():
                self._meta(payload, line)
        return None

    def _meta(self, meta: Meta, line: Line) -> None:
        self.is_of_copy |= is_copy(meta.id) or is_copy(meta.forked_from_id or "")
        if self.records == 1:
            self.created_at = shapes.seconds(line.timestamp)
            self.is_paginated = meta.history_mode == "paginated"
            self.first_ordinal = meta.subagent_history_start_ordinal or 0
            self.is_copying = bool(meta.forked_from_id and not meta.history_base)
        elif not self.turns and not self.is_paginated and meta.id != self.thread_id:
            self.is_copying = True

    def _begin(self, line: Line, turn_id: str | None = None) -> _Turn:
        if self.is_copying:
            if turn_id and turn_id[14:15] == self.thread_id[14:15] == "7":  # The UUID's version.
                is_older = turn_id[_TIME_IN_ID] < self.thread_id[_TIME_IN_ID]
                self.is_copying = is_older or (self.is_of_copy and _is_ahead(turn_id, line))
            else:
                self.is_copying = shapes.seconds(line.timestamp) < self.created_at + _COPY_SECONDS
        if self.is_paginated:
            self.turns.clear()  # It is never rolled back in place.
        self.turns.append(_Turn(turn_id or f"rollout-{self.records - 1}", turn_id is not None))
        self.is_in_turn, self.thought_id, self.has_usage_records = True, None, False
        return self.turns[-1]

    def _end(self, ending: shapes.Completed | shapes.Aborted) -> Entry | None:
        turn = self._turn_named(ending.turn_id)
        if turn is None and not self.is_in_turn:
            return None
        turn = turn or self.turns[-1]
        if turn is self.turns[-1] and isinstance(ending, shapes.Completed):
            self.is_in_turn = False
        return Entry(turn.id, "", ending)

    def _item(self, line: Line, item_id: str | None = None, turn_id: str | None = None) -> Entry:
        if self.is_paginated and turn_id and item_id:
            return Entry(turn_id, item_id, line.payload, line.timestamp)
        turn = self._turn_named(turn_id)
        if turn is None:
            turn = self.turns[-1] if self.is_in_turn else self._begin(line)
        if turn is self.turns[-1]:
            self.thought_id = None
        turn.items += 1
        if not item_id:
            self.numbered += 1
            item_id = f"item-{self.numbered}"
        return Entry(turn.id, item_id, line.payload, line.timestamp)

    def _turn_named(self, turn_id: str | None) -> _Turn | None:
        """A sub-agent may end after its turn."""
        if turn_id:
            for turn in reversed(self.turns):
                if turn.id == turn_id:
                    return turn
        return None

    def _roll_back(self, count: int) -> Undone:
        kept = max(len(self.turns) - count, 0)
        undone, self.turns = self.turns[kept:], self.turns[:kept]
        self.is_in_turn, self.numbered = False, sum(turn.items for turn in self.turns)
        return Undone([turn.id for turn in undone])

    def _tokens(self, line: Line, count: shapes.TokenCount | shapes.UsageRecord) -> Tokens | None:
        if isinstance(count, shapes.UsageRecord):
            usage, self.has_usage_records = count.usage, True
        elif count.info and count.info.total_token_usage != self.total:
            usage, self.total = count.info.last_token_usage, count.info.total_token_usage
            if self.has_usage_records:  # One of those has told of this call.
                return None
        else:
            return None
        if self.is_copying or not (usage.input_tokens or usage.output_tokens):
            return None
        counts = usage.input_tokens, usage.cached_input_tokens, usage.output_tokens
        return Tokens(shapes.seconds(line.timestamp), self.model, *counts)

    def _too_long(self, head: bytes) -> Entry | None:
        """A message still takes its number, or all later items would have the wrong ids."""
        self.records += 1
        if b'"event_msg"' in head and (found := _MESSAGE.search(head)):
            message = shapes.Prompt("") if found[1] == b"user" else shapes.Reply("?")
            if entry := self._legacy_item(Line(message)):
                return Entry(entry.turn_id, entry.item_id, None)
        is_missed = self.turns and not _NEVER_SHOWN.search(head)
        return Entry(self.turns[-1].id, "", None) if is_missed else None


def _is_ahead(turn_id: str, line: Line) -> bool:
    """A turn that began after its line was written ran on a machine whose clock is ahead."""
    next_second = f"{1000 * (shapes.seconds(line.timestamp) + 1):012x}"
    return turn_id[_TIME_IN_ID].replace("-", "") >= next_second
