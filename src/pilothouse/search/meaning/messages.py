"""What passes between a host and the processes that run its model."""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from pilothouse.agents.records import Records
from pilothouse.search.query import Query
from pilothouse.search.results import Result


class Embed(NamedTuple):
    """Work for a moment. The answer is whether all is done."""

    homes: Mapping[str, Records]


class Find(NamedTuple):
    """The answer is `Additions`."""

    homes: Mapping[str, Records]
    query: Query


class Additions(NamedTuple):
    position: int
    """So many results match by words, and these follow them."""
    results: list[Result]
    embedded_threads: int
    threads: int


class Failure(NamedTuple):
    """The answer to any request that could not be met."""

    cause: str


Request: TypeAlias = Embed | Find
Answer: TypeAlias = bool | Additions | Failure
LENGTH_BYTES = 4
"""An answer is a pickle, after its length."""
