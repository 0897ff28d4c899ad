"""What a check is given, and what it gives back."""

from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

import msgspec

from pilothouse.agents.codex.appserver.endpoint import user_home
from pilothouse.config import homes
from pilothouse.config.schema import Config, Home
from pilothouse.protocol.nodes import Node
from pilothouse.state import StateFolder

Status: TypeAlias = Literal["ok", "note", "fail"]


class Finding(msgspec.Struct, frozen=True):
    """One line of the report. A failure's message ends with the fix."""

    check: str
    status: Status
    message: str


@dataclass
class Installation:
    """What is examined. A check leaves here what later ones need, and None if it could not."""

    state: StateFolder
    config_path: Path
    secrets: set[str] = field(default_factory=set)
    config: Config | None = None
    nodes: list[Node] | None = None

    @property
    def is_node(self) -> bool:
        return self.state.membership.exists()

    @property
    def user_homes(self) -> list[Home]:
        return homes.with_default(self.config, user_home())


Check: TypeAlias = Callable[[Installation], AsyncIterator[Finding]]
