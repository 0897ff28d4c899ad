"""What crosses a node's link for a search. The limits are checked at both ends."""

from typing import Annotated, TypeAlias

from msgspec import Meta

from pilothouse.protocol.catalog import HomeStatus
from pilothouse.protocol.node_catalog import Long, NodeRow, Words
from pilothouse.protocol.search import LONGEST_QUERY, MOST_MATCHES, HitKind
from pilothouse.protocol.shape import Id, Shape

MOST_HITS = 10
MOST_WORDS = 50
MOST_FOLDED = 100

Query: TypeAlias = Annotated[str, Meta(max_length=LONGEST_QUERY)]
Number: TypeAlias = Annotated[int, Meta(ge=0, le=10**12)]


class FindParams(Shape):
    query: Query
    limit: Annotated[int, Meta(ge=1, le=100)]
    cursor: Long | None = None
    for_agent: bool = False
    tagged: frozenset[Id] = frozenset()


class MatchesParams(Shape):
    thread_id: Id
    query: Query
    source_home_id: Id | None = None


class NodeHit(Shape):
    item_id: Annotated[str, Meta(max_length=256)]
    kind: HitKind
    snippet: Long
    turn_id: Id | None = None
    thread_id: Id | None = None
    words: Annotated[list[Words], Meta(max_length=MOST_WORDS)] = []


class NodeFolded(Shape):
    thread_id: Id
    name: Words | None = None
    session_key: Id | None = None


class NodeProgress(Shape):
    done: Number
    total: Number
    stopped: bool = False
    """The fault itself may name a path, so it stays in the node's log."""


class Result(Shape):
    row: NodeRow
    archived: bool = False
    score: Annotated[float, Meta(ge=0, le=1)] | None = None
    matches: Number = 0
    hits: Annotated[list[NodeHit], Meta(max_length=MOST_HITS)] = []
    folded: Annotated[list[NodeFolded], Meta(max_length=MOST_FOLDED)] = []
    model: Words | None = None


class Results(Shape):
    results: Annotated[list[Result], Meta(max_length=100)]
    next_cursor: Long | None = None
    indexing: bool = False
    progress: NodeProgress | None = None
    homes: Annotated[list[HomeStatus], Meta(max_length=100)] = []
    notice: Words | None = None


class Matches(Shape):
    hits: Annotated[list[NodeHit], Meta(max_length=MOST_MATCHES)]
