"""`pilothouse mcp`: the tools for agents."""

import asyncio
import signal
from pathlib import Path

import click

from pilothouse.cli.arguments.options import config_option, example
from pilothouse.state import StateFolder


@click.group(
    invoke_without_command=True,
    subcommand_metavar="[COMMAND]",
    epilog=example("codex mcp add pilothouse -- pilothouse mcp"),
)
@config_option
@click.pass_context
def mcp(context: click.Context, config: Path | None) -> None:
    """Serve the session tools over MCP, on standard input and output."""
    from pilothouse.cli.serving.lifetime import configuration, log_to_stderr

    log_to_stderr()
    # The read of standard input cannot be cancelled. Codex ends by itself when we do.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    context.obj = config
    if context.invoked_subcommand is None:
        from pilothouse.agents.codex.tools.mcp import serve

        state = StateFolder.default()
        asyncio.run(serve(state, configuration(state, config)))


@mcp.command(epilog=example("codex mcp add recall -- pilothouse mcp recall"))
@click.option("--url", metavar="URL", help="The gateway, if it is on another machine.")
@click.option("--token", metavar="TOKEN", help="That gateway's token.")
@config_option
@click.pass_obj
def recall(
    given_before: Path | None, url: str | None, token: str | None, config: Path | None
) -> None:
    """Serve tools that search and read past sessions on all machines.

    They need a running gateway. A machine takes part only if its own configuration sets
    supervision.allowRawTranscripts.
    """
    from pilothouse.cli.serving.lifetime import configuration
    from pilothouse.recall.server import serve

    state = StateFolder.default()
    asyncio.run(serve(state, configuration(state, config or given_before), url, token))
