"""`pilothouse node`: what each other machine runs."""

import asyncio
from pathlib import Path

import click

from pilothouse.cli.arguments.options import config_option, example


@click.group(epilog=example("pilothouse node run"))
def node() -> None:
    """Share this machine's threads with a gateway."""


@node.command(
    epilog=example("pilothouse node run --url wss://desk:18889 --code CODE --name Laptop")
)
@click.option("--url", metavar="URL", help="The gateway. It is remembered, as the name is.")
@click.option("--code", metavar="CODE", help="From `pilothouse nodes invite`, for the first run.")
@click.option("--token", metavar="TOKEN", help="Instead, the gateway's token. It is not kept.")
@click.option("--name", help="What the gateway calls this machine; by default its host name.")
@click.option(
    "--allow-control",
    is_flag=True,
    help="Let the gateway's admin run turns here, once they have approved that.",
)
@config_option
def run(
    url: str | None,
    code: str | None,
    token: str | None,
    name: str | None,
    allow_control: bool,
    config: Path | None,
) -> None:
    """Dial out to a gateway, and stay connected."""
    if code and token:
        raise click.UsageError("Give --code or --token, not both.")
    from pilothouse.cli.serving import launch_node

    asyncio.run(launch_node.run(config, launch_node.Joining(url, code, token, name, allow_control)))
