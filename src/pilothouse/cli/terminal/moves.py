"""Saying where work came from, and where it went."""

from collections.abc import Iterable

from pilothouse.cli.terminal.style import aside, program, short_id
from pilothouse.protocol.catalog import MovedFrom, MovedTo
from pilothouse.text import one_line


def print_origin(origin: MovedFrom) -> None:
    kind = "chat" if origin.session_key else "session"
    name = short_id(origin.session_key or origin.thread_id or "")
    aside(one_line(f"It came from the {kind} {name} on {origin.host_label}."))


def print_destinations(branches: Iterable[MovedTo]) -> None:
    for each in branches:
        command = f"{program()} chat {short_id(each.session_key)}"
        aside(one_line(f"It was continued on {each.host_label}: {command}"))
