"""Asking every host for its token counts, and saying which are missing."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pilothouse.catalog.chat_names import ChatNames
from pilothouse.catalog.marks import MarkStore
from pilothouse.errors import Reason, RefusedError
from pilothouse.host.interfaces import CatalogHost
from pilothouse.host.registry import Hosts
from pilothouse.protocol.methods.catalog import ReportTokens
from pilothouse.protocol.refusals import after_its_name
from pilothouse.protocol.search import TokenReport
from pilothouse.protocol.tokens import Counts, Period
from pilothouse.search import usage
from pilothouse.store.gateway.marks import Place
from pilothouse.tasks import wait_for
from pilothouse.text import one_line

_SILENT_HOST_SECONDS = 24
_FIRST_DAY, _LAST_DAY = date(1971, 1, 1), date(2999, 12, 31)  # Every platform can count these.


@dataclass(frozen=True)
class TokenReports:
    hosts: Hosts
    chat_names: ChatNames
    marks: MarkStore

    async def report(self, asked: ReportTokens) -> TokenReport:
        zone = _zone(asked.time_zone)
        period = _period(asked.since, asked.until, zone)
        hosts = self.hosts.catalogs()
        answers = await asyncio.gather(*(self._ask(host, period) for host in hosts))
        counted, notices = [], list[str]()
        for host, answer in zip(hosts, answers, strict=True):
            if isinstance(answer, str):
                notices.append(f"{host.label} is not counted. {answer}")
            else:
                counted.append(usage.HostCounts(host.host_id, host.label, answer))
                notices += _gaps(host.label, answer, zone)
        return TokenReport(await asyncio.to_thread(usage.groups, counted, asked.by, zone), notices)

    async def _ask(self, host: CatalogHost, period: Period) -> Counts | str:
        """Give its counts, or why there are none."""
        try:
            counts = await wait_for(host.tokens(period), _SILENT_HOST_SECONDS)
        except TimeoutError:
            return "It did not answer in time. Try again."
        except RefusedError as error:
            return after_its_name(error)
        keys = {session.session_key for session in counts.sessions if session.session_key}
        names = await self.chat_names.by_thread(host.host_id, keys)
        for session in counts.sessions:
            place = Place.of_thread(host.host_id, session.source_home_id, session.thread_id)
            session.title = names.get(session.thread_id, self.marks.of(place).name or session.title)
        return counts


def _gaps(label: str, counts: Counts, zone: tzinfo | None) -> Iterator[str]:
    if counts.stopped:
        yield f"{label} has stopped indexing, so its counts are too low. Its disk may be full."
    elif counts.indexing:
        yield f"{label} is still being indexed, so its counts are too low. Ask again shortly."
    if counts.lacks_oldest and counts.counts:
        day = datetime.fromtimestamp(min(count.at for count in counts.counts), zone).date()
        yield f"{label} is counted in full only after {day}. For earlier days, ask for fewer."
    if counts.failed_homes:
        homes = one_line(", ".join(counts.failed_homes))[:200]
        yield f"{label} has Codex homes that cannot be read, and are not counted: {homes}."


def _zone(name: str | None) -> tzinfo | None:
    try:
        return ZoneInfo(name.strip()) if name else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise RefusedError(
            Reason.BAD_PARAMS,
            f"There is no time zone {name!r}. Give a name such as Europe/Paris or UTC.",
        ) from None


def _period(since: date | None, until: date | None, zone: tzinfo | None) -> Period:
    if since and until and since > until:
        raise RefusedError(
            Reason.BAD_PARAMS, f"The first day, {since}, is after the last, {until}. Swap them."
        )

    def midnight(day: date, days_later: int = 0) -> float:
        day = min(max(day, _FIRST_DAY), _LAST_DAY) + timedelta(days_later)
        return datetime.combine(day, time(), zone).timestamp()

    return Period(midnight(since or _FIRST_DAY), midnight(until or _LAST_DAY, days_later=1))
