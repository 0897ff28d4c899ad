"""Starting a chat, with the home, the folder and the model that the operator picks."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, TypeAlias

import click

from pilothouse.cli.arguments.naming import folder_on
from pilothouse.cli.terminal.keyboard import Keyboard, StopRequestedError, at_terminal
from pilothouse.cli.terminal.style import aside, complain, styled
from pilothouse.client.client import Client
from pilothouse.errors import PilothouseError, Reason, RefusedError
from pilothouse.protocol.catalog import LOCAL_HOST_ID
from pilothouse.protocol.chat import Model
from pilothouse.text import one_line

Home: TypeAlias = Literal["agent", "user"]

_HOMES: dict[Home, str] = {
    "user": "Your own login, skills and MCP servers; Codex chooses the model",
    "agent": "A separate Codex home; you choose the model",
}

home_option = click.option(
    "--home",
    type=click.Choice(list(_HOMES)),
    help="`user` makes a supervised chat in your own Codex home, and `agent` an ordinary one.",
)


async def start(client: Client, keyboard: Keyboard, host_id: str, home: Home | None) -> str:
    """Give the new chat's key. Piped input is all messages, so it is asked nothing."""
    try:
        return await _start(client, keyboard, host_id, home)
    except StopRequestedError:
        raise click.Abort from None


async def _start(client: Client, keyboard: Keyboard, host_id: str, home: Home | None) -> str:
    if home is None:
        has_choice = at_terminal() and await _supervises(client, host_id)
        home = await _home(keyboard) if has_choice else "agent"
    offer = await client.list_models(host_id=host_id, home=home)
    if offer.login_command:
        run = "Run" if host_id == LOCAL_HOST_ID else "On that machine, run"
        raise PilothouseError(f"Codex needs a login for new chats. {run}: {offer.login_command}")
    usual = str(Path.cwd()) if host_id == LOCAL_HOST_ID else offer.default_cwd
    if not at_terminal():
        return await client.create_chat(cwd=_folder_named(host_id, ""), host_id=host_id, home=home)
    return await _create_as_asked(client, keyboard, host_id, home, usual, offer.models)


async def _supervises(client: Client, host_id: str) -> bool:
    try:
        await client.list_models(host_id=host_id, home="user")
    except RefusedError:
        return False
    return True


async def _home(keyboard: Keyboard) -> Home:
    names: dict[str, Home] = {"": "user"}
    for number, (home, described) in enumerate(_HOMES.items(), start=1):
        names |= {str(number): home, home: home}
        click.echo(f"{number:3}. {home:5}  {styled(described, dim=True)}", err=True)
    while True:
        said = await keyboard.answer("Codex home, by number or name [user]: ")
        if chosen := names.get(said.strip().lower()):
            return chosen
        complain("Type 1 or 2, or press Ctrl-C to leave.")


async def _create_as_asked(
    client: Client,
    keyboard: Keyboard,
    host_id: str,
    home: Home,
    usual_folder: str,
    models: Sequence[Model],
) -> str:
    completion = ", and Tab completes a folder" * (host_id == LOCAL_HOST_ID)
    aside(f"A new chat. Enter takes what is in brackets{completion}.")
    folder = await _folder(keyboard, host_id, usual_folder)
    model = None
    if home == "agent":
        _list(models)
        model = await _model(keyboard, models)
    while True:
        try:
            return await client.create_chat(cwd=folder, model=model, host_id=host_id, home=home)
        except RefusedError as error:
            if error.reason not in (Reason.CWD_MISSING, Reason.UNKNOWN_MODEL):
                raise
            complain(one_line(str(error)))
            if error.reason == Reason.CWD_MISSING:
                folder = await _folder(keyboard, host_id, usual_folder)
            else:
                model = await _model(keyboard, models)


async def _folder(keyboard: Keyboard, host_id: str, usual: str) -> str | None:
    typed = await keyboard.answer(f"Folder [{one_line(usual)}]: ", folders=host_id == LOCAL_HOST_ID)
    return _folder_named(host_id, typed)


def _folder_named(host_id: str, typed: str) -> str | None:
    """Nothing typed is the current folder here, and its own default on a node."""
    return folder_on(host_id, typed.strip()) or None


def _list(models: Sequence[Model]) -> None:
    for number, model in enumerate(models, start=1):
        described = styled(f"  {one_line(model.description)}", dim=True) * bool(model.description)
        click.echo(f"{number:3}. {one_line(model.id)}{described}", err=True)


async def _model(keyboard: Keyboard, models: Sequence[Model]) -> str | None:
    """Give None for the default, which the chat then follows if it changes."""
    default = next((model.id for model in models if model.is_default), "Codex's choice")
    said = (await keyboard.answer(f"Model, by number or name [{one_line(default)}]: ")).strip()
    by_number = {str(number): model.id for number, model in enumerate(models, start=1)}
    return by_number.get(said, said) or None
