"""The shapes of search results and of token counts."""

from typing import Literal, TypeAlias

from pilothouse.protocol.shape import Shape

HitKind: TypeAlias = Literal["title", "prompt", "reply", "plan", "command", "output", "file"]
Grouping: TypeAlias = Literal["day", "project", "model", "host", "session"]

LONGEST_QUERY = 2000
MOST_MATCHES = 1000


class Hit(Shape):
    """An item that matches. A title is in no item, so its `item_id` is empty."""

    item_id: str
    kind: HitKind
    snippet: str
    turn_id: str | None = None
    thread_id: str | None = None
    """That of the sub-agent which has it, if it is not the row's own thread."""
    words: list[str] = []
    """What matched, as the item spells it."""


class Folded(Shape):
    """A fork that matches only in the history that it shares with a result."""

    thread_id: str
    name: str | None = None
    session_key: str | None = None


class IndexProgress(Shape):
    """How many threads the index has. With a `fault`, it has stopped short of the rest."""

    done: int
    total: int
    fault: str | None = None


class TokenGroup(Shape):
    """`input` includes the cached part."""

    key: str
    label: str
    input: int
    cached_input: int
    output: int


class TokenReport(Shape):
    groups: list[TokenGroup]
    notices: list[str] = []
    """Each says which host is missing from the counts, or is still being indexed."""
