"""This machine's time zone, by a name that a gateway elsewhere can look up."""

import os
import time
from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

_WEEK = 7 * 86400
_WEEKS_COMPARED = 53


def local_zone() -> str | None:
    """`TZ` may hold a rule, and /etc/localtime be a copy. Any zone that agrees will then do."""
    setting = os.environ.get("TZ", "").removeprefix(":")
    path = os.path.realpath(setting or "/etc/localtime")
    for name in (setting, path.partition("zoneinfo/")[2], "UTC"):
        if _agrees(name):
            return name
    return next(filter(_agrees, sorted(available_timezones())), None)


def _agrees(name: str) -> bool:
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        zone, now = ZoneInfo(name), int(time.time())
        return all(
            datetime.fromtimestamp(at, zone).timetuple()[:5] == time.localtime(at)[:5]
            for at in range(now, now - _WEEKS_COMPARED * _WEEK, -_WEEK)
        )
    return False
