"""What the commands that make a branch share."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar, get_args

import click

from pilothouse.cli.arguments.naming import folder_on
from pilothouse.cli.arguments.options import together
from pilothouse.cli.arguments.remote import print_json
from pilothouse.cli.codex import asking
from pilothouse.cli.terminal.keyboard import at_terminal
from pilothouse.client.client import Client
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import Branched, Chat, HistoryKind

T = TypeVar("T")

options = together(
    click.option("--model", metavar="MODEL", help="The branch's model."),
    click.option(
        "--provider",
        metavar="NAME",
        help="The model provider that gets the history. It is needed when Codex's default is not "
        "the session's own.",
    ),
    click.option(
        "--history",
        type=click.Choice(get_args(HistoryKind)),
        help="What its model gets: all that Codex has, which is the default, or only the newest "
        "messages, with no tool output or images.",
    ),
)


def choices(
    to_host_id: str | None,
    cwd: str | None,
    model: str | None,
    provider: str | None,
    history: HistoryKind | None,
) -> dict[str, Any]:
    """Give the keywords that every call for a branch takes, and a move's preview too."""
    place = {"to_host_id": to_host_id, "cwd": cwd}
    return place | {"model": model, "provider": provider, "history": history}


async def make(
    client: Client, branch: Callable[..., Awaitable[str]], choices: dict[str, Any], *, as_json: bool
) -> tuple[Chat, list[str]]:
    """Give the chat and its notices."""
    notices: list[str] = []
    key = await with_questions(partial(branch, on_notice=notices.append), choices, as_json=as_json)
    return await client.get_chat(key), notices


async def with_questions(
    call: Callable[..., Awaitable[T]], choices: dict[str, Any], *, as_json: bool
) -> T:
    """Ask a terminal for each choice that a refusal offers, and keep its answer in `choices`."""
    about_clone = {Reason.CLONE_NEEDED}
    while True:
        try:
            return await call(**{name: value for name, value in choices.items() if value})
        except RefusedError as error:
            if as_json or not at_terminal():
                raise
            if error.reason == Reason.PROVIDER_DIFFERS:
                choices["provider"] = await asking.provider(error)
            elif error.reason == Reason.FULL_HISTORY_UNAVAILABLE:
                await asking.require_messages_only(error)
                choices["history"] = "messages"
            elif error.reason in about_clone:
                choices["cwd"] = folder_on(choices["to_host_id"], await asking.clone(error))
                about_clone.add(Reason.CWD_MISSING)  # The answer may be mistyped.
            else:
                raise


def print_as_json(chat: Chat, notices: list[str]) -> None:
    print_json(Branched(chat.key, chat.cwd, notices))
