"""What the commands that make a branch share."""

from collections.abc import Awaitable, Callable
from typing import Any, get_args

import click

from pilothouse.cli.arguments.remote import Command, print_json
from pilothouse.cli.codex import asking
from pilothouse.cli.terminal.keyboard import at_terminal
from pilothouse.client.client import Client
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import Branched, Chat, HistoryKind

_OPTIONS = (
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


def options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


async def make(
    client: Client,
    branch: Callable[..., Awaitable[str]],
    *,
    provider: str | None,
    history: HistoryKind | None,
    as_json: bool,
) -> tuple[Chat, list[str]]:
    """Give the chat and its notices. A terminal is asked for a choice that a refusal offers."""
    notices: list[str] = []
    choices: dict[str, Any] = {"provider": provider} | ({"history": history} if history else {})
    may_ask = at_terminal() and not as_json
    while True:
        try:
            return await client.get_chat(await branch(**choices, on_notice=notices.append)), notices
        except RefusedError as error:
            if may_ask and error.reason == Reason.PROVIDER_DIFFERS:
                choices["provider"] = await asking.provider(error)
            elif may_ask and error.reason == Reason.FULL_HISTORY_UNAVAILABLE:
                await asking.require_messages_only(error)
                choices["history"] = "messages"
            else:
                raise


def print_as_json(chat: Chat, notices: list[str]) -> None:
    print_json(Branched(chat.key, chat.cwd, notices))
