"""What an item of a transcript or a chat is, in the same terms for every agent."""

from typing import Literal, TypeAlias

from pilothouse.protocol.requests import FileChange
from pilothouse.protocol.shape import Shape

Outcome: TypeAlias = Literal["running", "declined", "failed"]
ItemKind: TypeAlias = Literal[
    "prompt", "reply", "reasoning", "plan", "command", "fileChange", "image", "agent", "other"
]


class ItemView(Shape):
    """All that an interface needs beside the item's text, so that none reads the raw item.

    A command's text is `$`, the command, and then its output. An item of the kind `other` has a
    `label`, and perhaps a `summary` of its result. One of the kind `agent` has a `label` that says
    what was done with the sub-agents in `agent_ids`, and their task as its `summary`.
    """

    kind: ItemKind
    label: str = ""
    summary: str = ""
    outcome: Outcome | None = None
    command: str | None = None
    exit_code: int | None = None
    changes: list[FileChange] = []
    agent_ids: list[str] = []
    images: list[list[str | int]] = []
    """The path to each in the raw item, where it is a data URL or a PNG in base64."""
