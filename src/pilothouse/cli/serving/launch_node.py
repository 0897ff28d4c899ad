"""Running a node from a terminal. It loads nothing of the gateway."""

from pathlib import Path

import click

from pilothouse.cli.serving.lifetime import configuration, until_stopped
from pilothouse.cli.terminal.style import styled
from pilothouse.exits import REFUSED_FOR_GOOD
from pilothouse.node.machine.run import NodeOptions, open_node
from pilothouse.node.machine.uplink import FinalRefusalError
from pilothouse.state import StateFolder
from pilothouse.text import one_line

__all__ = ["NodeOptions", "run"]


async def run(config_path: Path | None, options: NodeOptions) -> None:
    state = StateFolder.default()
    try:
        async with (
            until_stopped(),
            open_node(state, configuration(state, config_path), options) as uplink,
        ):
            await uplink.run()
    except FinalRefusalError as error:
        click.echo(f"{styled('Error:', 'red')} {one_line(str(error))}", err=True)
        raise click.exceptions.Exit(REFUSED_FOR_GOOD) from None
