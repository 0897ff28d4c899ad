"""What comes from Telegram, and what waits to go there. A conversation is Telegram's chat id."""

from typing import NamedTuple

from msgspec import Struct


class Button(Struct):
    label: str
    data: str


class Say(Struct, tag="say"):
    """With a `handle`, its buttons belong to a request, and change when that is settled."""

    text: str
    buttons: list[Button] = []
    handle: str | None = None


class Settle(Struct, tag="settle"):
    handle: str
    outcome: str


class Said(NamedTuple):
    """`replied_data` is that of the last button under the message of ours that it replies to."""

    conversation: int
    user: int
    text: str
    photo_id: str | None
    replied_data: str | None


class Pressed(NamedTuple):
    conversation: int
    user: int
    data: str
    press_id: str


class Update(NamedTuple):
    id: int
    event: Said | Pressed | None


class Identity(NamedTuple):
    id: int
    username: str
