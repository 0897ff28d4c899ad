"""A second App Server on a scratch home, which stands for the user's own Codex."""

import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

from pilothouse.codex.appserver.api import Codex, Policy
from pilothouse.codex.appserver.endpoint import Endpoint
from pilothouse.codex.appserver.server import AppServer
from pilothouse.config import schema

# Nothing else of the user's environment reaches a demo's Codex: no API key, and no proxy.
_KEPT_VARIABLES = ("PATH", "LANG", "TERM", "TMPDIR", "SYSTEMROOT")
_HARMLESS = Policy("read-only", "never")


def users_variables() -> tuple[str, ...]:
    return tuple(name for name in os.environ if name not in _KEPT_VARIABLES)


async def name_threads(program: str, home: Path, names: Mapping[str, str]) -> None:
    """Give each thread id its name, which for a paginated thread is only in Codex's database.

    Codex indexes a home only once, so store every thread first.
    """
    async with _started(program, home) as codex:
        for thread_id, name in names.items():
            await codex.rename(thread_id, name)


@asynccontextmanager
async def running_turn(
    program: str, home: Path, thread_id: str, cwd: Path, prompt: str
) -> AsyncIterator[None]:
    async with _started(program, home) as codex:
        await codex.resume(thread_id, str(cwd), _HARMLESS)
        await codex.start_turn(thread_id, [{"type": "text", "text": prompt}], _HARMLESS)
        yield


@asynccontextmanager
async def _started(program: str, home: Path) -> AsyncIterator[Codex]:
    settings = schema.AppServer(command=program, clear_env=users_variables())
    server = AppServer(Endpoint(settings, home, home_is_ours=True, secrets=()))
    server.set_wanted(True)
    async with server.running():
        yield await server.wait_for_start()
