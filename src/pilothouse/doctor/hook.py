"""Checking the approval hook."""

from collections.abc import AsyncIterator

from pilothouse.agents.codex.hook.status import advice_for, hook_status
from pilothouse.doctor.findings import Finding, Installation, Status
from pilothouse.errors import PilothouseError


async def check(installation: Installation) -> AsyncIterator[Finding]:
    """The hook is optional, so nothing about it is a failure."""
    default, *_ = homes = installation.user_homes
    for home in (each for each in homes if each is default or each.is_there):
        name = f"{home.id}: " * (home is not default)
        try:
            found = await hook_status(installation.state, installation.config, home=home.folder)
        except PilothouseError as error:
            yield Finding("hook", "note", f"{name}{error}")
        else:
            status: Status = "ok" if found.state == "working" else "note"
            yield Finding("hook", status, name + advice_for(home.id, home.folder, found.message))
