"""`pilothouse tidy`: what takes the disk, and archiving or restoring many sessions together."""

import functools
import re
import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import click
from click.core import ParameterSource

from pilothouse import exits
from pilothouse.cli.arguments.naming import project_named
from pilothouse.cli.arguments.options import (
    example,
    home_option,
    json_option,
    machine_option,
    together,
)
from pilothouse.cli.arguments.remote import Command, print_json, with_client
from pilothouse.cli.codex.locating import chat_or_thread
from pilothouse.cli.codex.progress import progress
from pilothouse.cli.terminal import tidying
from pilothouse.cli.terminal.confirming import confirm
from pilothouse.cli.terminal.keyboard import at_terminal
from pilothouse.cli.terminal.style import aside, program, short_id, warn
from pilothouse.client.base import matching, only
from pilothouse.client.client import Client
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.tidy import MOST_IN_A_BATCH, Batch, BatchAction, Place, Rule
from pilothouse.text import one_line

_SIZE = re.compile(r"(\d{1,6}(?:\.\d+)?) ?(?:([kmg])(?:i?b)?|b)")
_AGE = re.compile(r"(\d{1,4}) ?(h|d|w|mo|y)")
_HOURS = {"h": 1, "d": 24, "w": 7 * 24, "mo": 30 * 24, "y": 365 * 24}
_TIMEOUT_MS = 75_000
_SHOWN = 15
_ALL_BATCHES = 1000
_FREES_NOTHING = "Archiving frees no space: Codex only moves a session's file to another folder."
_NO_OTHER_CLIENT = (
    "Make sure that no other Codex client runs them. Pilothouse cannot see an older Codex, and one "
    "could start between its checks and the archive."
)


def _bytes(typed: str) -> int:
    if not (found := _SIZE.fullmatch(typed.strip().lower())):
        raise ValueError(f"{typed!r} is not a size with a unit, such as 500KB, 10MB or 1.5GB.")
    return int(float(found[1]) * 1024 ** "bkmg".index(found[2] or "b"))


def _moment(typed: str) -> int:
    """There are no minutes, since whoever types `6m` here means months."""
    if found := _AGE.fullmatch(typed.strip().lower()):
        return max(0, int(1000 * (time.time() - 3600 * int(found[1]) * _HOURS[found[2]])))
    try:
        return max(0, int(1000 * datetime.fromisoformat(typed.strip()).timestamp()))
    except (ValueError, OverflowError):
        raise ValueError(f"{typed!r} is not like 12h, 30d, 8w, 6mo, 1y or 2026-03-01.") from None


_yes_option = click.option(
    "--yes", is_flag=True, help="Do not ask: you know that no other Codex client runs them."
)
_choosing = together(
    click.option("--project", metavar="NAME", help="Only this project, by its name or its folder."),
    click.option(
        "--older-than", metavar="AGE", type=_moment, help="Unused for 30d, 6mo or since 2026-03-01."
    ),
    click.option("--larger-than", metavar="SIZE", type=_bytes, help="Over this size: 500KB, 10MB."),
    machine_option(help="Only this machine, by its name or its id."),
    click.option("--session", "named", multiple=True, metavar="ID", help="Just this; repeatable."),
    home_option,
    click.option("--dry-run", is_flag=True, help="Show what would happen, and change nothing."),
    _yes_option,
    click.option(
        "--limit", type=click.IntRange(1, MOST_IN_A_BATCH), metavar="N", help="Rows of a table."
    ),
    json_option,
)


@dataclass(frozen=True)
class _Asked:
    project: str | None
    older_than: int | None
    larger_than: int | None
    host: str | None
    named: tuple[str, ...]
    home: str | None
    dry_run: bool
    yes: bool
    limit: int | None
    as_json: bool


def _unless_a_subcommand(command: Command) -> Command:
    """An option before a subcommand would be dropped, and `--dry-run` must never be."""

    @functools.wraps(command)
    def run(**options: Any) -> None:
        context = click.get_current_context()
        if not (name := context.invoked_subcommand):
            command(**options)
        elif any(context.get_parameter_source(o) is ParameterSource.COMMANDLINE for o in options):
            raise click.UsageError(f"Give the options after `{name}`.")

    return run


@click.group(
    invoke_without_command=True,
    epilog=example(
        "pilothouse tidy",
        "pilothouse tidy --older-than 90d --dry-run",
        "pilothouse tidy --project harbor --larger-than 5MB",
        "pilothouse tidy undo",
    ),
)
@_unless_a_subcommand
@_choosing
@with_client(_TIMEOUT_MS)
async def tidy(client: Client, **options: Any) -> None:
    """Show what takes the disk or, with a filter, archive many sessions.

    It shows what it would archive, and asks first. A filter never takes a pinned session.
    """
    await _choose_and_act(client, "archive", _Asked(**options))


@tidy.command(epilog=example("pilothouse tidy restore", "pilothouse tidy restore --project harbor"))
@_choosing
@with_client(_TIMEOUT_MS)
async def restore(client: Client, **options: Any) -> None:
    """Show the archived sessions or, with a filter, restore many."""
    await _choose_and_act(client, "restore", _Asked(**options))


@tidy.command(epilog=example("pilothouse tidy undo", "pilothouse tidy undo 5e1f09ac"))
@click.argument("batch", required=False)
@_yes_option
@json_option
@with_client(_TIMEOUT_MS)
async def undo(client: Client, batch: str | None, yes: bool, as_json: bool) -> None:
    """Take back the last archive or restore.

    BATCH names an earlier one, by its ID in `pilothouse tidy history`.
    """
    known = {each.id: each for each in await client.list_batches(limit=_ALL_BATCHES)}
    if batch is not None:
        hint = f"See `{program()} tidy history`."
        found = known[only(matching({each: each for each in known}, batch), "batch", batch, hint)]
    elif undoable := [each for each in known.values() if each.can_undo]:
        found = undoable[0]
    else:
        raise RefusedError(Reason.NOT_FOUND, "There is nothing to undo.")
    if found.can_undo and found.action == "restore":
        await _agree(
            f"Archive {tidying.sessions(found.done.sessions)} again?", _NO_OTHER_CLIENT, yes
        )
    undoing = await client.undo_batch(found.id, confirm_no_other_runner=True)
    await _follow(client, undoing, as_json)


@tidy.command(epilog=example("pilothouse tidy history"))
@click.option(
    "--limit",
    type=click.IntRange(1, _ALL_BATCHES),
    default=20,
    metavar="N",
    help="How many; 20 by default.",
)
@json_option
@with_client()
async def history(client: Client, limit: int, as_json: bool) -> None:
    """List the recent archives and restores."""
    batches = await client.list_batches(limit=limit)
    if as_json:
        print_json({"batches": batches})
    else:
        _print(tidying.batch_table(batches) if batches else ["Nothing has been archived here yet."])


async def _choose_and_act(client: Client, action: BatchAction, asked: _Asked) -> None:
    if (chosen := await _chosen(client, asked)) == Rule():
        await _show_disk(client, action, asked)
        return
    preview = await client.preview_batch(chosen, action=action)
    if not asked.as_json:
        _show_preview(preview, asked.limit or (None if asked.dry_run else _SHOWN))
    if asked.dry_run or not preview.waiting.sessions:
        if asked.as_json:
            print_json(preview)
        elif preview.waiting.sessions:
            click.echo(f"This would {action} {tidying.in_words(preview.waiting)}.")
        else:
            click.echo(f"There is nothing to {action}.")
        if asked.named and preview.skipped.sessions and not asked.dry_run:
            raise click.exceptions.Exit(exits.REFUSED)
        return
    warning = f"{_FREES_NOTHING} {_NO_OTHER_CLIENT}" if action == "archive" else ""
    await _agree(f"{action.title()} {tidying.in_words(preview.waiting)}?", warning, asked.yes)
    started = await client.start_batch(preview.id, confirm_no_other_runner=True)
    await _follow(client, started, asked.as_json, preview)
    if asked.named and preview.skipped.sessions:
        raise click.exceptions.Exit(exits.REFUSED)


async def _chosen(client: Client, asked: _Asked) -> Rule | list[Place]:
    if not asked.named:
        if asked.home:
            raise click.UsageError("--home goes only with --session.")
        return Rule(
            None
            if asked.project is None
            else await project_named(client, asked.project, to_tidy=True),
            None if asked.host is None else await client.resolve_host(asked.host),
            asked.older_than,
            asked.larger_than,
        )
    if (asked.project, asked.older_than, asked.larger_than) != (None, None, None):
        raise click.UsageError("Give either --session or filters, not both.")
    found = [await chat_or_thread(client, each, asked.host, asked.home) for each in asked.named]
    return [
        Place(session_key=each)
        if isinstance(each, str)
        else Place(
            host_id=each["host_id"], thread_id=each["thread"], source_home_id=each["home_id"]
        )
        for each in found
    ]


async def _show_disk(client: Client, action: BatchAction, asked: _Asked) -> None:
    limit = asked.limit or _SHOWN
    disk = await client.measure_disk(archived=action == "restore", limit=limit)
    if asked.as_json:
        print_json(disk)
        return
    _print(tidying.disk_tables(disk, limit))
    left_out = [f"{h.label} is left out. {h.error.message}" for h in disk.hosts if h.error]
    for notice in (*left_out, *disk.notices):
        warn(one_line(notice))
    if action == "archive":
        aside(_FREES_NOTHING)
        aside(f"To archive many, add a filter: {program()} tidy --older-than 90d")
    else:
        aside("To restore some, add a filter such as --project, or name one with --session.")


def _show_preview(preview: Batch, limit: int | None) -> None:
    _print(tidying.refusals([step for step in preview.steps if step.state == "skipped"], limit))
    if going := [step for step in preview.steps if step.state == "waiting"]:
        _print(tidying.step_table(going, limit))
    for notice in preview.notices:
        warn(one_line(notice))


async def _agree(question: str, warning: str, yes: bool) -> None:
    """A script must say `--yes`, since a wide filter takes a whole machine."""
    if not (yes or at_terminal()):
        words = f"{question} To do that with nobody to ask, add --yes. {warning}"
        raise RefusedError(Reason.CONFIRMATION_REQUIRED, words)
    await confirm(question, warning, yes=yes)


async def _follow(client: Client, batch: Batch, as_json: bool, shown: Batch | None = None) -> None:
    """Tell how a batch ends, but for the steps that its preview has shown as skipped."""
    hint = "The gateway goes on if you leave."
    with progress(f"Starting on {tidying.sessions(batch.size)} ...", hint=hint) as report:
        batch = await client.wait_for_batch(
            batch.id, on_progress=lambda now: report(f"{tidying.headline(now)} ...")
        )
    told = {s.session.identity for s in (shown.steps if shown else ()) if s.state == "skipped"}
    failed = [
        step
        for step in batch.steps
        if step.state in ("skipped", "unsure") and step.session.identity not in told
    ]
    if as_json:
        print_json(batch)
    else:
        _print(tidying.refusals(failed, None))
        click.echo(f"{tidying.headline(batch)}{', then it stopped' * (batch.state == 'stopped')}.")
        if batch.can_undo:
            aside(f"To undo that: {program()} tidy undo {short_id(batch.id)}")
    if failed or batch.state == "stopped":
        raise click.exceptions.Exit(exits.REFUSED)


def _print(lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(line)
