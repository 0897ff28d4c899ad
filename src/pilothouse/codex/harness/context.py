"""What the parts of the harness share."""

import asyncio
from dataclasses import dataclass, field
from pathlib import Path
from weakref import WeakValueDictionary

from pilothouse.codex.appserver.api import Codex, Policy
from pilothouse.codex.appserver.server import AppServer
from pilothouse.codex.harness.policy import policy_for
from pilothouse.config.live import LiveConfig
from pilothouse.errors import Reason, RefusedError
from pilothouse.state import StateFolder
from pilothouse.store.bindings import Binding, Bindings
from pilothouse.store.database import Database
from pilothouse.store.journal import Journal
from pilothouse.tasks import Tasks


@dataclass
class Harness:
    config: LiveConfig
    state: StateFolder
    server: AppServer
    database: Database
    journal: Journal
    bindings: Bindings
    tasks: Tasks
    _locks: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)

    def lock(self, name: str) -> asyncio.Lock:
        """Keep our own actions on one thread or chat from interleaving."""
        return self._locks.setdefault(name, asyncio.Lock())

    def policy(self, cwd: str) -> Policy:
        return policy_for(cwd, self.config.current, self.state, self.server.endpoint.home)

    async def connection_of(self, binding: Binding) -> Codex:
        codex = await self.server.connect()
        if codex.identity != binding.connection:
            raise RefusedError(
                Reason.CONNECTION_MISMATCH,
                "This chat belongs to another Codex home or server. Restore CODEX_HOME and the "
                "appServer settings that it was made with, and restart the gateway.",
            )
        return codex


def require_folder(cwd: str | None, fix: str) -> str:
    try:
        if cwd and Path(cwd).is_absolute() and Path(cwd).is_dir():
            return cwd
    except OSError:
        pass
    raise RefusedError(Reason.CWD_MISSING, f"There is no folder {cwd or 'to work in'}. {fix}")
