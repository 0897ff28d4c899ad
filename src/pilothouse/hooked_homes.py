"""The homes of all agents on this machine that the approval hook belongs in. Nothing need run."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple

from pilothouse.agents.claude import plugin as claude
from pilothouse.agents.claude.hook import install as claude_hook
from pilothouse.agents.codex.appserver.endpoint import user_home
from pilothouse.agents.codex.hook import install as codex_hook
from pilothouse.agents.codex.hook.status import HOW_TO_TRUST, advice_for, hook_status
from pilothouse.agents.hook.entry import HooksFile
from pilothouse.config import homes
from pilothouse.config.schema import Config, Home
from pilothouse.errors import PilothouseError
from pilothouse.protocol.catalog import AGENTS, DEFAULT_HOME_ID
from pilothouse.protocol.requests import HookStatus
from pilothouse.state import StateFolder

_NOT_SHARED = (
    "The hook is installed, but this machine does not share Claude Code's sessions. Set "
    "claude.enabled to true in its configuration."
)


class HookedHome(NamedTuple):
    id: str
    label: str
    file: HooksFile
    status: Callable[[], Awaitable[HookStatus]]
    next_step: str
    """What is left for the user to do once the entry is there."""
    missing: str | None = None


def hooked_homes(state: StateFolder, config: Config | None) -> list[HookedHome]:
    found = [_of_codex(state, config, home) for home in homes.with_default(config, user_home())]
    return found + _of_claude(state, config)


def _of_codex(state: StateFolder, config: Config | None, home: Home) -> HookedHome:
    async def status() -> HookStatus:
        found = await hook_status(state, config, home=home.folder)
        return HookStatus(found.state, advice_for(home.id, home.folder, found.message))

    return HookedHome(
        home.id,
        f"Codex home {home.id}",
        codex_hook.file_in(home.folder),
        status,
        advice_for(home.id, home.folder, f"Codex skips it until you trust it.\n{HOW_TO_TRUST}"),
        None if home.is_there or home.id == DEFAULT_HOME_ID else homes.missing_folder(home),
    )


def _of_claude(state: StateFolder, config: Config | None) -> list[HookedHome]:
    """A folder that is not shared counts only while it has the entry, so that this can go."""
    folder = claude.folder_in(config)
    file = claude_hook.file_in(folder)
    is_shared = config is not None and claude.is_on(config, is_node=state.membership.exists())

    async def status() -> HookStatus:
        return (
            claude_hook.hook_status(state, folder) if is_shared else HookStatus("off", _NOT_SHARED)
        )

    with suppress(PilothouseError, OSError):
        if folder.is_dir() and (is_shared or file.installed_command()):
            next_step = "A session that is open may need a restart."
            return [HookedHome("claude", AGENTS["claude"], file, status, next_step)]
    return []
