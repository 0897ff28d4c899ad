"""`pilothouse meaning`: search by meaning on this machine."""

import asyncio
import shutil
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pilothouse.cli.arguments.options import config_option, example, json_option
from pilothouse.cli.arguments.remote import print_json
from pilothouse.cli.terminal.confirming import confirm
from pilothouse.cli.terminal.keyboard import at_terminal
from pilothouse.cli.terminal.style import aside, program
from pilothouse.errors import PilothouseError
from pilothouse.state import StateFolder, require_utf8
from pilothouse.text import one_line

if TYPE_CHECKING:
    from pilothouse.config.schema import Config


@click.group(epilog=example("pilothouse meaning on", "pilothouse meaning status"))
def meaning() -> None:
    """Also find sessions that say it in other words.

    A small model does that on this machine, and no text leaves it. Turn it on at each machine that
    should have it. A running Pilothouse follows without a restart.
    """


@meaning.command(
    epilog=example("pilothouse meaning on", "pilothouse meaning on --model ~/models/minilm")
)
@click.option(
    "--model",
    metavar="FOLDER",
    type=click.Path(path_type=Path),
    help="Use the tokenizer.json and model.onnx in this folder, and download nothing.",
)
@click.option("--yes", is_flag=True, help="Download the model without asking.")
@config_option
def on(model: Path | None, yes: bool, config: Path | None) -> None:
    """Turn it on, after asking whether to download the model."""
    from pilothouse.cli.meaning_setting import MeaningSetting
    from pilothouse.search.meaning import hub

    state, setting = StateFolder.default(), MeaningSetting(config)
    if model:
        require_utf8(model := model.absolute(), "That folder")
    wanted = setting.turned_on(model)
    folder = hub.folder_in_use(wanted, state)
    if fault := _setup_fault(wanted, state):
        raise PilothouseError(fault)
    if folder == state.model and _model_fault(folder):
        _download(state, yes=yes)
    if fault := _model_fault(folder):
        raise PilothouseError(f"{fault} Name another folder with --model.")
    setting.turn_on(model)
    click.echo(one_line(f"Search by meaning is on, with the model in {folder}."))
    aside(f"Sessions are read in the background. See how far with: {program()} meaning status")


@meaning.command(epilog=example("pilothouse meaning off"))
@config_option
def off(config: Path | None) -> None:
    """Turn it off, and remove the vectors and the downloaded model."""
    from pilothouse.cli.meaning_setting import MeaningSetting
    from pilothouse.search.meaning import vectors

    state = StateFolder.default()
    MeaningSetting(config).turn_off()
    vectors.erase(state.search)
    shutil.rmtree(state.model, ignore_errors=True)
    click.echo("Search by meaning is off. No vectors are kept, and no downloaded model.")


@meaning.command(epilog=example("pilothouse meaning status --json"))
@json_option
@config_option
def status(as_json: bool, config: Path | None) -> None:
    """Say whether it is on, whether the model works, and how many sessions it has read."""
    from pilothouse.cli.meaning_setting import MeaningSetting
    from pilothouse.search.meaning import hub

    state, current = StateFolder.default(), MeaningSetting(config).config
    if not current.codex.session_catalog.meaning:
        words = f"Search by meaning is off. Turn it on with: {program()} meaning on"
        print_json({"on": False}) if as_json else click.echo(words)
        return
    folder, (done, total) = hub.folder_in_use(current, state), _progress(state)
    fault = _setup_fault(current, state)
    if not fault and (fault := _model_fault(folder)):
        fault += f" Run `{program()} meaning on`."
    if as_json:
        print_json({"on": True, "model": str(folder), "done": done, "total": total, "fault": fault})
    else:
        click.echo(one_line(f"Search by meaning is on, with the model in {folder}."))
        click.echo(f"It has read {done:,} of the {total:,} sessions that are indexed.")
        if fault:
            raise PilothouseError(fault)
    if fault:
        raise click.exceptions.Exit(1)


def _download(state: StateFolder, *, yes: bool) -> None:
    from pilothouse.search.meaning import hub

    click.echo(
        f"This downloads the model {hub.NAME} ({hub.MEGABYTES} MB, for English)\n"
        f"  from {one_line(hub.address())}\n  to {one_line(str(state.model))}\n"
        "After that it uses no network, and no text leaves this machine.",
        err=True,
    )
    if not (yes or at_terminal()):
        raise PilothouseError("There is no terminal to ask at. To agree, add --yes.")
    asyncio.run(confirm("Download it?", yes=yes))
    state.create()
    shutil.rmtree(state.model, ignore_errors=True)  # Whatever is there does not work.
    hub.download(state.model)


def _setup_fault(config: "Config", state: StateFolder) -> str | None:
    from pilothouse.channels import extras

    allowed = config.codex.session_catalog.content_search
    if allowed is False or (allowed is None and state.membership.exists()):
        return "This machine does not allow searching. Set sessionCatalog.contentSearch to true."
    if fault := extras.fault("meaning"):
        return f"The meaning extra {fault}. Run `{extras.command(config)}`, and try again."
    return None


def _model_fault(folder: Path) -> str | None:
    from pilothouse.search.meaning.model import Model, ModelError

    try:
        Model(folder).embed("Does it work?")
    except ModelError as error:
        return one_line(str(error)).rstrip(".") + "."
    return None


def _progress(state: StateFolder) -> tuple[int, int]:
    import sqlite3

    from pilothouse.search.ledger import Ledger
    from pilothouse.search.meaning.vectors import FILE_NAME, Vectors

    done = total = 0
    with suppress(OSError, sqlite3.Error):
        for folder in state.search.iterdir():
            with closing(Ledger(folder)) as ledger:
                total = len(ledger.numbers())
            if (folder / FILE_NAME).exists():
                with closing(Vectors(folder)) as vectors:
                    done = sum(bool(head.version) for head in vectors.heads().values())
    return min(done, total), total
