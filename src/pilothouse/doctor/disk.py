"""Checking that there is room for new work."""

from collections.abc import AsyncIterator

from pilothouse.disk import full_disks
from pilothouse.doctor.findings import Finding, Installation

_NAME = "disk"


def full(installation: Installation) -> list[str]:
    return full_disks(installation.state.path, *(home.folder for home in installation.user_homes))


async def check(installation: Installation) -> AsyncIterator[Finding]:
    problems = full(installation)
    for problem in problems:
        yield Finding(_NAME, "fail", problem)
    if not problems:
        yield Finding(_NAME, "ok", "The state folder and each Codex home have room.")
