"""Completing what is typed. Only a terminal's prompt imports this, as it is slow to load."""

import re
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import suppress

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from pilothouse.client.client import Client
from pilothouse.errors import PilothouseError
from pilothouse.protocol.chat import SlashCommand
from pilothouse.text import one_line

_MENTION = re.compile(r"(?<!\S)[@$]\S{0,400}\Z")
_WIDEST_ARGUMENTS = 16  # Any more would leave no room for the help.
_WHEN_LOCKED = {"never": "(not in this chat) ", "query": "(here it only shows) "}


def wants_menu(document: Document) -> bool:
    return document.text.startswith("/") or bool(_MENTION.search(document.text_before_cursor))


class MentionCompleter(Completer):
    """`@` is a file and `$` a skill. The chat's host knows them, so they come only by awaiting."""

    def __init__(self, client: Client, key: str) -> None:
        self._client = client
        self._key = key

    def get_completions(
        self, document: Document, complete_event: CompleteEvent
    ) -> Iterator[Completion]:
        return iter(())

    async def get_completions_async(
        self, document: Document, complete_event: CompleteEvent
    ) -> AsyncGenerator[Completion, None]:
        if mention := _MENTION.search(document.text_before_cursor):
            with suppress(PilothouseError):  # Sending the message will say what is wrong.
                for each in await self._client.complete(self._key, mention[0]):
                    label, detail = one_line(each.label), one_line(each.detail)
                    yield Completion(each.text, -len(mention[0]), label, detail)


class SlashCompleter(Completer):
    def __init__(self, commands: Sequence[SlashCommand], *, locked: bool) -> None:
        self._commands = commands
        self._locked = locked

    def get_completions(
        self, document: Document, complete_event: CompleteEvent
    ) -> Iterator[Completion]:
        typed = document.text_before_cursor.lower()
        if not typed.startswith("/"):
            return
        for command in self._commands:
            # `/stat` finds `/codex status` too.
            if command.name.startswith(typed) or command.name.startswith(f"/codex {typed[1:]}"):
                yield Completion(command.name, -len(typed), _usage(command), self._help(command))
            elif typed.startswith(f"{command.name} "):
                *before, word = typed.split(" ")
                for choice in command.choices:
                    if choice.startswith(word) and choice not in before:
                        yield Completion(choice, -len(word))

    def _help(self, command: SlashCommand) -> str:
        return _WHEN_LOCKED.get(command.when_locked, "") * self._locked + one_line(command.help)


def _usage(command: SlashCommand) -> str:
    arguments = command.arguments if len(command.arguments) <= _WIDEST_ARGUMENTS else "…"
    return one_line(f"{command.name} {arguments}")
