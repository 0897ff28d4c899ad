"""Starting a chat, with the home, the folder and the model that the operator picks."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypeAlias, TypedDict

import click

from pilothouse.cli.arguments.naming import folder_on, require_home
from pilothouse.cli.terminal.keyboard import Keyboard, StopRequestedError, at_terminal
from pilothouse.cli.terminal.style import aside, complain, styled
from pilothouse.client.client import Client
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.catalog import DEFAULT_HOME_ID, LOCAL_HOST_ID
from pilothouse.protocol.chat import Model
from pilothouse.text import one_line

AGENT, _USER = "agent", "user"
_Create: TypeAlias = Callable[..., Awaitable[str]]


class HomeArguments(TypedDict):
    home: Literal["agent", "user"]
    home_id: str | None


async def home_named(client: Client, host_id: str, typed: str) -> HomeArguments:
    """`--home` is the agent's home, the user's default one, or any home by its id."""
    name = typed.strip().lower()
    home_id = None if name in (AGENT, _USER) else name
    await require_home(client, host_id, home_id)
    return HomeArguments(home="agent" if name == AGENT else "user", home_id=home_id)


async def start(
    client: Client, keyboard: Keyboard, create: _Create, host_id: str, name: str | None
) -> str:
    """Give the new chat's key. Piped input is all messages, so it is asked nothing."""
    try:
        return await _start(client, keyboard, create, host_id, name)
    except StopRequestedError:
        raise click.Abort from None


async def _start(
    client: Client, keyboard: Keyboard, create: _Create, host_id: str, name: str | None
) -> str:
    if not name:
        has_choice = at_terminal() and await _supervises(client, host_id)
        name = await _home(client, keyboard, host_id) if has_choice else AGENT
    home = await home_named(client, host_id, name)
    offer = await client.list_models(host_id=host_id, **home)
    if offer.login_command:
        run = "Run" if host_id == LOCAL_HOST_ID else "On that machine, run"
        words = f"Codex needs a login for new chats. {run}: {offer.login_command}"
        raise RefusedError(Reason.LOGIN_REQUIRED, words)
    usual = str(Path.cwd()) if host_id == LOCAL_HOST_ID else offer.default_cwd
    if not at_terminal():
        return await create(cwd=_folder_named(host_id, ""), host_id=host_id, **home)
    return await _create_as_asked(create, keyboard, host_id, home, usual, offer.models)


async def _supervises(client: Client, host_id: str) -> bool:
    try:
        await client.list_models(host_id=host_id, home="user")
    except RefusedError:
        return False
    return True


async def _home(client: Client, keyboard: Keyboard, host_id: str) -> str:
    choices = {_USER: "Your own login, skills and MCP servers; Codex chooses the model"}
    with suppress(RefusedError):  # The catalog may be off.
        for host in await client.list_threads(host_id=host_id, limit=1):
            further = (each for each in host.homes if each.id != DEFAULT_HOME_ID)
            choices |= {each.id: f'The same, in your Codex home "{each.label}"' for each in further}
    choices[AGENT] = "A separate Codex, with its own login; you choose the model"
    names, width = {"": _USER, DEFAULT_HOME_ID: _USER}, max(map(len, choices))
    for number, (home, described) in enumerate(choices.items(), start=1):
        names |= {str(number): home, home: home}
        line = f"{number:3}. {one_line(home):{width}}  {styled(one_line(described), dim=True)}"
        click.echo(line, err=True)
    while True:
        said = await keyboard.answer("Which Codex, by number or name [user]: ")
        if chosen := names.get(said.strip().lower()):
            return chosen
        complain(f"Type a number from 1 to {len(choices)}, or press Ctrl-C to leave.")


async def _create_as_asked(
    create: _Create,
    keyboard: Keyboard,
    host_id: str,
    home: HomeArguments,
    usual_folder: str,
    models: Sequence[Model],
) -> str:
    completion = ", and Tab completes a folder" * (host_id == LOCAL_HOST_ID)
    aside(f"A new chat. Enter takes what is in brackets{completion}.")
    folder = await _folder(keyboard, host_id, usual_folder)
    model = None
    if home["home"] == AGENT:
        _list(models)
        model = await _model(keyboard, models)
    while True:
        try:
            return await create(cwd=folder, model=model, host_id=host_id, **home)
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
