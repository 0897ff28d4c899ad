"""The shapes of one prompt that is tried several ways. Times are epoch milliseconds."""

from typing import Literal, TypeAlias

from pilothouse.protocol.changes import Changes
from pilothouse.protocol.overview import State
from pilothouse.protocol.requests import Approval, Question
from pilothouse.protocol.shape import Id, Shape

FEWEST_WAYS, MOST_WAYS = 2, 5
LONGEST_TEXT = 50_000  # Bytes of the prompt, and of each reply, that a comparison has.
MOST_CLOSED = 100

Stage: TypeAlias = Literal["starting", "open", "clearing", "closed"]
Fate: TypeAlias = Literal["kept", "archived", "deleted"]


class WaySetting(Shape, forbid_unknown_fields=True):
    """What a way runs with. What it does not name is as it would be in any branch or new chat."""

    model: Id | None = None
    effort: Id | None = None


class TriedWay(Shape, kw_only=True):
    """One chat of a comparison. Its `tokens` leave out what it was branched from."""

    number: int
    name: str
    session_key: str
    worktree: str
    model: str | None = None
    effort: str | None = None
    fate: Fate | None = None
    notices: list[str] = []
    """After it was cleared away, they say how to get its files back."""
    state: State = "unknown"
    reply: str | None = None
    """That of its last turn, so far."""
    error: str | None = None
    requests: list[Approval | Question] = []
    """What waits, if the caller may answer it."""
    changes: Changes | None = None
    tokens: int = 0
    worked_ms: int = 0
    """How long its turns have taken, with their waits for an answer."""


class Comparison(Shape, kw_only=True):
    """One that stays at the stage `starting` or `clearing` was cut short, and can be cleared."""

    id: str
    host_id: str
    prompt: str
    at_ms: int
    stage: Stage
    kept: int | None = None
    """The number of the way that was chosen."""
    ways: list[TriedWay] = []
