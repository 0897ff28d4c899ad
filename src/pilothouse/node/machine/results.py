"""Fitting a search's results to the link, since one odd field would fail a whole answer."""

from collections.abc import Iterable
from contextlib import suppress

import msgspec

from pilothouse.protocol.catalog import Row
from pilothouse.protocol.node_catalog import LONG, WORDS, NodeRow
from pilothouse.protocol.node_search import (
    MOST_FOLDED,
    MOST_HITS,
    MOST_WORDS,
    NodeFolded,
    NodeHit,
    NodeProgress,
    Result,
)
from pilothouse.protocol.search import Hit, IndexProgress


def result(row: Row, sent: NodeRow) -> Result:
    folded = [
        NodeFolded(each.thread_id, each.name and each.name[:WORDS], each.session_key)
        for each in row.folded[:MOST_FOLDED]
    ]
    model = row.model and row.model[:WORDS]
    best = hits(row.hits[:MOST_HITS])
    return Result(sent, row.archived, row.score, row.matches, best, folded, model)


def hits(found: Iterable[Hit]) -> list[NodeHit]:
    """One whose ids are too long could not be opened, and is left out."""
    fitting = []
    for hit in found:
        words = [word for word in hit.words if len(word) <= WORDS][:MOST_WORDS]
        short = msgspec.structs.replace(hit, snippet=hit.snippet[:LONG], words=words)
        with suppress(msgspec.ValidationError):
            fitting.append(msgspec.convert(msgspec.to_builtins(short), NodeHit))
    return fitting


def progress(index: IndexProgress | None) -> NodeProgress | None:
    return NodeProgress(index.done, index.total, bool(index.fault)) if index else None
