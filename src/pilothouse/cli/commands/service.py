"""`pilothouse service`: keep a gateway or a node running."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pilothouse.cli.arguments.options import config_option, example
from pilothouse.cli.terminal.style import aside, program
from pilothouse.state import StateFolder, token_in_environment
from pilothouse.text import revealed

if TYPE_CHECKING:
    from pilothouse.autostart.managed import ManagedService

_node_option = click.option(
    "--node", is_flag=True, help="The service of `pilothouse node run`, not the gateway's."
)


@click.group(epilog=example("pilothouse service install"))
def service() -> None:
    """Keep Pilothouse running in the background."""


@service.command(epilog=example("pilothouse service install", "pilothouse service install --node"))
@_node_option
@click.option(
    "--allow-control",
    is_flag=True,
    help="With --node: let the gateway's admin run turns here, once they have approved that.",
)
@config_option
def install(node: bool, allow_control: bool, config: Path | None) -> None:
    """Start the service, now and at every login.

    It is a systemd user unit on Linux and a launchd agent on macOS. It keeps this Python, state
    folder, PATH and CODEX_HOME; install again to change them.
    """
    from pilothouse.autostart.job import Job

    if allow_control and not node:
        raise click.UsageError("--allow-control is for a machine that joins a gateway. Add --node.")
    managed, state = _find(node), StateFolder.default()
    job = Job.as_now(managed.role, state, config, allow_control=allow_control)
    managed.require_usable(config.expanduser() if config else state.config, job)
    rival = None if node or managed.status().running else state.running_gateway()
    managed.install(job)
    _say(f"Installed the {managed.role} service: {managed.file}")
    _say(f"Check it with: {_command('status', node)}")
    if rival:
        aside(f"A gateway is already running (pid {rival.pid}). Stop it, and this one takes over.")
    if not node and token_in_environment():
        aside("The service does not get PILOTHOUSE_TOKEN. To keep it, set gateway.auth.token.")
    if advice := managed.advice():
        aside(advice)


@service.command(epilog=example("pilothouse service status --node"))
@_node_option
def status(node: bool) -> None:
    """Say whether the service runs, and where its log is.

    The exit status is 0 only if it runs.
    """
    managed = _find(node)
    found, subject = managed.status(), f"The {managed.role} service"
    if found.running:
        _say(f"{subject} is running.")
    elif not managed.file.exists():
        _say(f"{subject} is not installed. Install it with: {_command('install', node)}")
        raise click.exceptions.Exit(1)
    elif found.gave_up:
        or_revoked = ", or the gateway revoked or refused this machine" * node
        _say(
            f"{subject} has stopped, because its configuration is wrong{or_revoked}. "
            f"Do what the end of its log says, then: {_command('install', node)}"
        )
    else:
        why = f" (it exited with status {found.last_exit})" if found.last_exit else ""
        _say(f"{subject} is not running{why}. Start it with: {_command('install', node)}")
    _say(f"Its log: {managed.read_log}")
    if not found.running:
        raise click.exceptions.Exit(1)


@service.command(epilog=example("pilothouse service uninstall"))
@_node_option
def uninstall(node: bool) -> None:
    """Stop the service and remove it. The state folder stays."""
    managed = _find(node)
    if managed.file.exists():
        managed.uninstall()
        _say(f"Stopped and removed the {managed.role} service.")
    else:
        _say(f"The {managed.role} service is not installed.")


def _find(node: bool) -> "ManagedService":
    from pilothouse.autostart import service_for
    from pilothouse.autostart.job import Role

    return service_for(Role.NODE if node else Role.GATEWAY)


def _command(verb: str, node: bool) -> str:
    return f"{program()} service {verb}{' --node' if node else ''}"


def _say(text: str) -> None:
    click.echo(revealed(text))
