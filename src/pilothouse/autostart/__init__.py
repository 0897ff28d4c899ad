"""Having the system's own service manager keep a gateway or a node running."""

import sys

from pilothouse.autostart.job import Role
from pilothouse.autostart.launchd import LaunchdAgent
from pilothouse.autostart.managed import ManagedService
from pilothouse.autostart.systemd import SystemdUnit
from pilothouse.errors import PilothouseError

_KINDS: dict[str, type[SystemdUnit | LaunchdAgent]] = {"linux": SystemdUnit, "darwin": LaunchdAgent}


def service_for(role: Role) -> ManagedService:
    """Give this platform's kind of service, once its manager is known to answer."""
    if sys.platform not in _KINDS:
        raise PilothouseError(
            "A service needs systemd on Linux or launchd on macOS. "
            f"Have this system's own service manager run `{role.by_hand}`."
        )
    service = _KINDS[sys.platform](role)
    service.require_manager()
    return service
