"""`pilothouse audit`: who did what, where and when."""

import time
from collections.abc import Iterator
from functools import partial

import click

from pilothouse.cli.arguments.moments import epoch_ms
from pilothouse.cli.arguments.options import Renamed, example, json_option, machine_option
from pilothouse.cli.arguments.remote import print_json, with_client
from pilothouse.cli.terminal.style import aside, short_id, styled
from pilothouse.client.client import Client
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.audit import DONE, UNKNOWN, AuditEntry
from pilothouse.protocol.ids import short_host_id
from pilothouse.text import one_line, revealed

_ENTRIES_PER_PAGE = 1000


@click.command(
    epilog=example(
        "pilothouse audit --since 2h",
        "pilothouse audit --machine Server --session 5e1f09ac --until 2026-03-01",
    )
)
@machine_option(help="Only this machine, by its name or its id.")
@click.option(
    "--session",
    "--thread",
    "thread",
    cls=Renamed,
    metavar="SESSION",
    help="Only this session and its branches.",
)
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
    as 30m, 2h or 3d. SESSION is a session's id, or any start or end of it.
    """
    start, end = epoch_ms(since), epoch_ms(until, end_of_day=True)
    if start is not None and end is not None and start > end:
        raise click.UsageError("--since is later than --until, so nothing could match. Swap them.")
    host_id = await _host_named(client, host) if host else None
    ask = partial(client.list_audit, host_id=host_id, thread=thread or None, since=start, until=end)
    found = await ask(limit=min(limit, _ENTRIES_PER_PAGE))
    while found.next_before and (wanted := limit - len(found.entries)):
        older = await ask(limit=min(wanted, _ENTRIES_PER_PAGE), before=found.next_before)
        found.entries += older.entries
        found.next_before = older.next_before
    if as_json:
        print_json(found)
    elif found.entries:
        click.echo("\n".join(line for entry in reversed(found.entries) for line in _lines(entry)))
        if found.next_before:
            aside("There are older ones. Raise `--limit`, or use `--until`.")
    else:
        click.echo("Nothing matches." if host or thread or since or until else "Nothing yet.")


async def _host_named(client: Client, host: str) -> str:
    """The log knows a machine by its name even after it was revoked."""
    try:
        return await client.resolve_host(host)
    except RefusedError as error:
        if error.reason == Reason.NOT_FOUND and (await client.list_audit(host_id=host)).entries:
            return host
        raise


def _lines(entry: AuditEntry) -> Iterator[str]:
    """Nothing is cut short, since this is a record."""
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(entry.at_ms // 1000))
    yield f"{styled(when, dim=True)}  {styled(one_line(entry.summary), bold=True)}{_ending(entry)}"
    facts = [f"By {entry.actor}" + (f" (device {entry.device_id})" if entry.device_id else "")]
    if entry.host_id:
        facts.append(f"on {entry.host_label or short_host_id(entry.host_id)}")
    thread = short_id(entry.source_thread_id or entry.thread_id or "")
    if entry.title:
        facts.append(f'in "{entry.title}"' + (f" (session {thread})" if thread else ""))
    elif thread:
        facts.append(f"in session {thread}")
    yield f"  {one_line(', '.join(facts))}"
    if entry.cwd:
        yield f"  Folder: {one_line(revealed(entry.cwd))}"
    for line in revealed(entry.subject or "").splitlines():
        yield f"  | {line}"


def _ending(entry: AuditEntry) -> str:
    if entry.outcome == DONE:
        return ""
    words = "outcome unknown" if entry.outcome == UNKNOWN else f"refused: {entry.outcome}"
    return styled(f" [{one_line(words)}]", "red")
