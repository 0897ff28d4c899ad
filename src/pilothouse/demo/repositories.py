"""The demo's projects as Git repositories."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

from pilothouse.demo import samples

_NOT_THE_USERS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_AUTHOR = "-c", "user.name=Pilothouse demo", "-c", "user.email=demo@example.invalid"
_WITHOUT_GIT = OSError, subprocess.CalledProcessError  # The rest works without it.


def make(projects: Path) -> None:
    with suppress(*_WITHOUT_GIT):
        for folder in projects.iterdir():
            if not (folder / ".git").exists():
                _git(folder, "init", "--initial-branch=main")
                _git(folder, "remote", "add", "origin", samples.remote_of(folder))
                _git(folder, "add", ".")
                _git(folder, *_AUTHOR, "commit", "--message=Begin")


def clone_behind(original: Path, projects: Path) -> None:
    """Clone a project, and then give the original some work for a move to bring."""
    clone = projects / original.name
    with suppress(*_WITHOUT_GIT):
        _git(original, "clone", ".", str(clone))
        _git(clone, "remote", "set-url", "origin", samples.remote_of(clone))
        (original / "TODO.md").write_text("- Run the migration on the server.\n", encoding="utf-8")


def _git(folder: Path, *arguments: str) -> None:
    env = {"PATH": os.environ.get("PATH", os.defpath), **_NOT_THE_USERS}
    subprocess.run(["git", *arguments], cwd=folder, env=env, capture_output=True, check=True)
