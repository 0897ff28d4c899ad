"""The commands that set up and serve, and the root of all commands."""

import asyncio
from pathlib import Path

import click
import msgspec

from pilothouse.cli import commands
from pilothouse.cli.arguments.options import config_option, example, json_option, port_option
from pilothouse.cli.arguments.remote import print_json, with_client
from pilothouse.cli.group import LazyGroup, one_a_module
from pilothouse.client.client import Client
from pilothouse.protocol.shape import JsonObject
from pilothouse.version import __version__

_COMPLETION = """

\b
Shell completion (or zsh_source, fish_source):
  eval "$(_PILOTHOUSE_COMPLETE=bash_source pilothouse)"
"""


@click.group(
    cls=LazyGroup,
    # No module can be named `try`.
    sources=one_a_module(commands) | {"try": "pilothouse.cli.commands.tries:start"},
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog=example("pilothouse", "pilothouse sessions", "pilothouse find alembic error")
    + _COMPLETION,
)
@config_option
@port_option
@click.version_option(__version__, prog_name="pilothouse")
@click.pass_context
def pilothouse(context: click.Context, config: Path | None, port: int | None) -> None:
    """Find, read, safely branch and archive your Codex sessions.

    With no command it sets up if need be, starts the gateway and opens it in a browser.
    """
    if context.invoked_subcommand is None:
        from pilothouse.cli.serving import launch

        asyncio.run(launch.set_up_and_serve(config, port))


@pilothouse.group(
    invoke_without_command=True,
    epilog=example("pilothouse gateway --port 19000", "pilothouse gateway call health"),
)
@config_option
@port_option
@click.pass_context
def gateway(context: click.Context, config: Path | None, port: int | None) -> None:
    """Serve, with the configuration as it stands."""
    if context.invoked_subcommand is None:
        from pilothouse.cli.serving import launch

        asyncio.run(launch.serve(config, port))


def _json_object(context: click.Context, parameter: click.Parameter, text: str) -> JsonObject:
    try:
        return msgspec.json.decode(text, type=JsonObject)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise click.BadParameter(f"it must be a JSON object ({error}).") from None


@gateway.command(
    epilog=example("""pilothouse gateway call sessions.list --params '{"limit": 5}'""")
)
@click.argument("method")
@click.option("--params", default="{}", metavar="JSON", callback=_json_object, help="An object.")
@json_option
@with_client()
async def call(client: Client, method: str, params: JsonObject, as_json: bool) -> None:
    """Call any method of the wire, and print its result."""
    print_json(await client.call(method, params))


@pilothouse.command(epilog=example("pilothouse setup"))
@config_option
def setup(config: Path | None) -> None:
    """Check that Codex works, and allow chats in your own Codex."""
    from pilothouse.cli.serving import launch

    if not asyncio.run(launch.set_up(config)):
        raise click.exceptions.Exit(1)


@pilothouse.command(epilog=example("pilothouse demo"))
@port_option
def demo(port: int | None) -> None:
    """Try it on sample sessions, with no login."""
    from pilothouse.cli.serving import launch

    asyncio.run(launch.demo(port))
