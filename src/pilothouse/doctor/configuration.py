"""Checking the configuration file."""

from collections.abc import AsyncIterator

from pilothouse.config import legacy, load, switches
from pilothouse.config.live import ignored_keys_warning
from pilothouse.doctor.findings import Finding, Installation

_NAME = "configuration"


async def check(installation: Installation) -> AsyncIterator[Finding]:
    path = installation.config_path
    config = installation.config = load.load(path, missing_ok=path == installation.state.config)
    installation.secrets |= config.secrets
    if path.exists():
        yield Finding(_NAME, "ok", f"{path} is valid.")
    else:
        yield Finding(_NAME, "ok", f"There is no {path}, so the defaults apply.")
    if warning := legacy.warning(config):
        yield Finding(_NAME, "fail", warning)
    if warning := ignored_keys_warning(config):
        yield Finding(_NAME, "note", warning)
    # A switch that is off may be what the user wants, and a node runs no turns.
    if installation.is_node:
        switched_off = switches.sharing_refusal(config, config.codex.app_server)
    else:
        switched_off = switches.catalog_refusal(config) or switches.supervision_refusal(config)
    if switched_off:
        yield Finding(_NAME, "note", str(switched_off))
    if blocked := switches.restriction_refusal(config):
        yield Finding(_NAME, "note" if installation.is_node else "fail", str(blocked))
