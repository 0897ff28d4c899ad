"""What a node's search is asked, and what it found, made safe to pass on."""

from msgspec.structs import replace

from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.catalog import Row, catalog_of
from pilothouse.protocol.node_catalog import WORDS
from pilothouse.protocol.node_search import NodeHit, NodeProgress, Result
from pilothouse.protocol.search import Folded, Hit, IndexProgress
from pilothouse.search.query import parse
from pilothouse.text import one_line

_STOPPED = "That machine has stopped indexing. Its disk may be full; see Pilothouse's log there."


def row(sent: Result, listed: Row, *, with_chats: bool) -> Row:
    hits = list(map(hit, sent.hits))
    folded = [
        Folded(
            one_line(each.thread_id),
            _words(each.name),
            _words(each.session_key) if with_chats else None,
        )
        for each in sent.folded
    ]
    return replace(
        listed,
        catalog_id=catalog_of(listed.source_home_id),
        archived=sent.archived,
        score=sent.score,
        matches=sent.matches,
        hits=hits,
        snippet=hits[0].snippet if hits else None,
        folded=folded,
        model=_words(sent.model),
    )


def hit(sent: NodeHit) -> Hit:
    return Hit(
        one_line(sent.item_id),
        sent.kind,
        one_line(sent.snippet),
        _words(sent.turn_id),
        _words(sent.thread_id),
        list(filter(None, map(one_line, sent.words))),
    )


def progress(sent: NodeProgress | None) -> IndexProgress | None:
    if sent is None:
        return None
    return IndexProgress(min(sent.done, sent.total), sent.total, _STOPPED if sent.stopped else None)


def exact_text(typed: str) -> str:
    """Give the one text that a query asks for, which is all that an older node can look for."""
    query = parse(typed)
    is_plain = not (query.kinds or query.narrows_sessions)
    if is_plain and len(query.phrases) == 1 and len(query.phrases[0].text) <= WORDS:
        return query.phrases[0].text
    raise RefusedError(
        Reason.NODE_OUTDATED,
        "It runs an older Pilothouse, which finds only one word or one quoted phrase, with no "
        "filters. Search for that, or upgrade Pilothouse there.",
    )


def _words(text: str | None) -> str | None:
    return one_line(text or "") or None
