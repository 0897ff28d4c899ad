"""A Codex home's threads as records to search and to count tokens by."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import msgspec

from pilothouse.agents import jsonl
from pilothouse.agents.codex.rollouts import files, lineage, shapes
from pilothouse.agents.codex.rollouts.history import Entry, History
from pilothouse.agents.codex.rollouts.words import Words, words_in
from pilothouse.agents.records import About, Checkpoint, Record, Text, ThreadFile, Tokens
from pilothouse.protocol import projects
from pilothouse.protocol.ids import is_copy

_CHECKPOINT_BYTES = 4 << 20
_MOST_OPEN_CALLS = 256
_SMALL_BUFFER_BYTES = 512


class _Stretch(msgspec.Struct, array_like=True):
    """The start of one file, and what is wanted from it."""

    rollout_id: str
    end: int | None = None
    has_texts: bool = True
    has_tokens: bool = True
    is_inherited: bool = False


class _Progress(msgspec.Struct):
    stretches: list[_Stretch]
    """Those that are left. The last is the thread's newest file, and is never finished."""
    history: History
    mark: jsonl.Mark | None = None
    open_calls: dict[str, Text | None] = {}
    """Calls that await their output. A patch is held back, as an event may tell it better."""


class _Naming(msgspec.Struct):
    id: str
    thread_name: str


@dataclass(frozen=True)
class CodexRecords:
    folder: Path

    def scan(self) -> Iterator[ThreadFile]:
        """A copy is searched and counted on the machine that it came from."""
        return (file for file in files.scan(str(self.folder)) if not is_copy(file.thread_id))

    def sizes(self) -> Counter[str]:
        return files.sizes(str(self.folder))

    def names(self) -> Mapping[str, str]:
        path = self.folder / "session_index.jsonl"
        try:
            status = path.stat()
            return _names(str(path), status.st_size, status.st_mtime_ns)
        except OSError:
            return {}

    def read(self, file: ThreadFile, checkpoint: bytes | None) -> Iterator[Record]:
        progress = self._resumed(file, checkpoint) if checkpoint else None
        if progress is None:
            meta = lineage.meta_of(file.path)
            yield _about(meta) if meta else About(file.modified_ns // 10**9, "unknown")
            progress = _Progress(self._stretches(file, meta), History(file.thread_id))
            if meta is None:  # App Server shows nothing of it, unless it is still being written.
                yield Checkpoint(msgspec.json.encode(progress))
                return
        while True:
            path = self._path(file, progress.stretches[0].rollout_id)
            yield from _read_stretch(path, progress, file.thread_id)
            if len(progress.stretches) == 1:
                break
            history = History(file.thread_id, total=progress.history.total)
            progress = _Progress(progress.stretches[1:], history)
        yield Checkpoint(msgspec.json.encode(progress))

    def texts(self, file: ThreadFile, places: Sequence[str]) -> list[str | None]:
        wanted: dict[str, list[tuple[int, int, str, int]]] = {}
        for number, place in enumerate(places):
            with suppress(ValueError):
                at, size, kind, rollout_id = place.split(" ")
                wanted.setdefault(rollout_id, []).append((int(at), int(size), kind, number))
        found: list[str | None] = [None] * len(places)
        for rollout_id, lines in wanted.items():
            with suppress(OSError):
                path = self._path(file, rollout_id or file.thread_id)
                with files.opened(path, _SMALL_BUFFER_BYTES) as opened:
                    for start, length, kind, number in sorted(lines):  # Unpacking goes one way.
                        opened.seek(start)
                        found[number] = _text_in(opened.read(length), kind)
        return found

    def _path(self, file: ThreadFile, rollout_id: str) -> str:
        is_own = files.name_of(file.path).rollout_id == rollout_id
        return file.path if is_own else files.find(str(self.folder), rollout_id)

    def _stretches(self, file: ThreadFile, meta: shapes.Meta | None) -> list[_Stretch]:
        home, newest = str(self.folder), files.name_of(file.path).rollout_id
        earlier = files.rollout_ids(home, file.thread_id) if newest != file.thread_id else []
        spent = [_Stretch(id_, has_texts=False) for id_ in earlier if id_ != newest]
        # A copy is read only for its total of tokens, which a fork may tell again.
        shown = [
            _Stretch(
                id_,
                base.end_byte_offset,
                has_texts=not is_copy(of),
                has_tokens=False,
                is_inherited=of != file.thread_id,
            )
            for (of, id_), base in lineage.bases(home, meta)
        ]
        return [*spent, *reversed(shown), _Stretch(newest)]

    def _resumed(self, file: ThreadFile, checkpoint: bytes) -> _Progress | None:
        with suppress(*shapes.MALFORMED, FileNotFoundError):
            progress = msgspec.json.decode(checkpoint, type=_Progress)
            is_newest = progress.stretches[-1].rollout_id == files.name_of(file.path).rollout_id
            if is_newest and progress.mark:
                with files.opened(self._path(file, progress.stretches[0].rollout_id)) as opened:
                    return progress if progress.mark.is_in(opened) else None
        return None


def _read_stretch(path: str, progress: _Progress, thread_id: str) -> Iterator[Record]:
    stretch, history = progress.stretches[0], progress.history
    origin = "" if stretch.rollout_id == thread_id else stretch.rollout_id
    offset = progress.mark.end if progress.mark else 0
    due, line = offset + _CHECKPOINT_BYTES, None
    with files.opened(path) as file:
        for line in jsonl.lines(file, offset):
            start, end, raw = line
            if stretch.end is not None and end > stretch.end:
                return
            taken = history.take(raw)
            if isinstance(taken, Entry):
                is_wanted = stretch.has_texts and not (history.is_copying and history.is_of_copy)
                words = words_in(taken.payload) if is_wanted and taken.item_id else {}
                for kind in words:
                    text = Text(
                        kind,
                        words[kind],
                        taken.turn_id,
                        taken.item_id,
                        shapes.seconds(taken.timestamp),
                        f"{start} {end - start} {kind} {origin}",
                        stretch.is_inherited or history.is_copying,
                    )
                    if (new := _once(text, taken.payload, progress.open_calls)) and new.text:
                        yield new
            elif taken and (stretch.has_tokens if isinstance(taken, Tokens) else stretch.has_texts):
                yield taken
            if end >= due:
                progress.mark, due = jsonl.Mark.at(*line), end + _CHECKPOINT_BYTES
                yield Checkpoint(msgspec.json.encode(progress))
    if line:
        progress.mark = jsonl.Mark.at(*line)


def _once(text: Text, payload: object, open_calls: dict[str, Text | None]) -> Text | None:
    """A legacy file may tell of one patch three times: as a call, an event and an output."""
    call_id = text.item_id
    if not isinstance(payload, shapes.Response):
        open_calls.pop(call_id, None)
        return text
    if text.kind == "output":  # That of any other tool is not searched.
        return (open_calls.pop(call_id) or text) if call_id in open_calls else None
    if len(open_calls) >= _MOST_OPEN_CALLS:
        del open_calls[next(iter(open_calls))]
    open_calls[call_id] = text if text.kind == "file" else None
    return None if text.kind == "file" else text


def _text_in(raw: bytes, kind: str) -> str | None:
    try:
        words: Words = words_in(shapes.LEGACY.decode(raw).payload)
    except shapes.MALFORMED:
        return None
    return next((text for each, text in words.items() if each == kind), None)


def _about(meta: shapes.Meta) -> About:
    parent_id, source = meta.parent_thread_id, meta.source
    match source:
        case {"subagent": {"thread_spawn": {"parent_thread_id": str(spawner_id)}}}:
            parent_id, source = parent_id or spawner_id, "subAgent"
        case {"subagent": _}:
            source = "subAgent"
        case {"custom": str(name)}:
            source = name
        case "mcp":
            source = "appServer"
    project = projects.of_remote(meta.git.repository_url or "") if meta.git else None
    return About(
        created_at=shapes.seconds(meta.timestamp),
        source=source if isinstance(source, str) else "unknown",
        cwd=meta.cwd,
        model_provider=meta.model_provider,
        git_branch=meta.git.branch if meta.git else None,
        parent_id=parent_id,
        forked_from_id=meta.forked_from_id,
        project=project,
    )


@lru_cache(maxsize=8)
def _names(path: str, _size: int, _modified_ns: int) -> Mapping[str, str]:
    decoder, names = msgspec.json.Decoder(_Naming), {}
    with files.opened(path) as file:
        for _, _, raw in jsonl.lines(file, 0):
            with suppress(*shapes.MALFORMED):
                naming = decoder.decode(raw)
                names[naming.id] = naming.thread_name
    return {thread_id: name for thread_id, name in names.items() if name}
