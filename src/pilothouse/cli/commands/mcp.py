"""`pilothouse mcp`: the tools for agents, with no gateway."""

import asyncio
import signal
from pathlib import Path

import click

from pilothouse.cli.arguments.options import config_option, example


@click.command(epilog=example("codex mcp add pilothouse -- pilothouse mcp"))
@config_option
def mcp(config: Path | None) -> None:
    """Serve the session tools over MCP, on standard input and output."""
    from pilothouse.agents.codex.tools.mcp import serve
    from pilothouse.cli.serving.lifetime import configuration, log_to_stderr
    from pilothouse.state import StateFolder

    log_to_stderr()
    # The read of standard input cannot be cancelled. Codex ends by itself when we do.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    state = StateFolder.default()
    asyncio.run(serve(state, configuration(state, config)))
