"""Claude Code's sessions as records to search and to count tokens by."""

import io
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import msgspec

from pilothouse.agents import jsonl
from pilothouse.agents.claude import calls, files, shapes, summaries
from pilothouse.agents.claude.items import is_models, item_id
from pilothouse.agents.claude.outline import Outline, outlined
from pilothouse.agents.claude.speech import speech_in
from pilothouse.agents.records import About, Checkpoint, Named, Record, Text, ThreadFile, Tokens
from pilothouse.protocol.search import HitKind

_CHECKPOINT_LINES = 2000
_MOST_OPEN_CALLS = 256


class _Progress(msgspec.Struct):
    mark: jsonl.Mark | None = None
    turn_id: str | None = None
    segment: int = 0
    lines: int = 0
    """How many of that segment's were read."""
    replies: int = 0
    open_calls: dict[str, str] = {}
    """The tool of each call whose result is searched."""

    def fits(self, outline: Outline, file: io.BufferedIOBase) -> bool:
        """After a rewind, the turn that was read last is no longer on the live path."""
        is_live = self.turn_id in outline.positions
        return is_live and self.mark is not None and self.mark.is_in(file)


@dataclass(frozen=True)
class ClaudeRecords:
    folder: Path

    def scan(self) -> Iterator[ThreadFile]:
        return iter(files.scan(self.folder, with_sub_agents=True).values())

    def sizes(self) -> Counter[str]:
        return Counter({file.thread_id: file.size for file in self.scan()})

    def names(self) -> None:
        return None

    def read(self, file: ThreadFile, checkpoint: bytes | None) -> Iterator[Record]:
        progress = msgspec.json.decode(checkpoint or b"{}", type=_Progress)
        with outlined(file.path) as (outline, opened):
            if not progress.fits(outline, opened):
                progress = _Progress()
                yield _about(file, outline)
            progress.mark = outline.mark
            yield Named(outline.name or None)
            yield from _tokens(outline, progress)
            yield from _texts(outline, opened, progress)
        yield Checkpoint(msgspec.json.encode(progress))

    def texts(self, file: ThreadFile, places: Sequence[str]) -> list[str | None]:
        def text_at(place: str) -> str | None:
            start, kind, wanted = place.split(" ", 2)
            record = shapes.record_in(jsonl.line_at(opened, int(start))) or shapes.Record()
            asked = {wanted: calls.PLANNER if kind == "plan" else calls.SHELLS[0]}
            found = (each for each in _words_in(record, asked) if each[:2] == (wanted, kind))
            return next((text for _, _, text in found), None)

        with suppress(OSError, ValueError), Path(file.path).open("rb") as opened:
            return list(map(text_at, places))
        return [None] * len(places)


def _about(file: ThreadFile, outline: Outline) -> About:
    first, is_sub_agent = outline.first or shapes.Record(), files.is_sub_agents(file.path)
    return About(
        created_at=first.at_ms // 1000 or file.modified_ns // 10**9,
        source="subAgent" if is_sub_agent else summaries.source_of(first),
        cwd=first.cwd or None,
        model_provider=summaries.PROVIDER,
        git_branch=summaries.branch_in(first),
        parent_id=(first.session_id or None) if is_sub_agent else None,
        forked_from_id=outline.forked_from,
    )


def _tokens(outline: Outline, progress: _Progress) -> Iterator[Tokens]:
    """The last reply that was read before is given again, as it may have grown since."""
    for spent in islice(outline.spent.values(), max(progress.replies - 1, 0), None):
        if spent.input or spent.output:
            yield msgspec.structs.replace(spent)
    progress.replies = len(outline.spent)


def _texts(outline: Outline, file: io.BufferedIOBase, progress: _Progress) -> Iterator[Record]:
    first = outline.positions[progress.turn_id] + progress.segment if progress.turn_id else 0
    skipped, unsaved = progress.lines, 0
    for turn, number, cut_after in outline.live[first:]:
        starts = turn.segments[number]
        for start in (each for each in starts[skipped:] if each <= cut_after):
            record = shapes.record_in(jsonl.line_at(file, start)) or shapes.Record()
            for id_, kind, text in _words_in(record, progress.open_calls):
                if text.strip():
                    at, place = record.at_ms // 1000, f"{start} {kind} {id_}"
                    yield Text(kind, text, turn.id, id_, at, place, turn.is_inherited)
        progress.turn_id, progress.segment, progress.lines = turn.id, number, len(starts)
        skipped, unsaved = 0, unsaved + len(starts)
        if unsaved > _CHECKPOINT_LINES:
            unsaved = 0
            yield Checkpoint(msgspec.json.encode(progress))


def _words_in(
    record: shapes.Record, open_calls: dict[str, str]
) -> Iterator[tuple[str, HitKind, str]]:
    """Give each text with the id of the item that shows it."""
    if speech := speech_in(record):
        if speech.kind in ("prompt", "slash"):  # Of a slash command, only what follows its name.
            typed = speech.text if speech.kind == "prompt" else speech.text.partition(" ")[2]
            yield record.uuid, "prompt", typed
        elif speech.kind == "shell":
            yield record.uuid, "command", speech.text
        return
    for number, block in enumerate(record.blocks):
        if tool := open_calls.pop(block.tool_use_id, None):
            call = calls.Call(shapes.Block(), block, record)
            if tool == calls.PLANNER:
                yield block.tool_use_id, "plan", call.plan
            else:
                output = calls.exit_code_and_output(calls.text_of(call.content))[1]
                yield block.tool_use_id, "output", output
        elif is_models(record):
            yield from _of_reply(item_id(record, number, block), block, open_calls)


def _of_reply(
    id_: str, block: shapes.Block, open_calls: dict[str, str]
) -> Iterator[tuple[str, HitKind, str]]:
    call = calls.Call(block)
    if block.type != "tool_use":
        yield id_, "reply", block.text
    elif block.name in calls.EDITORS:
        yield id_, "file", f"{(change := call.change()).path}\n{change.diff}"
    elif block.name == calls.PLANNER and call.plan:
        yield id_, "plan", call.plan
    elif block.name in (*calls.SHELLS, calls.PLANNER):
        if len(open_calls) >= _MOST_OPEN_CALLS:
            del open_calls[next(iter(open_calls))]
        open_calls[id_] = block.name
        yield id_, "command", str(call.given.get("command") or "")
