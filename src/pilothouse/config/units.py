"""Durations and sizes as the configuration writes them. Zero and false both mean no limit."""

import re

_NUMBER_AND_UNIT = re.compile(r"([\d.]+) ?([a-z]*)")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "": 86400}
_BYTES = {"": 1, "k": 1024, "m": 1024**2, "g": 1024**3, "t": 1024**4}


def seconds(duration: str | int | None) -> float | None:
    """A bare number counts days."""
    number, unit = _split(duration)
    return number * _SECONDS[unit] or None


def size(amount: str | int | None) -> int | None:
    number, unit = _split(amount)
    return int(number * _BYTES[unit.removesuffix("b")]) or None


def _split(value: str | int | None) -> tuple[float, str]:
    match = _NUMBER_AND_UNIT.fullmatch(str(value or 0).lower())
    assert match, "The schema lets nothing else through."
    return float(match[1]), match[2]
