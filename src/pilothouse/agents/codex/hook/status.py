"""Whether the approval hook works. Only Codex knows whether it is trusted, so Codex is asked."""

import shlex
from pathlib import Path

from pilothouse.agents.codex.appserver.endpoint import Endpoint, user_home
from pilothouse.agents.codex.appserver.native import Hooks
from pilothouse.agents.codex.appserver.server import AppServer
from pilothouse.agents.codex.driver.connection import Connection
from pilothouse.agents.codex.hook import install
from pilothouse.agents.hook.entry import fault_in
from pilothouse.config import schema, switches
from pilothouse.errors import PilothouseError
from pilothouse.protocol.catalog import DEFAULT_HOME_ID
from pilothouse.protocol.requests import HookStatus
from pilothouse.state import StateFolder
from pilothouse.tasks import wait_for

HOW_TO_TRUST = "Start `codex`, type /hooks, and trust the PermissionRequest hook of Pilothouse."


async def hook_status(
    state: StateFolder,
    config: schema.Config | None,
    running: Connection | None = None,
    *,
    home: Path | None = None,
) -> HookStatus:
    """A connection that is `running` is asked if it can tell, and otherwise a Codex is started."""
    if running and not _serves_terminals(running.endpoint):
        running = None
    home = running.endpoint.home if running else home or user_home()
    command = install.file_in(home).installed_command()
    if fault := fault_in(command, state):
        return fault
    unknown = "The hook is installed, but Codex could not be asked whether it is trusted."
    if config is None or switches.plugin_refusal(config):
        return HookStatus("unknown", f"{unknown} `pilothouse doctor` tells why.")
    try:
        if running:
            listed = await (await running.connect()).list_hooks(str(home))
        else:
            listed = await _ask_a_new_codex(home, config)
    except PilothouseError as error:
        return HookStatus("unknown", f"{unknown} {error}")
    except TimeoutError:
        return HookStatus("unknown", f"{unknown} It may be indexing. Try again shortly.")
    return _as_codex_sees_it(str(command), listed)


def advice_for(home_id: str, folder: Path, words: str) -> str:
    """A bare `codex` opens only the default home."""
    setting = f"CODEX_HOME={shlex.quote(str(folder))} " * (home_id != DEFAULT_HOME_ID)
    return words.replace("`codex`", f"`{setting}codex`")


def _serves_terminals(endpoint: Endpoint) -> bool:
    """Terminals use the user's home, unless someone has given the agent's home hooks."""
    has_hooks = install.file_in(endpoint.home).path.exists()
    return endpoint.managed and (has_hooks or not endpoint.home_is_ours)


def _as_codex_sees_it(command: str, listed: list[Hooks]) -> HookStatus:
    ours = next((hook for each in listed for hook in each.hooks if hook.command == command), None)
    if ours is None:
        why = "; ".join(warning for each in listed for warning in each.warnings)
        why = why or "see that `features.hooks` is not false in its config.toml"
        return HookStatus("off", f"The hook is installed, but Codex does not load it: {why}.")
    if ours.trust_status not in ("trusted", "managed"):
        return HookStatus("untrusted", f"The hook is installed, but untrusted. {HOW_TO_TRUST}")
    if not ours.enabled:
        return HookStatus("off", "The hook is installed, but off. Turn it on in Codex's /hooks.")
    return HookStatus("working", "The hook is installed, trusted and working.")


async def _ask_a_new_codex(home: Path, config: schema.Config) -> list[Hooks]:
    settings = config.codex.app_server
    if settings.transport != "stdio":
        settings = schema.AppServer(command=settings.command)
    server = AppServer(Endpoint(settings, home, home_is_ours=False, secrets=config.secrets))
    server.set_wanted(True)
    async with server.running():
        codex = await wait_for(server.wait_for_start(), settings.request_timeout_ms / 1000)
        return await codex.list_hooks(str(home))
