"""Asking every host, and printing each one's answer as it comes."""

import asyncio
import shlex
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeAlias

import click

from pilothouse.cli.arguments.options import machine_option
from pilothouse.cli.arguments.remote import print_json
from pilothouse.cli.codex.progress import progress
from pilothouse.cli.terminal.listing import table
from pilothouse.cli.terminal.style import aside, complain, program
from pilothouse.client.client import Client
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.catalog import Host
from pilothouse.protocol.ids import short_host_id
from pilothouse.text import one_line, printable

INDEXING_POLL_SECONDS = 0.5
_IN_ORDER_SECONDS = 0.3  # If all hosts answer this soon, they come in their usual order.

Query: TypeAlias = Callable[..., Awaitable[list[Host]]]

only_option = machine_option(help="Only this machine, by its name or its id.")
cursor_option = click.option("--cursor", help="Go on from an earlier page. Needs --machine.")


async def chosen(client: Client, host: str | None, cursor: str | None) -> str | None:
    if cursor and not host:
        raise click.UsageError("--cursor needs --machine, since a cursor belongs to one machine.")
    return await client.resolve_host(host) if host else None


async def print_as_json(query: Query) -> None:
    print_json({"hosts": await _once_indexed(await query(), query)})


def require_an_answer(hosts: list[Host]) -> None:
    errors = [host.error for host in hosts if host.error]
    if errors and len(errors) == len(hosts):
        raise RefusedError(errors[0].code, " ".join(error.message for error in errors))


async def print_each(query: Query, *, if_empty: str, command: Sequence[str]) -> int:
    """Give the number of hosts. `command` repeats the query, in the hint for a next page."""
    shown: set[str] = set()

    def print_host(host: Host) -> None:
        if host.host_id in shown:
            return
        click.echo("\n" * bool(shown) + "\n".join(table(host)))
        shown.add(host.host_id)
        _explain(host, if_empty)
        if host.next_cursor:
            place = ["--machine", short_host_id(host.host_id), "--cursor", host.next_cursor]
            aside(printable(f"More: {program()} {shlex.join([*command, *place])}"))

    def arrived(host: Host) -> None:
        if not (host.error or host.indexing):
            asyncio.get_running_loop().call_later(_IN_ORDER_SECONDS, print_host, host)

    hosts = await _once_indexed(await query(on_host=arrived), query)
    require_an_answer(hosts)
    for host in hosts:
        print_host(host)
    return len(hosts)


def _explain(host: Host, if_empty: str) -> None:
    if host.error:
        click.echo(one_line(host.error.message))
    elif not (host.sessions or host.next_cursor):
        click.echo(if_empty)
    for home in host.homes:
        if home.error:
            complain(
                one_line(
                    f'The sessions of the Codex home "{home.id}" are left out. {home.error.message}'
                )
            )
    if host.indexing:
        aside("Still indexing, so older sessions may be missing. Try again shortly.")


async def _once_indexed(hosts: list[Host], query: Query) -> list[Host]:
    """Wait out a first index, for as long as `--timeout` allows."""
    if not any(map(is_indexing, hosts)):
        return hosts
    deadline = time.monotonic() + click.get_current_context().params["timeout"] / 1000
    with progress("Indexing sessions, about half a minute for 10,000 ..."):
        while any(map(is_indexing, hosts)) and time.monotonic() < deadline:
            await asyncio.sleep(INDEXING_POLL_SECONDS)
            hosts = [(await query(host_id=h.host_id))[0] if is_indexing(h) else h for h in hosts]
    return hosts


def is_indexing(host: Host) -> bool:
    return host.error.code == Reason.APP_SERVER_STARTING if host.error else host.indexing
