"""The list of checks, and running them. To add one, write a `Check` and list it here."""

from collections.abc import AsyncIterator

from pilothouse.doctor import (
    claude,
    codex,
    configuration,
    database,
    disk,
    extras,
    gateway,
    hook,
    masking,
    nodes,
)
from pilothouse.doctor.findings import Check, Finding, Installation
from pilothouse.doctor.migration import Migration, migrate
from pilothouse.errors import PilothouseError
from pilothouse.text import one_line

# They run one by one, since two first starts on one Codex home would race to index it.
CHECKS: tuple[tuple[str, Check], ...] = (
    ("configuration", configuration.check),
    ("disk", disk.check),
    ("extras", extras.check),
    ("binary", codex.check_binary),
    ("connection", codex.check_supervision),
    ("home", codex.check_homes),
    ("login", codex.check_agent_login),
    ("endpoint", codex.check_endpoints),
    ("claude", claude.check),
    ("hook", hook.check),
    ("database", database.check),
    ("gateway", gateway.check),
    ("nodes", nodes.check_paired),
    ("node", nodes.check_membership),
)


async def examine(installation: Installation) -> AsyncIterator[Finding]:
    """Give each finding as it is made, fit to print and to share."""
    installation.secrets |= masking.kept_secrets(installation.state)
    for name, check in CHECKS:
        async for finding in _guarded(name, check, installation):
            yield _shareable(finding, installation)


def fix(installation: Installation) -> tuple[Finding, Migration | None]:
    migration = None
    try:
        migration = migrate(installation.config_path)
        finding = Finding("migration", "ok", _summary(migration))
    except PilothouseError as error:
        finding = Finding("migration", "fail", f"Nothing was changed. {error}")
    return _shareable(finding, installation), migration


def _summary(migration: Migration | None) -> str:
    if migration is None:
        return "There is nothing to migrate."
    words = f"The file is in the new shape. Its backup is {migration.backup}."
    if migration.comments_only_in_backup:
        words += " The comments inside the old entry are only in the backup."
    return words


def _shareable(finding: Finding, installation: Installation) -> Finding:
    message = masking.masked(finding.message, installation.secrets)
    return Finding(
        finding.check, finding.status, one_line(message).encode(errors="replace").decode()
    )


async def _guarded(name: str, check: Check, installation: Installation) -> AsyncIterator[Finding]:
    """A check may fail by raising, and that stops no other."""
    try:
        async for finding in check(installation):
            yield finding
    except PilothouseError as error:
        yield Finding(name, "fail", str(error))
    except OSError as error:
        what = error.filename or "a file"
        yield Finding(name, "fail", f"Cannot use {what}: {error.strerror}. Check it, then retry.")
