"""Installing and removing a service: the steps that systemd and launchd share."""

import shlex
import subprocess
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pilothouse.autostart.job import Job, Role, problem_in
from pilothouse.errors import PilothouseError
from pilothouse.state import write_atomically
from pilothouse.text import one_line, revealed

_PATIENCE_SECONDS = 120  # Longer than the 90 that systemd gives a process to stop.


class ManagerError(PilothouseError):
    """The service manager is missing, said no, or did not answer."""


@dataclass(frozen=True)
class Status:
    running: bool
    last_exit: int | None = None
    gave_up: bool = False
    """It has asked not to be restarted."""


class ManagedService(ABC):
    role: Role
    file: Path
    read_log: str
    """A command that shows the log."""
    how_to_set_variables: str

    def require_usable(self, config: Path, job: Job) -> None:
        """Refuse a configuration that the job could not start with."""
        if problem := problem_in(config, self._variables() | job.environment):
            advice = f" A service does not get this shell's variables. {self.how_to_set_variables}"
            raise PilothouseError(
                f"The service could not start, so it is not installed. In {config}: "
                f"{revealed(problem)}.{advice if '${' in problem else ''}"
            )

    def install(self, job: Job) -> None:
        """Start the job, now and at each login. A failure puts back what was there before."""
        before = self.file.read_bytes() if self.file.exists() else None
        content = self._render(job)
        if content == before:
            self._start(changed=False)  # A needless restart would cut running turns short.
            return
        was_running = before is not None and self.status().running
        self.file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(self.file, content, 0o644)
        try:
            self._start(changed=True)
        except BaseException:
            self._restore(before, was_running=was_running)
            raise

    def uninstall(self) -> None:
        self._stop()
        self._remove()

    def _restore(self, before: bytes | None, *, was_running: bool) -> None:
        # The first failure is the one to report, so the manager's further ones are dropped.
        if before is None:
            with suppress(ManagerError):
                self._stop()
            with suppress(ManagerError):
                self._remove()
        else:
            write_atomically(self.file, before, 0o644)
            with suppress(ManagerError):
                if was_running:
                    self._start(changed=True)
                else:
                    self._stop_until_login()

    def _stop_until_login(self) -> None:
        self._stop()

    def _remove(self) -> None:
        self.file.unlink(missing_ok=True)

    @abstractmethod
    def require_manager(self) -> None: ...

    @abstractmethod
    def status(self) -> Status: ...

    @abstractmethod
    def advice(self) -> str | None:
        """Say what else the user must know or do, once it is installed."""

    @abstractmethod
    def _variables(self) -> dict[str, str]:
        """Give the environment that the manager itself gives a job."""

    @abstractmethod
    def _render(self, job: Job) -> bytes: ...

    @abstractmethod
    def _start(self, *, changed: bool) -> None: ...

    @abstractmethod
    def _stop(self) -> None: ...


def call(*command: str) -> str:
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_PATIENCE_SECONDS,
        )
    except OSError as error:
        problem = str(error.strerror)
    except subprocess.TimeoutExpired:
        problem = "no answer in time"
    else:
        if done.returncode == 0:
            return done.stdout
        problem = one_line(done.stderr).rstrip(".") or f"status {done.returncode}"
    raise ManagerError(f"`{shlex.join(command)}` failed ({problem}). Put that right, then retry.")
