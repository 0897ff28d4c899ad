"""A host's token counts, as they cross a node's link. The limits are checked at both ends."""

from typing import Annotated

from msgspec import Meta

from pilothouse.protocol.node_catalog import Long, Seconds, Words
from pilothouse.protocol.node_search import Number
from pilothouse.protocol.shape import Id, Shape

MOST_COUNTS = 100_000


class Period(Shape):
    since: Seconds
    until: Seconds


class CountedSession(Shape):
    thread_id: Id
    title: Words | None = None
    cwd: Long | None = None
    project_id: Id | None = None
    project_label: Words = ""
    session_key: Id | None = None
    source_home_id: Id | None = None


class Count(Shape, array_like=True):
    """What a model took in a thread in a quarter of an hour, which is one day in any time zone."""

    thread_id: Id
    session_id: Id
    at: Annotated[int, Meta(ge=0, le=10**11)]
    model: Words
    input: Number
    cached_input: Number
    output: Number


class Counts(Shape):
    sessions: Annotated[list[CountedSession], Meta(max_length=MOST_COUNTS)]
    counts: Annotated[list[Count], Meta(max_length=MOST_COUNTS)]
    indexing: bool = False
    stopped: bool = False
    """Its index is incomplete, and does not grow."""
    lacks_oldest: bool = False
    """There were too many to send."""
    failed_homes: Annotated[list[Words], Meta(max_length=100)] = []
