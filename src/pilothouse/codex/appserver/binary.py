"""Choosing the Codex binary, and refusing one that is too old."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import codex_cli_bin

from pilothouse.codex.appserver.endpoint import Endpoint
from pilothouse.codex.appserver.errors import UnavailableError

OLDEST_SUPPORTED = "0.154.0"
_VERSION = re.compile(r"\d+\.\d+\.\d+")
_VERSION_SECONDS = 10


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


def command_line(endpoint: Endpoint, *arguments: str) -> str:
    """Spell a Codex command for an endpoint's home, so that it can be pasted."""
    if endpoint.settings.transport == "websocket":
        return shlex.join(["codex", *arguments])  # For a machine of which we know nothing.
    program = endpoint.settings.command or ("codex" if shutil.which("codex") else bundled())
    command = shlex.join([str(Path(program).expanduser()), *arguments])
    if endpoint.home == Path("~/.codex").expanduser().resolve():
        return command
    return f"CODEX_HOME={shlex.quote(str(endpoint.home))} {command}"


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
    return version is not None and _numbers(version) >= _numbers(OLDEST_SUPPORTED)


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
