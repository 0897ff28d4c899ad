"""Checking that the configured channels have their libraries."""

from collections.abc import AsyncIterator

from pilothouse.channels import extras
from pilothouse.doctor.findings import Finding, Installation


async def check(installation: Installation) -> AsyncIterator[Finding]:
    if installation.config and not installation.is_node:
        for advice in extras.missing(installation.config):
            yield Finding("extras", "fail", advice)
