"""The commands that look for threads."""

from contextlib import suppress
from functools import partial

import click

from pilothouse.cli.arguments.options import example, home_option, json_option
from pilothouse.cli.arguments.remote import print_json, with_client
from pilothouse.cli.codex import hosts
from pilothouse.cli.codex.locating import host_option, thread_argument
from pilothouse.cli.terminal.style import aside, program
from pilothouse.client.client import Client
from pilothouse.errors import RefusedError
from pilothouse.protocol.catalog import AGENTS, CATALOG_ID, LOCAL_HOST_ID, CatalogId
from pilothouse.protocol.ids import short_host_id
from pilothouse.text import one_line


@click.command(
    epilog=example(
        "pilothouse codex sessions --search parser --limit 10",
        "pilothouse codex sessions --running",
    )
)
@click.option("--search", metavar="TEXT", help="Only sessions with this in their title.")
@click.option("--running", is_flag=True, help="Only sessions that are seen to be running.")
@hosts.only_option
@click.option(
    "--limit", type=click.IntRange(1, 100), default=50, help="Rows for each machine; 50 by default."
)
@hosts.cursor_option
@json_option
@with_client(timeout_ms=75_000)
async def sessions(
    client: Client,
    search: str | None,
    running: bool,
    host: str | None,
    limit: int,
    cursor: str | None,
    as_json: bool,
    catalog_id: CatalogId = CATALOG_ID,
) -> None:
    """List Codex's sessions by machine, newest activity first."""
    ask = partial(client.list_threads, search=search, running=running, limit=limit, cursor=cursor)
    ask = partial(ask, host_id=await hosts.chosen(client, host, cursor), catalog_id=catalog_id)
    if as_json:
        await hosts.print_as_json(ask)
        return
    command, if_empty = [catalog_id, "sessions", "--limit", str(limit)], "No sessions yet."
    if search:
        command, if_empty = [*command, "--search", search], "No title matches."
    if running:
        command, if_empty = [*command, "--running"], "None is seen to be running."
    if not await hosts.print_each(ask, if_empty=if_empty, command=command):
        click.echo(
            f"{'That machine shares no' if host else 'No machine shares any'} sessions of "
            f"{AGENTS[catalog_id]}. Run `{program()} doctor` on one that has some."
        )


@click.command(epilog=example("pilothouse codex why 5e1f09ac"))
@thread_argument
@host_option
@home_option
@json_option
@with_client()
async def why(
    client: Client, thread: str, host: str | None, home: str | None, as_json: bool
) -> None:
    """Say why a session is not listed."""
    if not thread.strip():
        raise click.UsageError("SESSION is empty. Give a session's id, or a start or end of it.")
    host_id = await client.resolve_host(host) if host else LOCAL_HOST_ID
    found = await client.why_unlisted(thread, host_id=host_id, home_id=home)
    if found.cause == "unknown" and not host:
        for node in await client.list_nodes():
            with suppress(RefusedError):  # It is offline, or cannot tell.
                there = await client.why_unlisted(thread, host_id=node.host_id, home_id=home)
                if there.cause != "unknown":
                    found = there
                    break
    if as_json:
        print_json(found)
        return
    click.echo(one_line(found.explanation))
    if found.host_id != host_id:
        aside(one_line(f"It is on {short_host_id(found.host_id)}."))
