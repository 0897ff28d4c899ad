"""A second App Server on a scratch home, which stands for the user's own Codex."""

import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

from pilothouse.agents.codex.appserver.api import Codex, ThreadSetup
from pilothouse.agents.codex.appserver.endpoint import Endpoint
from pilothouse.agents.codex.appserver.policy import ThreadPolicy
from pilothouse.agents.codex.appserver.server import AppServer
from pilothouse.agents.hook.client import OUR_CHILD
from pilothouse.config import schema

# Nothing else of the user's environment reaches a demo's Codex: no API key, and no proxy.
_KEPT_VARIABLES = ("PATH", "LANG", "TERM", "TMPDIR", "SYSTEMROOT")
_HARMLESS = ThreadPolicy("read-only", "never")


class _UsersOwn(Endpoint):
    def child_environment(self) -> dict[str, str]:
        """The approval hook is silent in a Codex that is marked as the gateway's."""
        return {k: v for k, v in super().child_environment().items() if k != OUR_CHILD}


def users_variables() -> tuple[str, ...]:
    return tuple(name for name in os.environ if name not in _KEPT_VARIABLES)


async def name_threads(program: str, home: Path, names: Mapping[str, str]) -> None:
    """Give each thread id its name, which for a paginated thread is only in Codex's database.

    Codex indexes a home only once, so store every thread first.
    """
    async with started(program, home) as codex:
        for thread_id, name in names.items():
            await codex.rename(thread_id, name)


async def begin_turn(
    codex: Codex, thread_id: str, cwd: Path, prompt: str, policy: ThreadPolicy = _HARMLESS
) -> None:
    await codex.resume(thread_id, ThreadSetup(str(cwd), policy))
    await codex.start_turn(thread_id, [{"type": "text", "text": prompt}], policy)


@asynccontextmanager
async def started(program: str, home: Path) -> AsyncIterator[Codex]:
    settings = schema.AppServer(command=program, clear_env=users_variables())
    server = AppServer(_UsersOwn(settings, home, home_is_ours=True, secrets=()))
    server.set_wanted(True)
    async with server.running():
        yield await server.wait_for_start()
