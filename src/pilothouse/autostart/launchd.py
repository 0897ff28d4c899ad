"""A service on macOS: a launchd agent in the user's desktop session."""

import os
import re
import shlex
import time
from pathlib import Path

from pilothouse.autostart.job import Job, Role
from pilothouse.autostart.managed import ManagedService, ManagerError, Status, call
from pilothouse.autostart.render import launchd_plist

_STOP_SECONDS = 30  # Longer than the 20 that launchd gives a process to stop.
_GIVEN_VARIABLES = ("HOME", "LOGNAME", "SHELL", "TMPDIR", "USER")


class LaunchdAgent(ManagedService):
    how_to_set_variables = "launchd keeps none past a logout, so write the value in the file."

    def __init__(self, role: Role) -> None:
        library = Path.home() / "Library"
        self._label = f"pilothouse.{role}"
        self._domain = f"gui/{os.getuid()}"
        self._target = f"{self._domain}/{self._label}"
        self._log = library / "Logs" / "pilothouse" / f"{role}.log"
        self.role = role
        self.file = library / "LaunchAgents" / f"{self._label}.plist"
        self.read_log = f"tail {shlex.quote(str(self._log))}"

    def require_manager(self) -> None:
        if _describe(self._domain) is None:
            raise ManagerError(
                "launchd has no desktop session for this user. Log in at the Mac's screen and "
                f"retry, or have another service manager run `{self.role.by_hand}`."
            )

    def status(self) -> Status:
        shown = _describe(self._target) or ""
        last_exit = re.search(r"^\s*last exit code = (\d+)", shown, re.MULTILINE)
        return Status(
            running=bool(re.search(r"^\s*state = running$", shown, re.MULTILINE)),
            last_exit=int(last_exit[1]) if last_exit else None,
            gave_up=bool(last_exit and last_exit[1] == "0"),  # See `exits.for_launchd`.
        )

    def advice(self) -> str:
        return (
            "It runs while you are logged in to this Mac. To let it reach other machines on your "
            "network, allow Python in System Settings > Privacy & Security > Local Network."
        )

    def _variables(self) -> dict[str, str]:
        return {name: os.environ[name] for name in _GIVEN_VARIABLES if name in os.environ}

    def _render(self, job: Job) -> bytes:
        return launchd_plist(job, self._label, self._log)

    def _start(self, *, changed: bool) -> None:
        self._log.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if changed:
            self._stop()  # launchd reads the file only as it loads it.
        call("launchctl", "enable", self._target)
        if self._is_loaded():
            call("launchctl", "kickstart", self._target)
        else:
            call("launchctl", "bootstrap", self._domain, str(self.file))

    def _stop(self) -> None:
        if not self._is_loaded():
            return
        call("launchctl", "bootout", self._target)
        # That can return before the job has gone, and until it has, its label cannot be loaded.
        deadline = time.monotonic() + _STOP_SECONDS
        while self._is_loaded():
            if time.monotonic() > deadline:
                raise ManagerError(f"The {self.role} is still stopping. Wait, then retry.")
            time.sleep(0.1)

    def _is_loaded(self) -> bool:
        return _describe(self._target) is not None


def _describe(target: str) -> str | None:
    try:
        return call("launchctl", "print", target)
    except ManagerError:
        return None
