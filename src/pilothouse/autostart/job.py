"""What a service runs, whichever manager runs it."""

import os
import sys
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from pilothouse.config import load
from pilothouse.config.validate import Validator
from pilothouse.errors import PilothouseError
from pilothouse.state import StateFolder
from pilothouse.text import revealed

# `python -m` imports from the working folder first, so a stray ~/random.py would break a start.
WORKING_FOLDER = "/"


class Role(StrEnum):
    GATEWAY = "gateway"
    NODE = "node"

    @property
    def arguments(self) -> tuple[str, ...]:
        return ("node", "run") if self is Role.NODE else ("gateway",)

    @property
    def by_hand(self) -> str:
        return " ".join(("pilothouse", *self.arguments))


@dataclass(frozen=True)
class Job:
    role: Role
    command: tuple[str, ...]
    environment: dict[str, str]

    @classmethod
    def as_now(
        cls, role: Role, state: StateFolder, config: Path | None, *, allow_control: bool = False
    ) -> "Job":
        """Capture what makes the service see the same Python, state and Codex as this process."""
        if role is Role.NODE and not state.membership.is_file():
            raise PilothouseError(
                "This machine is not paired yet. Run `pilothouse nodes invite` on the gateway, "
                "run the command that it prints here once, then install the service."
            )
        # Not resolved: a virtual environment's Python is a link to one that lacks our package.
        command = (sys.executable, "-m", "pilothouse", *role.arguments)
        if allow_control:
            command += ("--allow-control",)
        if config:
            command += ("--config", str(config.expanduser().absolute()))
        environment = {
            "PILOTHOUSE_HOME": str(state.path),
            "PATH": os.environ.get("PATH") or os.defpath,
        }
        if codex_home := os.environ.get("CODEX_HOME", "").strip():
            environment["CODEX_HOME"] = str(Path(codex_home).expanduser().absolute())
        for value in (*command, *environment.values()):
            _require_text(value)
        return cls(role, command, environment)


def problem_in(config: Path, environment: Mapping[str, str]) -> str | None:
    """Give the first thing in a configuration that would stop a start with these variables."""
    validator = Validator(environment)
    validator.document(load.parse(config, load.read(config)))
    return next(iter(validator.problems), None)


def _require_text(value: str) -> None:
    """A plist can hold neither control characters nor bytes that are not UTF-8."""
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in value):
        raise PilothouseError(
            f"A service cannot use {revealed(value)}: it has a control character or is not "
            "UTF-8. Use another path."
        )
