"""`pilothouse hook`: the entry in Codex's hooks.json through which a terminal asks us."""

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
from pilothouse.protocol.catalog import DEFAULT_HOME_ID
from pilothouse.protocol.shape import JsonObject
from pilothouse.state import StateFolder
from pilothouse.text import one_line, revealed

if TYPE_CHECKING:
    from pilothouse.agents.codex.hook.install import Change
    from pilothouse.config.schema import Config, Home

_COLOURS = {"+": "green", "-": "red"}

_home_option = click.option("--home", "home_id", metavar="ID", help="Only this Codex home.")


@click.group(epilog=example("pilothouse hook install"))
def hook() -> None:
    """Let Codex in a terminal ask you here while you are away."""


@hook.command(epilog=example("pilothouse hook install", "pilothouse hook install --home work"))
@_home_option
@json_option
@config_option
def install(home_id: str | None, as_json: bool, config: Path | None) -> None:
    """Add the approval hook to the hooks.json of each Codex home on this machine.

    Other hooks stay as they are. Codex skips ours until you trust it there.
    """
    from pilothouse.agents.codex.hook import install as entry
    from pilothouse.agents.codex.hook.status import HOW_TO_TRUST, advice_for

    command = entry.command_for(StateFolder.default())

    def add(home: "Home", path: Path) -> JsonObject:
        done = f"The hook is in {path}. Codex skips it until you trust it.\n{HOW_TO_TRUST}"
        same = f"The hook is already in {path}. Check it with: {program()} hook status"
        return _changed(entry.install(path, command), advice_for(home.id, home.folder, done), same)

    reports = _in_each_home(_usable(config), home_id, add, as_json)
    if any(report["changed"] for report in reports) and not as_json:
        click.echo(f"Then, before you leave: {program()} away on")


@hook.command(epilog=example("pilothouse hook status"))
@_home_option
@json_option
@config_option
def status(home_id: str | None, as_json: bool, config: Path | None) -> None:
    """Say whether the hook is not installed, untrusted or working."""
    from pilothouse.agents.codex.hook.status import advice_for, hook_status

    logging.basicConfig(handlers=[logging.NullHandler()])  # The status tells what went wrong.
    state, loaded = StateFolder.default(), _loaded(config)

    def check(home: "Home", path: Path) -> JsonObject:
        found = asyncio.run(hook_status(state, loaded, home=home.folder))
        return {"state": found.state, "message": advice_for(home.id, home.folder, found.message)}

    _in_each_home(loaded, home_id, check, as_json)


@hook.command(epilog=example("pilothouse hook uninstall"))
@_home_option
@json_option
@config_option
def uninstall(home_id: str | None, as_json: bool, config: Path | None) -> None:
    """Take the approval hook out again. Other hooks keep their trust."""
    from pilothouse.agents.codex.hook import install as entry

    def remove(home: "Home", path: Path) -> JsonObject:
        done, same = f"Removed the hook from {path}.", "The hook is not installed."
        return _changed(entry.uninstall(path), done, same)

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
    act: Callable[["Home", Path], JsonObject],
    as_json: bool,
) -> list[JsonObject]:
    """Print what `act` reports of each hooks.json. A home that fails stops no other."""
    from pilothouse.agents.codex.appserver.endpoint import user_home
    from pilothouse.agents.codex.hook.install import file_in
    from pilothouse.config import homes

    known = homes.with_default(config, user_home())
    reports, failures = [], []
    for home in known if only is None else [homes.named(known, only)]:
        path = file_in(home.folder)
        try:
            if not (home.is_there or home.id == DEFAULT_HOME_ID):
                raise PilothouseError(homes.missing_folder(home))
            reports.append(report := {"id": home.id, "path": str(path)} | act(home, path))
        except PilothouseError as error:
            failures.append(str(error))
            continue
        if not as_json:
            _print(report, heading=len(known) > 1)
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


def _print(report: JsonObject, *, heading: bool) -> None:
    if heading:
        click.echo(styled(f"Codex home {report['id']}", bold=True))
    for line in (diff := report.get("diff", ())):
        click.echo(styled(revealed(line), _COLOURS.get(line[:1])))
    click.echo(revealed("\n" * bool(diff) + report["message"] + "\n" * heading))
