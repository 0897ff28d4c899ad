"""The ways of a prompt as terminal text."""

from collections.abc import Iterator, Sequence

from pilothouse.cli.terminal.listing import fitted, grid
from pilothouse.cli.terminal.requests import card
from pilothouse.cli.terminal.style import age, short_id, styled
from pilothouse.cli.terminal.tokens import rounded
from pilothouse.protocol.tries import Comparison, TriedWay
from pilothouse.text import one_line, one_safe_line, printable

_STATES = {"needsYou": "needs you"}
_FATES = {
    "kept": "is kept",
    "archived": "is cleared away, and its chat is archived",
    "deleted": "is cleared away, and its chat is deleted",
}


def table(found: Sequence[Comparison]) -> Iterator[str]:
    columns = {
        "ID": [short_id(each.id) for each in found],
        "STARTED": [age(each.at_ms / 1000) for each in found],
        "WAYS": [str(len(each.ways)) for each in found],
        "STATE": list(map(_standing, found)),
    }
    return _lines(columns, "PROMPT", [each.prompt for each in found])


def summary(comparison: Comparison) -> Iterator[str]:
    ways = comparison.ways
    columns = {
        "CHAT": [short_id(way.session_key) for way in ways],
        "STATE": [way.fate or _STATES.get(way.state, way.state) for way in ways],
        "FILES": list(map(_size, ways)),
        "TOKENS": [rounded(way.tokens) for way in ways],
        "TIME": [_duration(way.worked_ms) for way in ways],
    }
    return _lines(columns, "WAY", [way.name for way in ways])


def details(way: TriedWay) -> Iterator[str]:
    yield styled(one_line(way.name), bold=True)
    if way.reply:
        yield printable(way.reply.strip())
    if way.error:
        yield styled(one_line(way.error), "red")
    yield from map(card, way.requests)
    for notice in [*way.notices, *(way.changes.caveats if way.changes else ())]:
        yield styled(one_safe_line(notice), "yellow")


def outcome(way: TriedWay) -> Iterator[str]:
    place = f", in {way.worktree}" if way.fate == "kept" else ""
    yield one_safe_line(f"Way {way.number} {_FATES.get(way.fate or '', 'is left')}{place}.")
    yield from (f"  {one_safe_line(notice)}" for notice in way.notices)


def _lines(columns: dict[str, list[str]], title: str, last: Sequence[str]) -> Iterator[str]:
    heading, lines, room = grid(columns)
    yield styled(heading + title, dim=True)
    for line, text in zip(lines, last, strict=True):
        yield line + fitted(one_line(text), room)


def _standing(comparison: Comparison) -> str:
    if comparison.stage == "closed":
        return f"kept way {comparison.kept}" if comparison.kept else "kept none"
    if comparison.stage != "open":
        return comparison.stage
    states = {way.state for way in comparison.ways}
    return "needs you" if "needsYou" in states else "running" if "running" in states else "ended"


def _size(way: TriedWay) -> str:
    if not way.changes:
        return ""
    files = way.changes.files
    added, removed = sum(each.added for each in files), sum(each.removed for each in files)
    return f"{len(files) + way.changes.more} (+{added} -{removed})"


def _duration(ms: int) -> str:
    minutes, seconds = divmod(round(ms / 1000), 60)
    return f"{minutes}m {seconds}s" if minutes else f"{seconds}s"
