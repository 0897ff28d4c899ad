"""Asking every host, waiting for those that index, and merging their results."""

import asyncio
import math
import sys
import time
from dataclasses import dataclass, field
from typing import NamedTuple

import click
from msgspec.structs import replace

from pilothouse.cli.codex.hosts import INDEXING_POLL_SECONDS, is_indexing
from pilothouse.cli.codex.progress import progress
from pilothouse.client.client import Client
from pilothouse.protocol.catalog import Host, Row
from pilothouse.protocol.search import LONGEST_QUERY
from pilothouse.text import one_line

MOST_AT_ONCE = 100

_UNTOLD_SECONDS = 1  # A shorter wait is over before its progress could be read.


class Result(NamedTuple):
    host: Host
    row: Row


def checked(query: str) -> str:
    if not (text := query.strip()):
        raise click.UsageError("QUERY is empty. Give a word to look for.")
    if len(text) > LONGEST_QUERY:
        raise click.UsageError(
            f"QUERY has {len(text):,} characters, and may have {LONGEST_QUERY:,}. "
            "Keep its most telling line."
        )
    return text


def merged(hosts: list[Host]) -> list[Result]:
    """A node of an older release gives no scores, so its results come last."""
    results = (Result(host, row) for host in hosts for row in host.sessions)
    return sorted(results, key=lambda result: -(result.row.score or 0))


def indexed_share(host: Host) -> str:
    done = host.progress
    return f" ({done.done:,} of {done.total:,} sessions)" if done and done.total else ""


@dataclass
class Search:
    """`count` is how many of each host's results are wanted."""

    client: Client
    query: str
    count: int
    host_id: str | None = None
    cursor: str | None = None
    is_interrupted: bool = field(default=False, init=False)
    _hosts: dict[str, Host] = field(default_factory=dict, init=False)

    async def run(self, *, wait: bool) -> list[Host]:
        """On a terminal it waits until Ctrl-C, and then gives what it has. A script has a limit."""
        on_terminal = sys.stderr.isatty()
        limit = click.get_current_context().params["timeout"] / 1000
        patience = (math.inf if on_terminal else limit) if wait else 0
        asking = asyncio.create_task(self._ask_all(time.monotonic() + patience))
        try:
            await asyncio.wait([asking], timeout=_UNTOLD_SECONDS)
            if not asking.done():
                with progress(self._state(), hint="Ctrl-C shows what there is.") as report:
                    while not asking.done():
                        report(self._state())
                        await asyncio.wait([asking], timeout=INDEXING_POLL_SECONDS)
            await asking
        except asyncio.CancelledError:
            if not (on_terminal and self._hosts):
                raise
            self.is_interrupted = True
        finally:
            asking.cancel()
        return list(self._hosts.values())

    async def _ask_all(self, deadline: float) -> None:
        hosts = await self._ask(self.host_id, self.cursor, self.count)
        self._hosts = {host.host_id: host for host in hosts}
        await asyncio.gather(*(self._complete(host, deadline) for host in hosts))

    async def _complete(self, host: Host, deadline: float) -> None:
        while _is_growing(host) and time.monotonic() < deadline:
            await asyncio.sleep(INDEXING_POLL_SECONDS)
            (host,) = await self._ask(host.host_id, self.cursor, self.count)
        while host.next_cursor and (lacking := self.count - len(host.sessions)) > 0:
            (further,) = await self._ask(host.host_id, host.next_cursor, lacking)
            self._keep(host := replace(further, sessions=host.sessions + further.sessions))

    async def _ask(self, host_id: str | None, cursor: str | None, count: int) -> list[Host]:
        limit = min(count, MOST_AT_ONCE)
        hosts = await self.client.search_threads(
            self.query, limit=limit, host_id=host_id, cursor=cursor, on_host=self._keep
        )
        for host in hosts:
            self._keep(host)
        return hosts

    def _keep(self, host: Host) -> None:
        self._hosts[host.host_id] = host

    def _state(self) -> str:
        growing = [h.label + indexed_share(h) for h in self._hosts.values() if _is_growing(h)]
        return one_line(f"Indexing {', '.join(growing)} ...") if growing else "Searching ..."


def _is_growing(host: Host) -> bool:
    return is_indexing(host) and not (host.progress and host.progress.fault)
