"""`pilothouse hook`: the entry among an agent's hooks through which a terminal asks us."""

import asyncio
import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pilothouse.cli.arguments.options import config_option, example, json_option
from pilothouse.cli.arguments.remote import print_json
from pilothouse.cli.terminal.style import complain, program, styled
from pilothouse.errors import PilothouseError
from pilothouse.protocol.shape import JsonObject
from pilothouse.state import StateFolder
from pilothouse.text import one_line, revealed

if TYPE_CHECKING:
    from pilothouse.agents.hook.entry import Change
    from pilothouse.config.schema import Config
    from pilothouse.hooked_homes import HookedHome

_COLOURS = {"+": "green", "-": "red"}

_home_option = click.option(
    "--home", "home_id", metavar="ID", help="Only this Codex home, or `claude`."
)


@click.group(epilog=example("pilothouse hook install"))
def hook() -> None:
    """Let a session in a terminal ask you here while you are away."""


@hook.command(epilog=example("pilothouse hook install", "pilothouse hook install --home work"))
@_home_option
@json_option
@config_option
def install(home_id: str | None, as_json: bool, config: Path | None) -> None:
    """Add the approval hook to each Codex home on this machine, and to Claude Code if it is here.

    Other hooks and settings stay as they are. Codex skips ours until you trust it there.
    """
    from pilothouse.agents.hook.entry import command_for

    command = command_for(StateFolder.default())

    def add(home: "HookedHome") -> JsonObject:
        done = f"The hook is in {home.file.path}. {home.next_step}"
        same = f"The hook is already in {home.file.path}. Check it with: {program()} hook status"
        return _changed(home.file.install(command), done, same)

    reports = _in_each_home(_usable(config), home_id, add, as_json)
    if any(report["changed"] for report in reports) and not as_json:
        click.echo(f"Then, before you leave: {program()} away on")


@hook.command(epilog=example("pilothouse hook status"))
@_home_option
@json_option
@config_option
def status(home_id: str | None, as_json: bool, config: Path | None) -> None:
    """Say whether the hook is not installed, untrusted or working."""
    logging.basicConfig(handlers=[logging.NullHandler()])  # The status tells what went wrong.

    async def check(home: "HookedHome") -> JsonObject:
        found = await home.status()
        return {"state": found.state, "message": found.message}

    _in_each_home(_loaded(config), home_id, lambda home: asyncio.run(check(home)), as_json)


@hook.command(epilog=example("pilothouse hook uninstall"))
@_home_option
@json_option
@config_option
def uninstall(home_id: str | None, as_json: bool, config: Path | None) -> None:
    """Take the approval hook out again. Other hooks keep their trust."""

    def remove(home: "HookedHome") -> JsonObject:
        done, same = f"Removed the hook from {home.file.path}.", "The hook is not installed."
        return _changed(home.file.uninstall(), done, same)

    _in_each_home(_usable(config), home_id, remove, as_json)


def _loaded(path: Path | None) -> "Config":
    from pilothouse.config.load import load

    return load((path or StateFolder.default().config).expanduser())


def _usable(path: Path | None) -> "Config | None":
    """A broken configuration must not keep the hook in the default home."""
    try:
        return _loaded(path)
    except PilothouseError as error:
        complain(one_line(f"Only the default Codex home is known. {error}"))
        return None


def _in_each_home(
    config: "Config | None",
    only: str | None,
    act: Callable[["HookedHome"], JsonObject],
    as_json: bool,
) -> list[JsonObject]:
    """Print what `act` reports of each home. One that fails stops no other."""
    from pilothouse.config.homes import named
    from pilothouse.hooked_homes import hooked_homes

    known = hooked_homes(StateFolder.default(), config)
    reports, failures = [], []
    for home in known if only is None else [named(known, only)]:
        try:
            if home.missing:
                raise PilothouseError(home.missing)
            reports.append(report := {"id": home.id, "path": str(home.file.path)} | act(home))
        except PilothouseError as error:
            failures.append(str(error))
            continue
        if not as_json:
            _print(report, home.label if len(known) > 1 else None)
    if failures:
        raise PilothouseError(" ".join(failures))
    if as_json:
        print_json(reports[0] | {"homes": reports})
    return reports


def _changed(change: "Change", done: str, same: str) -> JsonObject:
    import difflib

    before, after = change.before.splitlines(), change.after.splitlines()
    diff = list(difflib.unified_diff(before, after, lineterm=""))[2:]
    return {"ok": True, "changed": bool(diff), "diff": diff, "message": done if diff else same}


def _print(report: JsonObject, heading: str | None) -> None:
    if heading:
        click.echo(styled(heading, bold=True))
    for line in (diff := report.get("diff", ())):
        click.echo(styled(revealed(line), _COLOURS.get(line[:1])))
    click.echo(revealed("\n" * bool(diff) + report["message"] + "\n" * bool(heading)))
