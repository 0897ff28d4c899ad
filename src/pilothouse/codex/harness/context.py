"""What the parts of the harness share."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol
from weakref import WeakValueDictionary

from msgspec.structs import replace

from pilothouse.codex import switches
from pilothouse.codex.appserver.api import Codex, Policy
from pilothouse.codex.catalog import moved
from pilothouse.codex.harness import policy
from pilothouse.codex.harness.approvals import Permission
from pilothouse.codex.harness.connection import Connection
from pilothouse.config.live import LiveConfig
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.shape import JsonObject
from pilothouse.state import StateFolder
from pilothouse.store.binding import Binding, Choices, Permissions
from pilothouse.store.bindings import Bindings
from pilothouse.store.database import Database
from pilothouse.store.journal import Journal
from pilothouse.tasks import Tasks

NAME_ANOTHER = "Name another, by its whole path."


@dataclass(frozen=True)
class ToolCaller:
    """A model in a chat has `confirm`, with which to ask what only the operator can say."""

    chat_key: str | None = None
    confirm: Callable[[Permission], Awaitable[bool]] | None = None


class Tools(Protocol):
    def specifications(self) -> list[JsonObject]: ...

    async def invoke(self, name: str, arguments: object, caller: ToolCaller) -> JsonObject: ...


@dataclass
class Harness:
    config: LiveConfig
    state: StateFolder
    supervision: Connection
    ordinary: Connection
    database: Database
    journal: Journal
    bindings: Bindings
    tasks: Tasks
    is_node: bool
    """On a node, no gateway gets a wider policy than the node's own configuration."""
    tools: Tools = field(init=False)
    """They work through the harness, so they are made after it."""
    _locks: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)

    def lock(self, name: str) -> asyncio.Lock:
        """Keep our own actions on one thread or chat from interleaving."""
        return self._locks.setdefault(name, asyncio.Lock())

    def require_turns(self, binding: Binding) -> None:
        switches.require(switches.turn_refusal(self.config.current, supervised=binding.supervised))

    def policy(self, cwd: str, choices: Choices) -> Policy:
        if self.is_node:
            choices = replace(choices, exceeds=False)
        homes = {self.supervision.endpoint.home, self.ordinary.endpoint.home}
        return policy.policy_for(cwd, choices, self.config.current, self.state, homes)

    def permissions(self, cwd: str, choices: Choices) -> Permissions:
        chosen, usual = self.policy(cwd, choices), policy.intended(Choices(), self.config.current)
        widened = policy.is_wider(chosen, than=usual)
        return Permissions(chosen.sandbox, chosen.approval, widened)

    def connection_of(self, binding: Binding) -> Connection:
        return self.supervision if binding.supervised else self.ordinary

    async def codex_of(self, binding: Binding) -> Codex:
        codex = await self.connection_of(binding).connect()
        if binding.connection and binding.connection != codex.identity:
            if not moved.is_former_identity(codex, binding.connection):
                raise RefusedError(
                    Reason.CONNECTION_MISMATCH,
                    "This chat belongs to another Codex home or server. Restore CODEX_HOME and the "
                    "appServer settings that it was made with, and restart Pilothouse. If the home "
                    "was moved, a link to it in its old place is enough.",
                )
            await self.bindings.update(binding.chat_key, connection=codex.identity)
        return codex


def require_folder(cwd: str | None, fix: str) -> str:
    """Give a folder's plain path. A `~` is this host's home."""
    with suppress(OSError, RuntimeError, ValueError):
        folder = Path(cwd or "").expanduser()
        if folder.is_absolute() and folder.is_dir():
            return str(folder)
    raise RefusedError(Reason.CWD_MISSING, f"There is no folder {cwd or 'to work in'}. {fix}")
