"""A time as it is typed: a date, how long ago, or how long."""

import re
import time
from datetime import date, datetime, timedelta

import click

_DURATION = re.compile(r"(\d{1,9}) ?([smhdw])")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_LAST_SECOND = 2**35  # It is in the year 3058, which has a date in every time zone.
_LONGEST_DATE = len("2026-03-01")


def duration(typed: str) -> int:
    """Give seconds. The unit is required, since other commands take bare milliseconds."""
    if not (found := _DURATION.fullmatch(typed.strip().lower())):
        raise ValueError(f"{typed!r} is not a whole number with a unit, such as 30s, 10m or 2h.")
    return int(found[1]) * _SECONDS[found[2]]


def day(typed: str | None) -> date | None:
    """Give the local day in which a time falls."""
    if (moment := epoch_ms(typed)) is None:
        return None
    return date(*time.localtime(min(moment / 1000, _LAST_SECOND))[:3])


def epoch_ms(typed: str | None, *, end_of_day: bool = False) -> int | None:
    """A time with no zone is local. A date alone is its day's start, unless `end_of_day`."""
    if typed is None:
        return None
    text = typed.strip()
    if _DURATION.fullmatch(text.lower()):
        return max(0, int(1000 * (time.time() - duration(text))))
    try:
        moment = datetime.fromisoformat(text)
        if end_of_day and len(text) <= _LONGEST_DATE:
            moment += timedelta(days=1, milliseconds=-1)
        return max(0, round(1000 * moment.timestamp()))
    except (ValueError, OverflowError):
        raise click.UsageError(
            f"{typed!r} is not a time. Give one like 2026-03-01, '2026-03-01 14:30', 2h or 3d."
        ) from None
