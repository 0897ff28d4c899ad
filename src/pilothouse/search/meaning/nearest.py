"""The sessions whose texts are nearest to a query, of those that do not have its words."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from pilothouse.agents.records import Records
from pilothouse.protocol.search import Hit
from pilothouse.search import ranking, schema, words
from pilothouse.search.ledger import IndexedThread
from pilothouse.search.matching import Matcher
from pilothouse.search.meaning.embedding import sources_of
from pilothouse.search.meaning.messages import Additions
from pilothouse.search.meaning.model import Model
from pilothouse.search.meaning.precision import wants_meaning
from pilothouse.search.meaning.vectors import Body, Source, Vectors, key_of, version_of
from pilothouse.search.query import Query
from pilothouse.search.results import Result
from pilothouse.search.snapshot import Session, Snapshot

_MOST_ADDED = 10
_LEAST_SIMILARITY = 0.3
_WEIGHT = 0.01  # So that any match by words, on any host, scores more.
_POINTER = msgspec.msgpack.Decoder(schema.Pointer)


class _Embedded(NamedTuple):
    stamp: int
    body: Body
    lengths: NDArray[np.float32]


class _Near(NamedTuple):
    similarity: float
    thread: IndexedThread
    source: Source


class Nearest:
    """It keeps the vectors in memory, and reads again only those that have changed."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._embedded: dict[str, _Embedded] = {}
        self._versions: dict[str, str | None] = {}

    def refresh(self, vectors: Vectors) -> None:
        heads = {
            k: head for k, head in vectors.heads().items() if head.model == self._model.identity
        }
        self._versions = {key: head.version for key, head in heads.items()}
        had, self._embedded = self._embedded, {}
        for key, head in heads.items():
            if key in had and had[key].stamp == head.stamp:
                self._embedded[key] = had[key]
            elif (body := vectors.body(key)).sources:
                matrix = np.frombuffer(body.vectors, np.int8).reshape(len(body.sources), -1)
                lengths = np.linalg.norm(matrix.astype(np.float32), axis=1)
                self._embedded[key] = _Embedded(head.stamp, body, lengths)

    def additions(
        self, snapshot: Snapshot, homes: Mapping[str, Records], query: Query
    ) -> Additions:
        by_words = list(ranking.ranked(snapshot, Matcher(snapshot.searcher, query), query))
        matched = {session for each in by_words for session in (each.session, *each.folded)}
        near: dict[Session, _Near] = {}
        if wants_meaning(query, has_matches=bool(by_words)):
            threads = [
                snapshot.threads[number]
                for number, session in snapshot.sessions.items()
                if session not in matched and ranking.passes_filters(query, session)
            ]
            near = self._best_of_each(snapshot, self._near(threads, query))
        results = [
            Result(s.thread, s.active_at, near[s].similarity * _WEIGHT, 0, [hit], folded)
            for s, folded in list(_folded(near, matched).items())[:_MOST_ADDED]
            if (hit := _hit(s, near[s], homes))
        ]
        done = sum(bool(self._versions.get(key_of(thread))) for thread in snapshot.threads.values())
        return Additions(len(by_words), results, done, len(snapshot.threads))

    def _best_of_each(self, snapshot: Snapshot, texts: Iterable[_Near]) -> dict[Session, _Near]:
        """A thread that has changed since it was embedded may have lost the text."""
        best: dict[Session, _Near] = {}
        for each in texts:
            thread, session = each.thread, snapshot.sessions[each.thread.number]
            if session not in best and (
                self._versions[key_of(thread)] == version_of(thread)
                or each.source in sources_of(thread, snapshot)
            ):
                best[session] = each
        return best

    def _near(self, threads: list[IndexedThread], query: Query) -> Iterator[_Near]:
        """Give the texts that are near enough, nearest first."""
        known = [(each, found) for each in threads if (found := self._embedded.get(key_of(each)))]
        if not known:
            return
        typed = " ".join(phrase.text for phrase in query.phrases)
        asked = np.frombuffer(self._model.embed(typed), np.int8).astype(np.float32)
        joined = b"".join(found.body.vectors for _, found in known)
        matrix = np.frombuffer(joined, np.int8).reshape(-1, len(asked))
        lengths = np.concatenate([found.lengths for _, found in known]) * np.linalg.norm(asked)
        similarities = np.einsum("ij,j->i", matrix, asked) / lengths
        starts = np.cumsum([0, *(len(found.lengths) for _, found in known)])
        rows = np.flatnonzero(similarities >= _LEAST_SIMILARITY)
        rows = rows[np.argsort(-similarities[rows], kind="stable")]
        for row, owner in zip(rows, np.searchsorted(starts, rows, "right") - 1, strict=True):
            thread, found = known[owner]
            source = found.body.sources[row - starts[owner]]
            if not query.kinds or _POINTER.decode(source.pointer).kind in query.kinds:
                yield _Near(float(similarities[row]), thread, source)


def _folded(
    near: Mapping[Session, _Near], matched: Collection[Session]
) -> dict[Session, list[IndexedThread]]:
    """A fork that is nearest in what it inherited gives way to the oldest match of its family."""
    heads = {
        session: next(kin for kin in session.family if kin in near or kin in matched)
        if each.source.is_inherited
        else session
        for session, each in near.items()
    }
    folded: dict[Session, list[IndexedThread]] = {s: [] for s, head in heads.items() if head is s}
    for session, head in heads.items():
        if head is not session and head in folded:
            folded[head].append(session.thread)
    return folded


def _hit(session: Session, near: _Near, homes: Mapping[str, Records]) -> Hit | None:
    thread, pointer, text = near.thread, _POINTER.decode(near.source.pointer), near.source.name
    if pointer.place:
        with suppress(OSError, KeyError):  # It has just gone, or its home has.
            (text,) = homes[thread.home_id].texts(thread.file, [pointer.place])
    if not text:
        return None
    sub_agent = None if thread is session.thread else thread.thread_id
    snippet = words.excerpt(text, []).snippet
    return Hit(pointer.item_id, pointer.kind, snippet, pointer.turn_id or None, sub_agent)
