"""Picking out the words that matched a search."""

import os
import re
import sys
from collections.abc import Iterable

from pilothouse.cli.terminal.style import styled
from pilothouse.text import printable

_NOTHING = "(?!)"


def pattern_of(words: Iterable[str]) -> re.Pattern[str]:
    longest_first = sorted(
        {printable(word).strip() for word in words} - {""}, key=len, reverse=True
    )
    return re.compile(f"({'|'.join(map(_whole, longest_first)) or _NOTHING})")


def width_of_marks(text: str, pattern: re.Pattern[str]) -> int:
    return 0 if _has_style() else len("«»") * len(pattern.findall(text))


def marked(text: str, pattern: re.Pattern[str], *, dim: bool = False) -> str:
    """Where bold would be lost, as in a pipe, a match goes between signs."""
    parts = pattern.split(text)
    parts[::2] = [styled(part, dim=True) if dim else part for part in parts[::2]]
    parts[1::2] = [
        styled(p, "yellow", bold=True) if _has_style() else f"«{p}»" for p in parts[1::2]
    ]
    return "".join(parts)


def _whole(word: str) -> str:
    """A phrase may be broken over lines, and `in` is not marked in `again` or in `inn`."""
    spelled = r"\s+".join(map(re.escape, word.split()))
    return "(?<![a-z])" * word[0].islower() + spelled + "(?![a-z])" * word[-1].islower()


def _has_style() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR")
