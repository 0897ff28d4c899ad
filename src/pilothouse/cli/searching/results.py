"""A search's results, and what it left out, as terminal text."""

import re
import shlex
from collections.abc import Iterator

from rich.cells import cell_len

from pilothouse.cli.searching.search import Result, indexed_share
from pilothouse.cli.terminal.listing import fitted, folder_name, line_width, title_of
from pilothouse.cli.terminal.marking import marked, pattern_of, width_of_marks
from pilothouse.cli.terminal.style import age, program, short_id, styled
from pilothouse.protocol.catalog import (
    AGENT_HOME_ID,
    DEFAULT_HOME_ID,
    LOCAL_HOST_ID,
    Host,
    Row,
    catalog_of,
    other_agent,
)
from pilothouse.protocol.ids import short_host_id
from pilothouse.protocol.search import Hit
from pilothouse.text import one_line

_INDENT = "  "
_KIND_WIDTH = len("command  ")
_LONGEST_REPEATED_QUERY = 100
_MOST_FORKS = 3


def lines(result: Result, query: str) -> Iterator[str]:
    host, row = result
    room = line_width() - len(_INDENT)
    yield _heading(row)
    yield _INDENT + styled(fitted(one_line(" · ".join(_facts(host, row))), room), dim=True)
    for hit in {(hit.kind, hit.snippet): hit for hit in row.hits}.values():  # Commands repeat.
        if hit.kind != "title":
            kind = styled(hit.kind.ljust(_KIND_WIDTH), "magenta")
            yield _INDENT + kind + _snippet(hit, room - _KIND_WIDTH)
    if row.snippet and not row.hits:  # It is from a node of an older release.
        yield _INDENT + _snippet(Hit("", "reply", row.snippet, words=[query]), room)
    if row.folded:
        yield _INDENT + styled(_forks(row), dim=True)
    yield _INDENT + styled(_opening(host, row, query), dim=True)


def gaps(host: Host) -> Iterator[str]:
    """Say what a search of a host has left out."""
    if host.error:
        yield f"{host.label} was not searched. {host.error.message}"
    elif host.progress and host.progress.fault:
        yield f"{host.label} has stopped indexing{indexed_share(host)}. {host.progress.fault}"
    elif host.indexing:
        yield f"{host.label} is still indexing{indexed_share(host)}, so results may be missing."
    if host.notice:
        yield f"{host.label}: {host.notice}"
    for home in host.homes:
        if home.error:
            place = other_agent(home.id) or f'The Codex home "{home.id}"'
            yield f"{place} of {host.label} was not searched. {home.error.message}"


def quoted(query: str) -> str:
    return shlex.quote(one_line(query))


def _heading(row: Row) -> str:
    id_ = one_line(short_id(row.thread_id))
    marks = "".join(f" [{mark}]" for mark in _marks(row))
    title = fitted(title_of(row), line_width() - cell_len(f"{id_}  {marks}"))
    words = pattern_of(word for hit in row.hits if hit.kind == "title" for word in hit.words)
    return f"{styled(id_, 'cyan', bold=True)}  {marked(title, words)}{styled(marks, 'green')}"


def _marks(row: Row) -> Iterator[str]:
    if agent := other_agent(row.source_home_id):
        yield agent
    if row.archived:
        yield "archived"
    if row.source == "exec":
        yield "exec"
    if row.branches:
        yield "1 branch" if row.branches == 1 else f"{row.branches} branches"
    elif row.session_key:
        yield one_line(f"chat {short_id(row.session_key)}")


def _further_home(row: Row) -> str | None:
    home = row.source_home_id
    return None if home in (DEFAULT_HOME_ID, AGENT_HOME_ID) or other_agent(home) else home


def _facts(host: Host, row: Row) -> Iterator[str]:
    machine = f"{host.label} ({home})" if (home := _further_home(row)) else host.label
    yield from filter(None, [folder_name(row.cwd), machine, age(row.recency_at)])
    if row.matches:
        yield f"{row.matches:,} match{'es' * (row.matches != 1)}"
    elif row.hits:
        yield "by meaning"


def _snippet(hit: Hit, width: int) -> str:
    source = one_line(f"(sub-agent {short_id(hit.thread_id)})") + " " if hit.thread_id else ""
    words, room = pattern_of(hit.words), width - cell_len(source)
    text = _around(one_line(hit.snippet), words, room)
    text = _around(text, words, max(room - width_of_marks(text, words), room // 2))
    return styled(source, dim=True) + marked(text, words)


def _around(text: str, words: re.Pattern[str], width: int) -> str:
    """Fit a text so that its first match stays in it."""
    if found := words.search(text):
        before, rest = text[: found.start()], text[found.start() :]
        text = fitted(before[::-1], max(width // 3, width - cell_len(rest)))[::-1] + rest
    return fitted(text, width)


def _forks(row: Row) -> str:
    ids = [short_id(fork.thread_id) for fork in row.folded]
    count = "a fork" if len(ids) == 1 else f"{len(ids)} forks"
    ids[_MOST_FORKS:] = ["…"] * (len(ids) > _MOST_FORKS)
    return one_line(f"Also in {count}: {', '.join(ids)}")


def _opening(host: Host, row: Row, query: str) -> str:
    words = [catalog_of(row.source_home_id), "show", short_id(row.thread_id)]
    if host.host_id != LOCAL_HOST_ID:
        words += ["--machine", short_host_id(host.host_id)]
    if home := _further_home(row):
        words += ["--home", home]
    match = quoted(query) if len(query) <= _LONGEST_REPEATED_QUERY else "QUERY"
    return f"{program()} {one_line(shlex.join(words))} --match {match}"
