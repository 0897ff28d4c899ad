"""`pilothouse codex export`: a whole transcript, written a part at a time."""

import sys
from collections.abc import AsyncIterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import click

from pilothouse.cli.arguments.options import TypedPath, example, home_option
from pilothouse.cli.arguments.remote import with_client
from pilothouse.cli.codex.locating import archived_option, host_option, locate_any, thread_argument
from pilothouse.cli.codex.progress import progress
from pilothouse.cli.codex.whole_file import whole_file
from pilothouse.cli.terminal.style import aside
from pilothouse.client.client import Client
from pilothouse.protocol.catalog import ExportFormat, ExportPart
from pilothouse.text import one_line, printable

_SHORT_BYTES = 100_000  # Less is done before progress could be read.


@click.command(epilog=example("pilothouse codex export 5e1f09ac --output parser.md"))
@thread_argument
@host_option
@home_option
@click.option(
    "--format",
    "as_format",
    type=click.Choice(["markdown", "json"]),
    help="By default JSON for a FILE that ends in .json, and otherwise Markdown.",
)
@click.option(
    "--output",
    "-o",
    type=TypedPath(dir_okay=False, readable=False, allow_dash=True, path_type=Path),
    metavar="FILE",
    help="Write here, not to standard output.",
)
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@archived_option
@with_client()
async def export(
    client: Client,
    thread: str,
    host: str | None,
    home: str | None,
    as_format: ExportFormat | None,
    output: Path | None,
    force: bool,
    archived: bool,
) -> None:
    """Write a whole transcript as Markdown or JSON."""
    output = None if output == Path("-") else output
    as_format = as_format or ("json" if output and output.suffix.lower() == ".json" else "markdown")
    found = await locate_any(client, thread, host, home)
    with ExitStack() as stack:
        file = (
            stack.enter_context(whole_file(output, replace=force)) if output else sys.stdout.buffer
        )
        parts = client.export_thread(**found, as_format=as_format, archived=archived)
        count = await _write(parts, file)
    if output:
        aside(one_line(f"Wrote {count:,} item{'s' * (count != 1)} to {output}."))


async def _write(parts: AsyncIterator[ExportPart], file: BinaryIO) -> int:
    on_terminal, report, size = file.isatty(), None, 0
    with ExitStack() as stack:
        async for part in parts:
            size += file.write((printable(part.text) if on_terminal else part.text).encode())
            file.flush()
            words = f"Exporting: {part.items:,} items, {size / 1e6:,.1f} MB ..."
            if report:
                report(words)
            elif size > _SHORT_BYTES and part.next_cursor and not on_terminal:
                report = stack.enter_context(progress(words))
    return part.items
