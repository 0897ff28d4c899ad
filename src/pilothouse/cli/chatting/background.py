"""What is alive in a chat between its turns."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from pilothouse.cli.terminal.style import aside, program, short_id
from pilothouse.client.base import matching, only
from pilothouse.client.client import Client
from pilothouse.errors import RefusedError
from pilothouse.protocol.chat import Background
from pilothouse.text import one_line

_KINDS = {"command": "command", "agent": "sub-agent", "goal": "goal"}


def described(work: Background) -> str:
    return f"{_KINDS[work.kind]}: {one_line(work.label)}"


def named(alive: Sequence[Background], typed: str) -> Sequence[Background]:
    """A command's id may be so short that it starts another."""
    by_id = {work.id.lower(): work for work in alive}
    if (part := typed.strip().lower()) == "all":
        return alive
    found = [part] if part in by_id else matching({id_: id_ for id_ in by_id}, part)
    return [by_id[only(found, "background work", typed, "Without --stop, this lists it.")]]


def table(alive: Sequence[Background]) -> Iterator[str]:
    for work in alive:
        yield f"{one_line(short_id(work.id)):8}  {described(work)}"


def show(heading: str, alive: Sequence[Background]) -> None:
    if alive:
        aside("\n".join([heading, *(f"  {described(work)}" for work in alive)]))


async def tell_what_is_alive(client: Client, key: str) -> None:
    with suppress(RefusedError):  # Its machine may have gone offline.
        alive = await client.list_background(key)
        command = f"{program()} chats background {short_id(key)} --stop all"
        show(f"Still alive, until `{command}`:", alive)
