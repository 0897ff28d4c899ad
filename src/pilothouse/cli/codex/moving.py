"""Making a branch on another machine: the preview, the questions and the progress."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import Any

import click
import msgspec

from pilothouse.cli.arguments.options import together
from pilothouse.cli.arguments.remote import print_json
from pilothouse.cli.codex import branching
from pilothouse.cli.codex.progress import Report, progress
from pilothouse.cli.terminal.tidying import size
from pilothouse.client.client import Client
from pilothouse.protocol.chat import Chat
from pilothouse.protocol.moves import MovePreview, MoveProgress
from pilothouse.text import one_line

_to_option = click.option(
    "--to",
    metavar="MACHINE",
    help="Make a new branch on this machine, with the history and the code. `local` is the "
    "gateway. --cwd then names a clone there.",
)
_dry_run_option = click.option(
    "--dry-run", is_flag=True, help="With --to, only say what would travel."
)


options = together(_to_option, _dry_run_option)


async def destination(client: Client, to: str | None, *, dry_run: bool) -> str | None:
    if to is not None and not to.strip():
        raise click.UsageError("--to is empty. Name a machine, or `local` for the gateway.")
    if dry_run and not to:
        raise click.UsageError("--dry-run needs --to, since it says what would travel there.")
    return to and await client.resolve_host(to)


async def make(
    client: Client,
    branch: Callable[..., Awaitable[str]],
    choices: dict[str, Any],
    *,
    origin: dict[str, Any],
    dry_run: bool,
    as_json: bool,
) -> tuple[Chat, list[str]]:
    """Do as `branching.make`, after a preview of `origin`. A dry run ends the command there."""
    look = partial(client.preview_move, **origin)
    preview = await branching.with_questions(look, choices, as_json=as_json)
    if not as_json:
        click.echo("\n".join(map(one_line, _described(preview))), err=not dry_run)
    elif dry_run:
        print_json(preview)
    if dry_run:
        raise click.exceptions.Exit(0)

    async def move(**chosen: Any) -> str:
        async with client.events() as events:
            with progress("Packing…", hint="It goes on if you press Ctrl-C.") as report:
                telling = asyncio.create_task(_tell(events, one_line(preview.host_label), report))
                try:
                    return await branch(**chosen)
                finally:
                    telling.cancel()
                    await asyncio.gather(telling, return_exceptions=True)

    return await branching.make(client, move, choices, as_json=as_json)


def _described(preview: MovePreview) -> list[str]:
    history, *code = preview.travels
    place = "a new worktree of " * bool(preview.project) + preview.cwd
    return [
        f"To {preview.host_label}, in {place}:",
        *(f"+ {each}" for each in (f"{history} ({size(preview.history_bytes)})", *code)),
        *(f"- {each}" for each in preview.stays),
    ]


async def _tell(events: AsyncIterator[tuple[str, Any]], machine: str, report: Report) -> None:
    async for name, payload in events:
        if name == "sessions.move.progress":
            told = msgspec.convert(payload, MoveProgress)
            if told.stage == "sending":
                report(f"Sending to {machine}: {size(told.sent)} of {size(told.total)}")
            elif told.stage == "unpacking":
                report(f"Unpacking on {machine}…")
