"""Checking the approval hook."""

from collections.abc import AsyncIterator

from pilothouse.agents.codex.hook.status import hook_status
from pilothouse.doctor.findings import Finding, Installation
from pilothouse.errors import PilothouseError


async def check(installation: Installation) -> AsyncIterator[Finding]:
    """The hook is optional, so nothing about it is a failure."""
    try:
        found = await hook_status(installation.state, installation.config)
    except PilothouseError as error:
        yield Finding("hook", "note", str(error))
    else:
        yield Finding("hook", "ok" if found.state == "working" else "note", found.message)
