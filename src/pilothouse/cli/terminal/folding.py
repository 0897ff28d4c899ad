"""Shortening long output to the lines that tell the most."""

import re
from itertools import groupby, islice

_FIRST_LINES = 8
_LAST_LINES, _LAST_LINES_OF_A_FAILURE = 4, 16
_MOST_MATCHING_LINES = 10
_LINES_AROUND = 2
_LONGEST_LINE = 1000


def fold(lines: list[str], words: re.Pattern[str], *, has_failed: bool) -> list[str]:
    """Keep the start, the end, where an error usually is, and what is around a match."""
    last = _LAST_LINES_OF_A_FAILURE if has_failed else _LAST_LINES
    kept = {*range(_FIRST_LINES), *range(len(lines) - last, len(lines))}
    matching = (number for number, line in enumerate(lines) if words.search(line))
    for number in islice(matching, _MOST_MATCHING_LINES):
        kept.update(range(number - _LINES_AROUND, number + _LINES_AROUND + 1))
    shown: list[str] = []
    for is_kept, numbers in groupby(range(len(lines)), key=kept.__contains__):
        run = [lines[number] for number in numbers]
        if is_kept or len(run) == 1:
            shown += (_shortened(line, words) for line in run)
        else:
            shown.append(f"… {len(run):,} more lines")
    return shown


def _shortened(line: str, words: re.Pattern[str]) -> str:
    """An item with a match is read unclipped, so one of its lines can have megabytes."""
    if len(line) <= _LONGEST_LINE:
        return line
    half = _LONGEST_LINE // 2
    if not (found := words.search(line)):
        return f"{line[:half]} … {line[-half:]}"
    start, end = max(found.start() - half, 0), found.end() + half
    return "… " * bool(start) + line[start:end] + " …" * (end < len(line))
