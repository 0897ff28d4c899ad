"""Naming threads through Codex, which keeps a paginated thread's name only in its database."""

import os
from collections.abc import Mapping
from pathlib import Path

from pilothouse.codex.appserver.endpoint import Endpoint
from pilothouse.codex.appserver.server import AppServer
from pilothouse.config import schema

# Nothing else of the user's environment reaches a demo's Codex: no API key, and no proxy.
_KEPT_VARIABLES = ("PATH", "LANG", "TERM", "TMPDIR", "SYSTEMROOT")


def users_variables() -> tuple[str, ...]:
    return tuple(name for name in os.environ if name not in _KEPT_VARIABLES)


async def name_threads(codex: str, home: Path, names: Mapping[str, str]) -> None:
    """Give each thread id its name. Codex indexes a home only once, so store every thread first."""
    settings = schema.AppServer(command=codex, clear_env=users_variables())
    server = AppServer(Endpoint(settings, home, home_is_ours=True, secrets=()))
    server.set_wanted(True)
    async with server.running():
        connection = await server.wait_for_start()
        for thread_id, name in names.items():
            await connection.rename(thread_id, name)
