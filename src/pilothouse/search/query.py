"""Reading what someone typed into the search box. Nothing is a syntax error. No I/O."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import NamedTuple

from pilothouse.protocol.search import HitKind
from pilothouse.text import fold

_QUOTES = '"“”„«»'
_PART = re.compile(
    rf"""(?:(?P<name>in|project|machine|host|agent|model|tag|before|after|is):)?
    (?:[{_QUOTES}](?P<quoted>[^{_QUOTES}]*)[{_QUOTES}]?|(?P<bare>\S+))""",
    re.IGNORECASE | re.VERBOSE,
)
_KINDS: dict[str, tuple[HitKind, ...]] = {
    "title": ("title",),
    "prompt": ("prompt",),
    "reply": ("reply", "plan"),
    "plan": ("plan",),
    "command": ("command",),
    "output": ("output",),
    "file": ("file",),
}


class Phrase(NamedTuple):
    """One word is a phrase too, since `a_b` and `a/b` are two in the index."""

    text: str
    is_prefix: bool = False


@dataclass(frozen=True)
class Query:
    """A filter that is given twice allows either value. Values are folded."""

    phrases: tuple[Phrase, ...] = ()
    kinds: tuple[HitKind, ...] = ()
    projects: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()
    agents: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    tagged: frozenset[str] = frozenset()
    """The ids of the threads that have one of those."""
    before: float | None = None
    after: float | None = None
    only_archived: bool = False
    has_quotes: bool = False

    @property
    def narrows_sessions(self) -> bool:
        """`agents` does too, but the gateway applies that to a host that has only one."""
        return any(
            [self.projects, self.models, self.tags, self.before, self.after, self.only_archived]
        )


def parse(text: str, tagged: frozenset[str] = frozenset()) -> Query:
    """What looks like a filter but has a value that it cannot take is searched for as text."""
    phrases: list[Phrase] = []
    filters: defaultdict[str, list[str]] = defaultdict(list)
    parts, ends_bare = list(_PART.finditer(text)), False
    for part in parts:
        name, value = (part["name"] or "").lower(), part["bare"] or part["quoted"]
        if name and _is_allowed(name, value := fold(value).strip()):
            filters[name].append(value)
        elif not _is_unfinished_filter(part[0]):
            phrases.append(Phrase(part[0] if name else value))
            ends_bare = part["bare"] is not None
    if ends_bare:  # Even if filters follow, as they do when one is clicked.
        phrases[-1] = phrases[-1]._replace(is_prefix=True)
    return Query(
        phrases=tuple(dict.fromkeys(phrases)),
        kinds=tuple(kind for value in filters["in"] for kind in _KINDS[value]),
        projects=tuple(filters["project"]),
        hosts=(*filters["machine"], *filters["host"]),
        agents=tuple(re.sub("[ _-]?code$", "", name) for name in filters["agent"]),
        models=tuple(filters["model"]),
        tags=tuple(tag.removeprefix("#") for tag in filters["tag"]),
        tagged=tagged,
        before=max(filter(None, map(_midnight, filters["before"])), default=None),
        after=min(filter(None, map(_midnight, filters["after"])), default=None),
        only_archived=bool(filters["is"]),
        has_quotes=any(part["quoted"] and not part["name"] for part in parts),
    )


def _is_allowed(name: str, value: str) -> bool:
    match name:
        case "in":
            return value in _KINDS
        case "is":
            return value == "archived"
        case "before" | "after":
            return _midnight(value) is not None
    return bool(value)


def _is_unfinished_filter(typed: str) -> bool:
    return typed.endswith(":") and bool((part := _PART.fullmatch(f"{typed}x")) and part["name"])


def _midnight(day: str) -> float | None:
    """Give the start of a day on this host. A month or a year stands for its first day."""
    with suppress(ValueError, OverflowError, OSError):
        numbers = [int(number) for number in re.split("[-/]", day)]
        if len(numbers) <= 3 and numbers[0] > 1970:
            return datetime.combine(date(*[*numbers, 1, 1][:3]), time()).timestamp()
    return None
