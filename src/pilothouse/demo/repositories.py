"""The demo's projects as Git repositories."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

from pilothouse.demo import samples

_NOT_THE_USERS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_AUTHOR = "-c", "user.name=Pilothouse demo", "-c", "user.email=demo@example.invalid"


def make(projects: Path) -> None:
    env = {"PATH": os.environ.get("PATH", os.defpath), **_NOT_THE_USERS}
    with suppress(OSError, subprocess.CalledProcessError):  # The rest works without Git.
        for folder in projects.iterdir():
            for arguments in (
                ["init", "--initial-branch=main"],
                ["remote", "add", "origin", samples.remote_of(folder)],
                ["add", "."],
                [*_AUTHOR, "commit", "--message=Begin"],
            ):
                subprocess.run(
                    ["git", *arguments], cwd=folder, env=env, capture_output=True, check=True
                )
