"""What the index answers with."""

from typing import NamedTuple

from pilothouse.protocol.search import Hit
from pilothouse.search.ledger import IndexedThread


class Result(NamedTuple):
    thread: IndexedThread
    active_at: int
    score: float
    matches: int
    hits: list[Hit]
    folded: list[IndexedThread]


class Page(NamedTuple):
    results: list[Result]
    has_more: bool
    notice: str | None = None


class TokenRow(NamedTuple):
    """What one model took in one thread, in the quarter of an hour that begins `at`."""

    thread: IndexedThread
    session: IndexedThread
    at: int
    model: str
    input: int
    cached_input: int
    output: int
