"""Checking the approval hook. Only Codex knows whether it is trusted, so Codex is asked."""

from collections.abc import AsyncIterator
from pathlib import Path
from typing import Literal, TypeAlias

from pilothouse.codex import switches
from pilothouse.codex.appserver.endpoint import Endpoint, user_home
from pilothouse.codex.appserver.native import Hooks
from pilothouse.codex.appserver.server import AppServer
from pilothouse.codex.hook import install
from pilothouse.config import schema
from pilothouse.doctor.findings import Finding, Installation
from pilothouse.errors import PilothouseError
from pilothouse.protocol.shape import Shape
from pilothouse.state import StateFolder
from pilothouse.tasks import wait_for

HOW_TO_TRUST = "Start `codex`, type /hooks, and trust the PermissionRequest hook of Pilothouse."

State: TypeAlias = Literal["notInstalled", "outdated", "untrusted", "off", "unknown", "working"]


class Standing(Shape):
    state: State
    message: str


async def check(installation: Installation) -> AsyncIterator[Finding]:
    """The hook is optional, so nothing about it is a failure."""
    try:
        found = await standing(installation.state, installation.config)
    except PilothouseError as error:
        found = Standing("unknown", str(error))
    yield Finding("hook", "ok" if found.state == "working" else "note", found.message)


async def standing(state: StateFolder, config: schema.Config | None) -> Standing:
    home = user_home()
    if not (command := install.installed_command(install.file_in(home))):
        return Standing(
            "notInstalled",
            "The hook is not installed. To answer terminals while away: `pilothouse hook install`.",
        )
    if command != install.command_for(state):
        return Standing(
            "outdated",
            f"The hook names another program or state folder: {command}. "
            "To point it here, run `pilothouse hook install`.",
        )
    unknown = "The hook is installed, but Codex could not be asked whether it is trusted."
    if config is None or switches.plugin_refusal(config):
        return Standing("unknown", f"{unknown} `pilothouse doctor` tells why.")
    try:
        return _as_codex_sees_it(command, await _ask_codex(home, config))
    except PilothouseError as error:
        return Standing("unknown", f"{unknown} {error}")
    except TimeoutError:
        return Standing("unknown", f"{unknown} It may be indexing its threads. Try again shortly.")


def _as_codex_sees_it(command: str, listed: list[Hooks]) -> Standing:
    ours = next((hook for each in listed for hook in each.hooks if hook.command == command), None)
    if ours is None:
        why = "; ".join(warning for each in listed for warning in each.warnings)
        why = why or "see that `features.hooks` is not false in its config.toml"
        return Standing("off", f"The hook is installed, but Codex does not load it: {why}.")
    if ours.trust_status not in ("trusted", "managed"):
        return Standing("untrusted", f"The hook is installed, but untrusted. {HOW_TO_TRUST}")
    if not ours.enabled:
        return Standing("off", "The hook is installed, but off. Turn it on with /hooks in Codex.")
    return Standing("working", "The hook is installed, trusted and working.")


async def _ask_codex(home: Path, config: schema.Config) -> list[Hooks]:
    """Terminals use the user's home on this machine, wherever supervision is pointed."""
    settings = config.codex.app_server
    if settings.transport != "stdio":
        settings = schema.AppServer(command=settings.command)
    server = AppServer(Endpoint(settings, home, home_is_ours=False, secrets=config.secrets))
    server.set_wanted(True)
    async with server.running():
        codex = await wait_for(server.wait_for_start(), settings.request_timeout_ms / 1000)
        return await codex.list_hooks(str(home))
