"""Checking the approval hook."""

from collections.abc import AsyncIterator

from pilothouse.doctor.findings import Finding, Installation, Status
from pilothouse.errors import PilothouseError
from pilothouse.hooked_homes import hooked_homes
from pilothouse.protocol.catalog import DEFAULT_HOME_ID


async def check(installation: Installation) -> AsyncIterator[Finding]:
    """The hook is optional, so nothing about it is a failure."""
    for home in hooked_homes(installation.state, installation.config):
        if home.missing:
            continue
        name = f"{home.id}: " * (home.id != DEFAULT_HOME_ID)
        try:
            found = await home.status()
        except PilothouseError as error:
            yield Finding("hook", "note", f"{name}{error}")
        else:
            status: Status = "ok" if found.state == "working" else "note"
            yield Finding("hook", status, name + found.message)
