"""Starting an ordinary chat, with the folder and the model that the operator picks."""

from collections.abc import Sequence
from pathlib import Path

import click

from pilothouse.cli.keyboard import Keyboard, StopRequestedError, at_terminal
from pilothouse.cli.naming import absolute_folder
from pilothouse.cli.style import aside, complain, styled
from pilothouse.client.client import Client
from pilothouse.errors import PilothouseError, Reason, RefusedError
from pilothouse.protocol.chat import Model
from pilothouse.text import one_line


async def start(client: Client, keyboard: Keyboard) -> str:
    """Give the new chat's key. Piped input is all messages, so it is asked nothing."""
    offer = await client.list_models()
    if offer.login_command:
        raise PilothouseError(f"Codex needs a login for new chats. Run: {offer.login_command}")
    if not at_terminal():
        return await client.create_chat(cwd=Path.cwd())
    try:
        return await _create_as_asked(client, keyboard, offer.models)
    except StopRequestedError:
        raise click.Abort from None


async def _create_as_asked(client: Client, keyboard: Keyboard, models: Sequence[Model]) -> str:
    aside("A new chat. Enter takes what is in brackets, and Tab completes a folder.")
    folder = await _folder(keyboard)
    _list(models)
    model = await _model(keyboard, models)
    while True:
        try:
            return await client.create_chat(cwd=folder, model=model)
        except RefusedError as error:
            if error.reason not in (Reason.CWD_MISSING, Reason.UNKNOWN_MODEL):
                raise
            complain(one_line(str(error)))
            if error.reason == Reason.CWD_MISSING:
                folder = await _folder(keyboard)
            else:
                model = await _model(keyboard, models)


async def _folder(keyboard: Keyboard) -> str:
    typed = await keyboard.answer(f"Folder [{one_line(str(Path.cwd()))}]: ", folders=True)
    return absolute_folder(typed.strip())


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
