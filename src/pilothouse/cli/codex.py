"""`pilothouse codex`: the catalog."""

import asyncio
import shlex
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from functools import partial
from itertools import groupby

import click

from pilothouse.cli import conversation, listing
from pilothouse.cli.naming import absolute_folder
from pilothouse.cli.remote import example, json_option, print_done, print_json, with_client
from pilothouse.cli.style import aside, program, short_id, styled
from pilothouse.client.client import Client
from pilothouse.errors import PilothouseError, Reason
from pilothouse.protocol.catalog import Host, Item
from pilothouse.text import one_line, printable

_INDEXING_POLL_SECONDS = 0.5
_IN_ORDER_SECONDS = 0.3  # If all hosts answer this soon, they come in their usual order.
_ITEMS_PER_PAGE = 200
_UNUSUAL_ENDINGS = {
    "interrupted": "This turn was interrupted, or still runs in another Codex.",
    "inProgress": "This turn is still running.",
    "failed": "This turn failed.",
}
_thread_argument = click.argument("thread")


@click.group(epilog=example("pilothouse codex sessions", "pilothouse codex show 5e1f09ac"))
def codex() -> None:
    """Find, read, branch and archive Codex threads.

    THREAD is a thread's id, or any unique start or end of it.
    """


@codex.command(epilog=example("pilothouse codex sessions --search parser --limit 10"))
@click.option("--search", metavar="TEXT", help="Only threads with this in their title.")
@click.option("--host", metavar="ID", help="Only this host, by its id or its name.")
@click.option(
    "--limit", type=click.IntRange(1, 100), default=50, help="Rows a host; 50 by default."
)
@click.option("--cursor", help="Go on from an earlier page. Needs --host.")
@json_option
@with_client(timeout_ms=75_000)
async def sessions(
    client: Client,
    search: str | None,
    host: str | None,
    limit: int,
    cursor: str | None,
    as_json: bool,
) -> None:
    """List threads, newest activity first."""
    if cursor and not host:
        raise click.UsageError("--cursor needs --host, since a cursor belongs to one host.")
    host = host and await client.resolve_host(host)
    query = partial(client.list_threads, search=search, limit=limit, cursor=cursor)
    shown: set[str] = set()

    def print_host(each: Host) -> None:
        if each.host_id not in shown:
            click.echo("\n" * bool(shown) + "\n".join(listing.table(each)))
            shown.add(each.host_id)
            _explain(each, search, limit)

    def arrived(each: Host) -> None:
        if not (as_json or each.error or each.indexing):
            asyncio.get_running_loop().call_later(_IN_ORDER_SECONDS, print_host, each)

    hosts = await _once_indexed(await query(host_id=host, on_host=arrived), query)
    if as_json:
        print_json({"hosts": hosts})
    elif all(each.error for each in hosts):
        raise PilothouseError(" ".join(each.error.message for each in hosts if each.error))
    else:
        for each in hosts:
            print_host(each)


@codex.command(epilog=example("pilothouse codex show 5e1f09ac --limit 20"))
@_thread_argument
@click.option("--host", metavar="ID", help="The thread's host, if not any that has it.")
@click.option("--limit", type=click.IntRange(1), help="Only the newest so many items.")
@click.option("--full", is_flag=True, help="Do not fold long command output.")
@click.option("--item", metavar="ID", help="Only this item, whole.")
@json_option
@with_client()
async def show(
    client: Client,
    thread: str,
    host: str | None,
    limit: int | None,
    full: bool,
    item: str | None,
    as_json: bool,
) -> None:
    """Print a thread's transcript, oldest first."""
    if host:
        host = await client.resolve_host(host)
        thread_id = await client.resolve_thread(thread, host_id=host)
    else:
        host, thread_id = await client.find_thread(thread)
    items: list[Item] = []
    statuses: dict[str | None, str] = {}
    cursor = None
    while wanted := min(_ITEMS_PER_PAGE, limit - len(items) if limit else _ITEMS_PER_PAGE):
        page = await client.read_thread(
            thread_id, host_id=host, limit=wanted, cursor=cursor, item_id=item
        )
        items += page.items
        statuses |= {turn.id: turn.status for turn in page.turns}
        if not (cursor := page.next_cursor):
            break
    if as_json:
        print_json({"hostId": host, "threadId": thread_id, "items": items})
        return
    for turn_id, turn_items in groupby(reversed(items), key=lambda each: each.turn_id):
        for each in turn_items:
            if each.text or each.type != "reasoning":
                click.echo(conversation.item_text(each, folded=not (full or item)) + "\n")
        if ending := _UNUSUAL_ENDINGS.get(statuses.get(turn_id, "")):
            click.echo(styled(f"({ending})", "yellow") + "\n")
    if not items:
        aside("This thread has no messages.")


@codex.command(name="continue", epilog=example("pilothouse codex continue 5e1f09ac"))
@_thread_argument
@click.option("--cwd", type=click.Path(), help="Work here, not in the thread's own folder.")
@click.option("--fresh", is_flag=True, help="Make a new branch even if the thread has one.")
@json_option
@with_client()
async def continue_(
    client: Client, thread: str, cwd: str | None, fresh: bool, as_json: bool
) -> None:
    """Branch a thread, and print its chat's key.

    The thread itself is never resumed or changed.
    """
    folder = absolute_folder(cwd) if cwd else None
    key = await client.continue_thread(thread, cwd=folder, fresh=fresh)
    if as_json:
        print_json({"sessionKey": key})
        return
    click.echo(printable(key))
    chat = await client.find_chat(key)
    if folder and folder != chat.cwd:
        aside(f"It has a chat already, in {one_line(chat.cwd)}. Add `--fresh` for a new one.")
    elif chat.newer_than_branch:
        aside("The thread has gained turns since this branch. Add `--fresh` to include them.")
    aside(f"Talk to it with: {program()} chat {short_id(key)}")


@codex.command(epilog=example("pilothouse codex discard 5e1f09ac"))
@_thread_argument
@click.option("--key", metavar="KEY", help="The chat of an older branch.")
@json_option
@with_client()
async def discard(client: Client, thread: str, key: str | None, as_json: bool) -> None:
    """Drop a branch that never started or lost its thread."""
    await client.discard_branch(thread, key=(await client.find_chat(key)).key if key else None)
    print_done("Discarded the branch. Its source is as it was.", as_json)


@codex.command(epilog=example("pilothouse codex archive 5e1f09ac --confirm-no-other-runner"))
@_thread_argument
@click.option(
    "--confirm-no-other-runner",
    is_flag=True,
    help="You have made sure that no other Codex client runs this thread. Pilothouse cannot see "
    "them all, and one could start between its checks and the archive.",
)
@click.option("--include-descendants", is_flag=True, help="Archive the threads it spawned too.")
@json_option
@with_client()
async def archive(
    client: Client,
    thread: str,
    confirm_no_other_runner: bool,
    include_descendants: bool,
    as_json: bool,
) -> None:
    """Archive a thread in Codex."""
    thread_id = await client.resolve_thread(thread)
    await client.archive_thread(
        thread_id,
        confirm_no_other_runner=confirm_no_other_runner,
        include_descendants=include_descendants,
    )
    undo = f"{program()} codex unarchive {short_id(thread_id)}"
    print_done(f"Archived. To undo that within ten minutes: {undo}", as_json)


@codex.command(epilog=example("pilothouse codex unarchive 5e1f09ac"))
@_thread_argument
@json_option
@with_client()
async def unarchive(client: Client, thread: str, as_json: bool) -> None:
    """Undo an archive made in the last ten minutes."""
    await client.unarchive_thread(thread)
    print_done("Restored.", as_json)


async def _once_indexed(
    hosts: list[Host], query: Callable[..., Awaitable[list[Host]]]
) -> list[Host]:
    """Wait out a first index, for as long as `--timeout` allows."""
    deadline = time.monotonic() + click.get_current_context().params["timeout"] / 1000
    with ExitStack() as progress:
        if any(map(_is_indexing, hosts)):
            _show_progress(progress, "Indexing threads, about half a minute for 10,000 ...")
        while any(map(_is_indexing, hosts)) and time.monotonic() < deadline:
            await asyncio.sleep(_INDEXING_POLL_SECONDS)
            hosts = [(await query(host_id=h.host_id))[0] if _is_indexing(h) else h for h in hosts]
    return hosts


def _is_indexing(host: Host) -> bool:
    return host.error.code == Reason.APP_SERVER_STARTING if host.error else host.indexing


def _show_progress(stack: ExitStack, words: str) -> None:
    if not sys.stderr.isatty():
        aside(words)
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    columns = (SpinnerColumn(), "{task.description}", TimeElapsedColumn())
    progress = Progress(*columns, console=Console(stderr=True), transient=True)
    stack.enter_context(progress).add_task(words)


def _explain(host: Host, search: str | None, limit: int) -> None:
    if host.error:
        click.echo(one_line(host.error.message))
    elif not host.sessions:
        click.echo("No title matches." if search else "No threads yet.")
    if host.indexing:
        aside("Still indexing, so older threads may be missing. Try again shortly.")
    if host.next_cursor:
        same = [*(["--search", search] if search else []), "--limit", str(limit)]
        options = shlex.join(
            [*same, "--host", listing.short_host_id(host), "--cursor", host.next_cursor]
        )
        aside(printable(f"More: {program()} codex sessions {options}"))
