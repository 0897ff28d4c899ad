"""Choosing the Codex binary, refusing one that is too old, and noticing an upgrade."""

import asyncio
import re
import shlex
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import codex_cli_bin
import psutil

from pilothouse.agents.codex.appserver.endpoint import Endpoint
from pilothouse.agents.codex.appserver.errors import UnavailableError
from pilothouse.errors import Reason, RefusedError

# Before it, a thread cannot be told to unload at once, and before 0.161 a sandbox that denies reads
# keeps an approved command from writing.
OLDEST_SUPPORTED = "0.167.0"
_VERSION = re.compile(r"\d+\.\d+\.\d+")
_VERSION_SECONDS = 10


@dataclass(frozen=True)
class Installation:
    """The files of a running Codex, which starts them again to sandbox each command."""

    files: dict[str, object] = field(default_factory=dict)

    @classmethod
    def of(cls, program: str, pid: int) -> "Installation":
        paths = {program}
        with suppress(psutil.Error):  # The program may be a wrapper, with Codex as its child.
            started = psutil.Process(pid)
            family = started, *started.children(recursive=True)
            paths |= {each.exe() for each in family if each.name().startswith("codex")}
        return cls({path: _signature(path) for path in paths if path})

    @property
    def has_changed(self) -> bool:
        return any(_signature(path) != then for path, then in self.files.items())

    @property
    def is_gone(self) -> bool:
        return any(then and not _signature(path) for path, then in self.files.items())


def _signature(path: str) -> object:
    with suppress(OSError):
        stat = Path(path).stat()
        return stat.st_ino, stat.st_size, stat.st_mtime_ns
    return None


def choose(endpoint: Endpoint) -> str:
    if command := endpoint.settings.command:
        if found := shutil.which(Path(command).expanduser()) or shutil.which(command):
            return str(Path(found).absolute())
        raise UnavailableError(
            f"The program in {endpoint.section}.command was not found, or is not executable. "
            "Correct that setting, or remove it to use the bundled Codex."
        )
    # `which` also finds codex.cmd on Windows.
    if (found := shutil.which("codex")) and _supported(version_of(found, endpoint)):
        return str(Path(found).absolute())
    try:
        return bundled()
    except FileNotFoundError:
        raise UnavailableError(
            f"Codex was not found. Install Codex {OLDEST_SUPPORTED} or later."
        ) from None


async def command_line(endpoint: Endpoint, *arguments: str) -> str:
    """Spell a Codex command for an endpoint's home, so that it can be pasted."""
    if endpoint.settings.transport == "websocket":
        return shlex.join(["codex", *arguments])  # For a machine of which we know nothing.
    program = await asyncio.to_thread(choose, endpoint)  # An older one may take no writer lock.
    command = shlex.join(["codex" if program == shutil.which("codex") else program, *arguments])
    if endpoint.home == Path("~/.codex").expanduser().resolve():
        return command
    return f"CODEX_HOME={shlex.quote(str(endpoint.home))} {command}"


async def login_required(endpoint: Endpoint) -> RefusedError:
    command = await command_line(endpoint, "login")
    where = " on the App Server's machine" if endpoint.settings.transport == "websocket" else ""
    return RefusedError(
        Reason.LOGIN_REQUIRED,
        f"Codex is not logged in. Run `{command}`{where}, then try again.",
        {"command": command},
    )


def bundled() -> str:
    return str(codex_cli_bin.bundled_codex_path())


def version_of(program: str, endpoint: Endpoint) -> str | None:
    try:
        result = subprocess.run(
            [program, "--version"],
            env=endpoint.child_environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_VERSION_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return version_in(result.stdout)


def version_in(text: str) -> str | None:
    return match[0] if (match := _VERSION.search(text)) else None


def require_supported(version: str | None) -> None:
    if not _supported(version):
        raise UnavailableError(
            f"This Codex is version {version or 'unknown'}, and Pilothouse needs "
            f"{OLDEST_SUPPORTED} or later. Upgrade Codex."
        )


def _supported(version: str | None) -> bool:
    return version is not None and numbers(version) >= numbers(OLDEST_SUPPORTED)


def numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
