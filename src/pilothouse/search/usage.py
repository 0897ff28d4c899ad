"""Adding up the token counts of all hosts. No I/O."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, tzinfo
from functools import cache
from typing import NamedTuple

from pilothouse.protocol.catalog import other_agent
from pilothouse.protocol.search import Grouping, TokenGroup
from pilothouse.protocol.tokens import Count, CountedSession, Counts
from pilothouse.text import one_line

MOST_GROUPS = 10_000

_UNKNOWN = "(unknown)"


class HostCounts(NamedTuple):
    host_id: str
    label: str
    counts: Counts


def groups(hosts: Sequence[HostCounts], by: Grouping, zone: tzinfo | None) -> list[TokenGroup]:
    sessions = _sessions(hosts)

    @cache
    def day(at: int) -> str:
        return datetime.fromtimestamp(at, zone).date().isoformat()

    key_of: Callable[[HostCounts, Count], str] = {
        "day": lambda _, count: day(count.at),
        "project": lambda _, count: sessions[count.session_id].project_id or "",
        "model": lambda _, count: count.model,
        "host": lambda host, _: host.host_id,
        "session": lambda _, count: count.session_id,
    }[by]
    members = defaultdict[str, list[Count]](list)
    for host, count in _without_copies(hosts):
        members[key_of(host, count)].append(count)

    labels: dict[str, str] = {}
    if by == "host":
        labels = {host.host_id: host.label for host in hosts}
    elif by == "project":
        labels = _project_labels(sessions.values())
    elif by == "session":
        labels = {key: _session_label(sessions[key]) for key in members}
    found = [_sum(key, labels.get(key, key), counts) for key, counts in members.items()]
    if by == "day":
        return sorted(found, key=lambda group: group.key)[-MOST_GROUPS:]
    found.sort(key=lambda group: (-group.input - group.output, group.key))
    if len(found) > MOST_GROUPS:
        rest = found[MOST_GROUPS - 1 :]
        found[MOST_GROUPS - 1 :] = [_sum("*", f"{len(rest):,} others", rest)]
    return found


def _without_copies(hosts: Sequence[HostCounts]) -> Iterable[tuple[HostCounts, Count]]:
    """Copies of a thread agree until they part, and then each adds quarters of its own.

    In the quarter in which a copy was made, the one that went on has the whole count.
    """
    kept: dict[tuple[str, int, str], tuple[HostCounts, Count]] = {}
    for host in hosts:
        for count in host.counts.counts:
            twin = kept.get(key := (count.thread_id, count.at, count.model))
            if not twin or count.input + count.output > twin[1].input + twin[1].output:
                kept[key] = host, count
    return kept.values()


def _sessions(hosts: Sequence[HostCounts]) -> dict[str, CountedSession]:
    """Of a session's copies, the first that has a title describes it."""
    found = defaultdict[str, CountedSession](lambda: CountedSession(""))
    for host in hosts:
        for session in host.counts.sessions:
            known = found.get(session.thread_id)
            if not known or (session.title and not known.title):
                found[session.thread_id] = session
    return found


def _project_labels(sessions: Iterable[CountedSession]) -> dict[str, str]:
    """Projects of one name are told apart by a folder of each."""
    examples = {each.project_id or "": each for each in sessions}
    uses = Counter(each.project_label for each in examples.values())
    return {
        id_: each.project_label if uses[each.project_label] == 1 else each.cwd or ""
        for id_, each in examples.items()
    }


def _session_label(session: CountedSession) -> str:
    place = f" in {session.project_label}" if session.cwd else ""
    title = session.title or f"(untitled){place}"
    return f"{agent}: {title}" if (agent := other_agent(session.source_home_id)) else title


def _sum(key: str, label: str, parts: Sequence[Count] | Sequence[TokenGroup]) -> TokenGroup:
    return TokenGroup(
        key,
        one_line(label) or _UNKNOWN,
        input=sum(part.input for part in parts),
        cached_input=sum(part.cached_input for part in parts),
        output=sum(part.output for part in parts),
    )
