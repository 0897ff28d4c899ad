"""`pilothouse service`: keep a gateway or a node running."""

import click

from pilothouse.cli.remote import example


@click.group(epilog=example("pilothouse service install"))
def service() -> None:
    """Keep a gateway or a node running in the background."""
