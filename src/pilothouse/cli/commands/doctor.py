"""`pilothouse doctor`."""

import asyncio
import logging
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pilothouse.cli.arguments.options import example, json_option, unchecked_config_option
from pilothouse.cli.arguments.remote import print_json
from pilothouse.cli.terminal.style import aside, styled
from pilothouse.state import StateFolder
from pilothouse.text import one_line, printable
from pilothouse.version import __version__

if TYPE_CHECKING:
    from pilothouse.doctor.findings import Finding, Installation
    from pilothouse.doctor.migration import Migration

_COLOURS = {"ok": "green", "note": "yellow", "fail": "red", "+": "green", "-": "red"}


@click.command(epilog=example("pilothouse doctor", "pilothouse doctor --fix"))
@click.option(
    "--fix", is_flag=True, help="First move the settings of OpenClaw's old codex-supervisor plugin."
)
@json_option
@unchecked_config_option
def doctor(fix: bool, as_json: bool, config: Path | None) -> None:
    """Check the configuration, Codex, the database and the machines.

    It exits with 1 if a check fails. What --json prints holds no secret.
    """
    from pilothouse.doctor.findings import Installation

    state = StateFolder.default()
    path = config or state.config
    installation = Installation(state, path.expanduser().absolute())
    logging.basicConfig(handlers=[logging.NullHandler() if as_json else _Aside(installation)])
    if not asyncio.run(_report(installation, fix=fix, as_json=as_json)):
        raise click.exceptions.Exit(1)


async def _report(installation: "Installation", *, fix: bool, as_json: bool) -> bool:
    from pilothouse.doctor import checks

    findings, migration = [], None
    if fix:
        outcome, migration = checks.fix(installation)
        findings.append(outcome)
        if not as_json:
            _print_diff(migration)
            _print_finding(outcome)
    async for finding in checks.examine(installation):
        findings.append(finding)
        if not as_json:
            _print_finding(finding)
    ok = all(finding.status != "fail" for finding in findings)
    if as_json:
        print_json({"ok": ok, "version": __version__, "checks": findings, "migration": migration})
    return ok


def _print_diff(migration: "Migration | None") -> None:
    if migration:
        for line in (*migration.diff, ""):
            click.echo(styled(printable(line), _COLOURS.get(line[:1])))


def _print_finding(finding: "Finding") -> None:
    status = styled(f"{finding.status:5}", _COLOURS[finding.status])
    click.echo(f"{status} {finding.check:14} {finding.message}")


class _Aside(logging.Handler):
    """Shows a failed Codex's last words. They may quote its own files, so JSON goes without."""

    def __init__(self, installation: "Installation") -> None:
        super().__init__(logging.ERROR)
        self._installation = installation

    def emit(self, record: logging.LogRecord) -> None:
        from pilothouse.doctor.masking import masked

        aside(one_line(masked(record.getMessage(), self._installation.secrets)))
