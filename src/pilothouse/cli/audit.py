"""`pilothouse audit`: who did what, where and when."""

import time
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import click
from rich.cells import cell_len, set_cell_size

from pilothouse.cli.moments import epoch_ms
from pilothouse.cli.options import example, json_option
from pilothouse.cli.remote import print_json, with_client
from pilothouse.cli.style import aside, short_id, styled
from pilothouse.client.client import Client
from pilothouse.protocol.audit import DONE, AuditEntry
from pilothouse.protocol.catalog import LOCAL_HOST_ID
from pilothouse.protocol.ids import short_host_id
from pilothouse.text import one_line

_ENTRIES_PER_PAGE = 1000
_HEADINGS = ("WHEN", "WHO", "HOST", "THREAD", "ACTION")


@click.command(
    epilog=example(
        "pilothouse audit --since 2h",
        "pilothouse audit --host Server --thread 5e1f09ac --until 2026-03-01",
    )
)
@click.option("--host", metavar="ID", help="Only this host, by its id or its name.")
@click.option("--thread", metavar="THREAD", help="Only this thread and its branches.")
@click.option("--since", metavar="TIME", help="Nothing before this.")
@click.option("--until", metavar="TIME", help="Nothing after this. A date includes its day.")
@click.option(
    "--limit", type=click.IntRange(1), default=50, help="The newest so many; 50 by default."
)
@json_option
@with_client()
async def audit(
    client: Client,
    host: str | None,
    thread: str | None,
    since: str | None,
    until: str | None,
    limit: int,
    as_json: bool,
) -> None:
    """Show who did what, where and when, oldest first.

    TIME is a local date or time, such as 2026-03-01 or '2026-03-01 14:30', or how long ago, such
    as 30m, 2h or 3d. THREAD is a thread's id, or any start or end of it.
    """
    start, end = epoch_ms(since), epoch_ms(until, end_of_day=True)
    if start is not None and end is not None and start > end:
        raise click.UsageError("--since is later than --until, so nothing could match. Swap them.")
    host_id = await client.resolve_host(host) if host else None
    ask = partial(client.list_audit, host_id=host_id, thread=thread or None, since=start, until=end)
    found = await ask(limit=min(limit, _ENTRIES_PER_PAGE))
    while found.next_before and (wanted := limit - len(found.entries)):
        older = await ask(limit=min(wanted, _ENTRIES_PER_PAGE), before=found.next_before)
        found.entries += older.entries
        found.next_before = older.next_before
    if as_json:
        print_json(found)
    elif found.entries:
        names = {node.host_id: node.display_name for node in await client.list_nodes()}
        click.echo("\n".join(_table(found.entries[::-1], names | {LOCAL_HOST_ID: "local"})))
        if found.next_before:
            aside("There are older ones. Raise `--limit`, or use `--until`.")
    else:
        click.echo("Nothing matches." if host or thread or since or until else "Nothing yet.")


def _table(entries: Sequence[AuditEntry], host_names: Mapping[str, str]) -> Iterator[str]:
    """No cell is cut short, since this is a record."""
    rows = [_HEADINGS, *(_cells(entry, host_names) for entry in entries)]
    widths = [max(map(cell_len, column)) + 2 for column in zip(*rows, strict=True)]
    heading, *lines = ("".join(map(set_cell_size, row, widths)) for row in rows)
    yield styled(f"{heading}OUTCOME", dim=True)
    for line, entry in zip(lines, entries, strict=True):
        yield line + styled(one_line(entry.outcome), None if entry.outcome == DONE else "red")


def _cells(entry: AuditEntry, host_names: Mapping[str, str]) -> list[str]:
    host_id = entry.host_id or ""
    cells = (
        time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(entry.at_ms // 1000)),
        entry.actor,
        host_names.get(host_id, short_host_id(host_id)),
        short_id(entry.source_thread_id or entry.thread_id or ""),
        f"{entry.action}: {entry.detail}" if entry.detail else entry.action,
    )
    return [one_line(cell) for cell in cells]
