"""Checking that there is room for new work."""

from collections.abc import AsyncIterator

from pilothouse.agents.codex.appserver.endpoint import user_home
from pilothouse.disk import full_disks
from pilothouse.doctor.findings import Finding, Installation

_NAME = "disk"


async def check(installation: Installation) -> AsyncIterator[Finding]:
    problems = full_disks(installation.state.path, user_home())
    for problem in problems:
        yield Finding(_NAME, "fail", problem)
    if not problems:
        yield Finding(_NAME, "ok", "The state folder and the Codex home have room.")
