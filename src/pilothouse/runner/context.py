"""What the parts of the harness share."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol
from weakref import WeakValueDictionary

from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.driver.approvals import Permission
from pilothouse.agents.codex.driver.connection import Connection
from pilothouse.agents.codex.driver.restrictions import Restrictions, set_by
from pilothouse.agents.codex.home import moved
from pilothouse.config import switches
from pilothouse.config.live import LiveConfig
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.shape import JsonObject
from pilothouse.runner.policy import Rules
from pilothouse.state import StateFolder
from pilothouse.store.database import Database
from pilothouse.store.host.binding import Binding
from pilothouse.store.host.bindings import Bindings
from pilothouse.store.host.journal import Journal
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
    tools: Tools = field(init=False)
    """They work through the harness, so they are made after it."""
    _locks: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)

    def lock(self, name: str) -> asyncio.Lock:
        """Keep our own actions on one thread or chat from interleaving."""
        return self._locks.setdefault(name, asyncio.Lock())

    def require_turns(self, binding: Binding) -> None:
        switches.require(switches.turn_refusal(self.config.current, supervised=binding.supervised))

    @property
    def rules(self) -> Rules:
        homes = {self.supervision.endpoint.home, self.ordinary.endpoint.home}
        return Rules(self.config.current, self.state, homes, self.is_node)

    async def restrictions(self, cwd: str, *, supervised: bool) -> Restrictions:
        """The user's configuration holds in the agent's home too, beside that home's own."""
        found = Restrictions()
        if not supervised and (agents := self.ordinary.server.current):
            found = set_by(await agents.settings(cwd), cwd)
        if supervised or (self.supervision.endpoint.home / "config.toml").exists():
            found &= set_by(await (await self.supervision.connect()).settings(cwd), cwd)
        return found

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
