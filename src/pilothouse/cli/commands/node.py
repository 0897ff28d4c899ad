"""`pilothouse node`: what each other machine runs."""

import asyncio
from pathlib import Path

import click

from pilothouse.cli.arguments.options import config_option, example
from pilothouse.errors import PilothouseError
from pilothouse.state import StateFolder

_TITLES = "Title unnamed sessions by the start of their first prompt."
_SEARCH = "Let the gateway search all sessions here, and read those that it finds."
_CLAUDE = "Share the sessions of Claude Code too."


@click.group(epilog=example("pilothouse node run"))
def node() -> None:
    """Share this machine's sessions with a gateway."""


@node.command(
    epilog=example("pilothouse node run --url wss://desk:18889 --code CODE --name Laptop")
)
@click.option("--url", metavar="URL", help="The gateway. It is remembered, as the name is.")
@click.option("--code", metavar="CODE", help="From `pilothouse nodes invite`, for the first run.")
@click.option("--token", metavar="TOKEN", help="Instead, the gateway's token. It is not kept.")
@click.option(
    "--name", help="What the gateway calls this machine; by default its name on the network."
)
@click.option(
    "--allow-control",
    is_flag=True,
    help="Let the gateway's admin run turns here, once they have approved that.",
)
@click.option("--share-titles/--no-share-titles", "titles", default=None, help=_TITLES)
@click.option("--share-search/--no-share-search", "search", default=None, help=_SEARCH)
@click.option("--share-claude/--no-share-claude", "claude", default=None, help=_CLAUDE)
@config_option
def run(
    url: str | None,
    code: str | None,
    token: str | None,
    name: str | None,
    allow_control: bool,
    titles: bool | None,
    search: bool | None,
    claude: bool | None,
    config: Path | None,
) -> None:
    """Dial out to a gateway, and stay connected.

    When it first joins, it asks in a terminal what to share. The --share options answer for a
    script. Neither changes what the configuration says already.
    """
    if code and token:
        raise click.UsageError("Give --code or --token, not both.")
    from pilothouse.cli import sharing
    from pilothouse.cli.serving import launch_node
    from pilothouse.cli.serving.lifetime import configuration

    state = StateFolder.default()
    flags = {sharing.TITLES: titles, sharing.SEARCH: search, sharing.CLAUDE: claude}
    joins = bool(url and (code or token)) and not state.membership.exists()
    sharing.on_start(state, configuration(state, config), flags, joins=joins)
    asyncio.run(
        launch_node.run(config, launch_node.NodeOptions(url, code, token, name, allow_control))
    )


@node.command(epilog=example("pilothouse node share --titles --search"))
@click.option("--titles/--no-titles", default=None, help=_TITLES)
@click.option("--search/--no-search", default=None, help=_SEARCH)
@click.option("--claude/--no-claude", default=None, help=_CLAUDE)
@config_option
def share(
    titles: bool | None, search: bool | None, claude: bool | None, config: Path | None
) -> None:
    """Show or change what this machine shares.

    A running Pilothouse follows the change at once.
    """
    from pilothouse.cli import sharing
    from pilothouse.cli.serving.lifetime import configuration

    state = StateFolder.default()
    flags = {sharing.TITLES: titles, sharing.SEARCH: search, sharing.CLAUDE: claude}
    if state.database.exists() and not state.node_key.exists():
        raise PilothouseError(
            "This machine has not joined a gateway. Run that on one that has or, for a gateway, "
            "edit its configuration."
        )
    sharing.change(state, configuration(state, config), flags)
