"""Bringing the vectors into line with the full-text index, which knows where each text is."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

import msgspec
import tantivy

from pilothouse.agents.records import Records
from pilothouse.search import schema
from pilothouse.search.ledger import IndexedThread
from pilothouse.search.matching import Matcher
from pilothouse.search.meaning.model import Model
from pilothouse.search.meaning.precision import KINDS
from pilothouse.search.meaning.vectors import Head, Source, Vectors, key_of, version_of
from pilothouse.search.query import Query
from pilothouse.search.snapshot import Snapshot

_SHORTEST_BYTES = 12  # "Yes, go on" is near to every vague query, and tells of nothing.
_READ_AT_ONCE = 64


class Embedder:
    def __init__(self, snapshot: Snapshot, vectors: Vectors, homes: Mapping[str, Records]) -> None:
        self._vectors = vectors
        self._homes = homes
        self._snapshot = snapshot
        self._threads = {key_of(each): each for each in snapshot.threads.values()}

    def work(self, load: Callable[[], Model], seconds: float) -> bool:
        """Embed the newest of what is left, and say whether that was all."""
        heads = self._vectors.heads()
        self._forget(heads)  # First, since it must be done even if the model is broken.
        model, deadline = load(), time.monotonic() + seconds
        left = [
            thread
            for key, thread in self._threads.items()
            if key not in heads or heads[key][1:] != (model.identity, version_of(thread))
        ]
        left.sort(key=lambda thread: thread.active_at)
        while left and self._embed(left[-1], heads.get(key_of(left[-1])), model, deadline):
            left.pop()
            if time.monotonic() > deadline:
                break
        self._vectors.commit()
        return not left

    def _forget(self, heads: Mapping[str, Head]) -> None:
        for key, head in heads.items():
            if (thread := self._threads.get(key)) is None:
                self._vectors.remove(key)
            elif head.version != version_of(thread):
                had, wanted = (
                    self._vectors.body(key).by_source(),
                    sources_of(thread, self._snapshot),
                )
                if len(kept := {s: had[s] for s in had if s in wanted}) < len(had):
                    self._vectors.put(key, head.model, None, kept)
        self._vectors.commit()

    def _embed(
        self, thread: IndexedThread, head: Head | None, model: Model, deadline: float
    ) -> bool:
        key = key_of(thread)
        made = self._vectors.body(key).by_source() if head and head.model == model.identity else {}
        wanted = sources_of(thread, self._snapshot)
        lacking = {source: place for source, place in wanted.items() if source not in made}
        for source, text in self._texts(thread, lacking):
            if text and len(text.encode(errors="replace")) >= _SHORTEST_BYTES:
                made[source] = model.embed(text)
                if time.monotonic() > deadline:
                    self._vectors.put(key, model.identity, None, made)
                    return False
        self._vectors.put(key, model.identity, version_of(thread), made)
        return True

    def _texts(
        self, thread: IndexedThread, places: Mapping[Source, str]
    ) -> Iterator[tuple[Source, str | None]]:
        """If its file has just gone or moved, the thread will soon have another version."""
        yield from ((source, source.name) for source in places if source.name)
        in_file = [source for source, place in places.items() if place]
        for start in range(0, len(in_file), _READ_AT_ONCE):
            batch = in_file[start : start + _READ_AT_ONCE]
            with suppress(OSError, KeyError):
                texts = self._homes[thread.home_id].texts(thread.file, [places[s] for s in batch])
                yield from zip(batch, texts, strict=True)


def sources_of(thread: IndexedThread, snapshot: Snapshot) -> dict[Source, str]:
    """Give the places of the title, the prompts and each turn's last reply."""
    matcher = Matcher(snapshot.searcher, Query(kinds=KINDS))
    everything, slots = tantivy.Query.all_query(), schema.slots_of(thread.number)
    chosen: dict[object, tuple[Source, str]] = {}
    for found in matcher.in_order(everything, thread.texts + 1, slots):
        pointer = matcher.pointer(found)
        name = thread.name if pointer.kind == "title" else None
        source = Source(msgspec.msgpack.encode(pointer), bool(found.slot % 2), name)
        chosen[pointer.turn_id if pointer.kind == "reply" else source] = source, pointer.place
    return dict(chosen.values())
