"""A service on Linux: a unit of the user's own systemd."""

import getpass
import os
from contextlib import suppress
from pathlib import Path

from pilothouse.autostart.job import Job, Role
from pilothouse.autostart.managed import ManagedService, ManagerError, Status, call
from pilothouse.autostart.render import systemd_unit
from pilothouse.exits import REFUSED_FOR_GOOD

_LINGERING_USERS = Path("/var/lib/systemd/linger")


class SystemdUnit(ManagedService):
    def __init__(self, role: Role) -> None:
        settings = Path(os.environ.get("XDG_CONFIG_HOME", ""))
        if not settings.is_absolute():
            settings = Path.home() / ".config"
        self.role = role
        self.file = settings / "systemd" / "user" / f"pilothouse-{role}.service"
        self.read_log = f"journalctl --user-unit {self.file.name}"
        self.how_to_set_variables = (
            f"Set them as NAME=VALUE lines in {settings / 'environment.d' / 'pilothouse.conf'}."
        )

    def require_manager(self) -> None:
        try:
            _systemctl("show", "--property=Version")
        except ManagerError:
            raise ManagerError(
                "No systemd user session answers here. Log in directly as this user (not by su or "
                f"sudo) and retry, or have another service manager run `{self.role.by_hand}`."
            ) from None

    def status(self) -> Status:
        shown = _systemctl("show", "--property=ActiveState,ExecMainStatus", self.file.name)
        facts = _assignments(shown)
        last_exit = facts.get("ExecMainStatus", "")
        return Status(
            running=facts.get("ActiveState") == "active",
            last_exit=int(last_exit) if last_exit.isdecimal() else None,
            gave_up=last_exit == str(REFUSED_FOR_GOOD),
        )

    def advice(self) -> str | None:
        with suppress(KeyError, OSError):  # A user may have no name.
            if (_LINGERING_USERS / getpass.getuser()).exists():
                return None
        return "To start it at boot and keep it after you log out, run: loginctl enable-linger"

    def _variables(self) -> dict[str, str]:
        _systemctl("daemon-reload")  # That has it read environment.d again.
        return _assignments(_systemctl("show-environment"))

    def _render(self, job: Job) -> bytes:
        return systemd_unit(job, self.file.stem)

    def _start(self, *, changed: bool) -> None:
        _systemctl("daemon-reload")
        _systemctl("enable", self.file.name)
        _systemctl("restart" if changed else "start", self.file.name)

    def _stop(self) -> None:
        _systemctl("disable", "--now", self.file.name)
        with suppress(ManagerError):  # It objects if the unit had not failed and is unloaded.
            _systemctl("reset-failed", self.file.name)

    def _stop_until_login(self) -> None:
        _systemctl("daemon-reload")
        _systemctl("stop", self.file.name)

    def _remove(self) -> None:
        super()._remove()
        _systemctl("daemon-reload")


def _assignments(shown: str) -> dict[str, str]:
    return dict(line.split("=", 1) for line in shown.splitlines() if "=" in line)


def _systemctl(*arguments: str) -> str:
    return call("systemctl", "--user", *arguments)
