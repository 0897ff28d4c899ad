"""The tool that searches all hosts, and merges what they find."""

import re
import string
from collections import defaultdict
from datetime import UTC, datetime
from typing import Annotated

from msgspec import Meta

from pilothouse.agents.codex.tools.call import Arguments
from pilothouse.agents.codex.tools.masking import MASK, Masker
from pilothouse.agents.codex.tools.views import given
from pilothouse.errors import RefusedError
from pilothouse.protocol.catalog import Host, Row, other_agent
from pilothouse.protocol.methods.catalog import Find
from pilothouse.protocol.search import Hit
from pilothouse.protocol.shape import JsonObject
from pilothouse.recall.call import Call, first_that_fits, summary
from pilothouse.text import cut

_DEEPEST = 100  # The gateway gives no more of one host at once.
_TEXT_BYTES = 400
_HITS_SHOWN = 3
_GAPS_SHOWN = 5
_OF_A_SECRET = string.ascii_letters + string.digits + "+/=._~-"
_LINE_OF_A_KEY = re.compile(r"(?<!\S)(?=\S*[A-Z])(?=\S*\d)[A-Za-z0-9+/=]{64,76}(?!\S)")
_QUERY = (
    'Words in any order, all in one session, or a "quoted phrase". Filters: '
    "in:prompt|reply|command|output|file, project:NAME, machine:NAME, model:NAME, agent:NAME, "
    "before:YYYY-MM-DD, after:YYYY-MM-DD, is:archived."
)


class SearchArguments(Arguments):
    query: Annotated[str, Meta(pattern=r"\S", description=_QUERY)]
    limit: Annotated[int, Meta(ge=1, le=20, description="The most sessions to give.")] = 5
    cursor: Annotated[
        str, Meta(pattern=r"^\d{0,2}$", description="The `nextCursor` of the same query.")
    ] = ""


async def search(call: Call, arguments: SearchArguments) -> JsonObject:
    """A cursor is a rank, since the best of all hosts are among the best of each."""
    start = int(arguments.cursor or 0)
    end = min(start + arguments.limit, _DEEPEST)
    hosts = await call.ask(Find(arguments.query, for_agent=True, limit_per_host=end))
    gaps = _gaps(hosts) if hosts else ["No machine fits the `machine:` or `agent:` filter."]
    searched = sum(not host.error for host in hosts)
    if hosts and not searched and (error := hosts[0].error):
        raise RefusedError(error.code, f"No machine was searched. {' '.join(gaps)}")
    ranked = [(host, row) for host in hosts for row in host.sessions]
    ranked.sort(key=lambda each: each[1].score or 0, reverse=True)
    sessions = [_session(host, row, call.masker) for host, row in ranked[start:end]]

    def answer(count: int) -> JsonObject:
        has_more = start + count < len(ranked) or any(host.next_cursor for host in hosts)
        cursor = str(start + count) if has_more and start + count < _DEEPEST else None
        sentences = {
            f"{count} session(s), best first, from {searched} of {len(hosts)} machine(s).": True,
            "More match: give `nextCursor` as `cursor`.": cursor,
            "More match, but only a narrower query reaches them.": has_more and not cursor,
            "`leftOut` says what was not searched.": gaps,
        }
        return given(
            summary=summary(sentences),
            sessions=sessions[:count],
            leftOut=gaps or None,
            nextCursor=cursor,
        )

    return first_that_fits(map(answer, range(len(sessions), 0, -1) or [0]))


def _gaps(hosts: list[Host]) -> list[str]:
    labels = defaultdict[str, list[str]](list)
    for host in hosts:
        faults = [
            f"{other_agent(home.id) or f'Codex home {home.label}'}: {home.error.message}"
            for home in host.homes
            if home.error
        ]
        if host.error:
            faults.append(host.error.message)
        if host.indexing:
            fault = host.progress and host.progress.fault
            faults.append(fault or "Older sessions are still being indexed. Try again shortly.")
        for fault in faults:
            labels[fault].append(host.label)
    gaps = [
        f"{cut(', '.join(names), 200, '…')}: {cut(fault, _TEXT_BYTES, '…')}"
        for fault, names in labels.items()
    ]
    unshown = len(gaps) - _GAPS_SHOWN
    return gaps[:_GAPS_SHOWN] + [f"And {unshown} more faults."] * (unshown > 0)


def _session(host: Host, row: Row, masker: Masker) -> JsonObject:
    at = row.recency_at
    return given(
        hostId=host.host_id,
        threadId=row.thread_id,
        homeId=row.source_home_id,
        agent=other_agent(row.source_home_id),
        machine=host.label,
        title=row.name and cut(masker.text(row.name), _TEXT_BYTES, "…"),
        folder=row.cwd and cut(masker.text(row.cwd), _TEXT_BYTES, "…"),
        lastActive=f"{datetime.fromtimestamp(at, UTC):%Y-%m-%dT%H:%MZ}" if at else None,
        archived=row.archived or None,
        matches=row.matches,
        matchesOnlyInMeaning=(bool(row.hits) and not row.matches) or None,
        hits=[_hit(hit, masker) for hit in row.hits[:_HITS_SHOWN]],
    )


def _hit(hit: Hit, masker: Masker) -> JsonObject:
    return given(
        kind=hit.kind,
        snippet=cut(masked_snippet(hit.snippet, masker), _TEXT_BYTES, "…"),
        itemId=hit.item_id or None,
        turnId=hit.turn_id,
        threadId=hit.thread_id,
    )


def masked_snippet(snippet: str, masker: Masker) -> str:
    """Part of a secret would not be known as one, so a cut word and a private key's lines go."""
    if snippet.endswith("…"):
        snippet = snippet[:-1].rstrip(_OF_A_SECRET) + "…"
    return _LINE_OF_A_KEY.sub(MASK, masker.text(snippet))
